"""What the models and the data pipelines share: scenes, batches, text and layers."""
