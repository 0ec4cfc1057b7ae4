"""Scoring a model on a split, every example exactly once."""
