"""One training loop, its objectives, and what it leaves behind."""
