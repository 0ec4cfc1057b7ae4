"""What surrounds the networks that look at a picture. Needs NumPy, Pillow and tokenizers only."""
