"""Fused CPU kernels. Each is the fast twin of a plain formula in `replique.nn`."""
