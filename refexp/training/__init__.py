"""Training: a run's start, the jitted step and the loop around it."""
