"""Training. `core` is the one loop and its job, and each other folder trains a kind of model."""
