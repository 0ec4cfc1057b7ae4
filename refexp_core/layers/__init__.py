"""Flax layers that skip padding, and start from PyTorch's default initialisation."""
