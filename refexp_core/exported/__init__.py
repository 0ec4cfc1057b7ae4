"""What runs a `torch` or an `onnx` export from a picture and a sentence to a box."""
