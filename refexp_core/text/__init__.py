"""Tokens, vocabularies and language graphs. Needs neither JAX nor TensorFlow."""
