"""From scenes to batches. Needs NumPy alone."""
