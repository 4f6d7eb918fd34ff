"""Training language models, from a text."""
