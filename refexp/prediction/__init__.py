"""From an image and sentences to boxes: `refexp.load` and what it returns."""
