"""Training reply models, from pairs."""
