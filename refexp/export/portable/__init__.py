"""The code that travels with an export: `inputs` needs NumPy only, and `pytorch` PyTorch only."""
