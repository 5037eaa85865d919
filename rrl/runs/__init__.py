"""Configs, the training loop, run folders and sweeps."""
