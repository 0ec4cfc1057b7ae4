"""A split's annotations as TFDS records. `builder` and `pipeline` import TensorFlow."""
