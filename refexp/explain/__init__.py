"""Showing a model's reasoning: figures, and the report of an evaluation."""
