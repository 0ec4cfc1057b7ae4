"""Weights on their way to other frameworks, and back. docs/porting.md describes the formats."""
