"""The network and its blocks, in PyTorch."""
