"""From an image and sentences to answers, whatever framework the model runs in."""
