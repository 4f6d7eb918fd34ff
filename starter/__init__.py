"""The recipe of the starter model. See docs/starter.md."""
