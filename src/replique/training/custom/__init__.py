"""Training any network that is built from the public blocks."""
