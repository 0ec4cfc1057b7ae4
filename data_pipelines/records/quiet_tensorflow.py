"""TensorFlow as a file reader: off the GPUs, which are JAX's, and without its start-up notices."""

import contextlib
import os

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # announces itself whatever the log level

import tensorflow as tf

with contextlib.suppress(RuntimeError):  # the caller's own program has set up the devices
    tf.config.set_visible_devices([], "GPU")

__all__ = ["tf"]
