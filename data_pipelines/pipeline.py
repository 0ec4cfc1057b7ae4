"""The tf.data pipeline, which loads, shards and prefetches the batches of a plan.

A batch is a pure function of its index, so the pipeline starts from a range of indices. That gives
exact resume without saving an iterator, and lets every host work out the same batches.
"""

import contextlib
import os

from refexp_core.batching.plans import Plan

# TensorFlow only moves data here: it stays off the GPUs, which are JAX's, and prints no notices.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # announces itself whatever the log level

import tensorflow as tf

with contextlib.suppress(RuntimeError):  # the caller's own program has set up the devices
    tf.config.set_visible_devices([], "GPU")

__all__ = ["batches", "tf"]

_ENDLESS = 2**40
_THREADS = min(8, os.cpu_count() or 1)  # copying features is the part that runs in parallel


def batches(plan: Plan, first_step: int = 0, hosts: int = 1, host: int = 0) -> tf.data.Dataset:
    """A dataset of `Batch`: this host's shards of each step from `first_step` on."""
    example = plan.batch(first_step * plan.shards)
    arrays = tf.nest.flatten(example)
    dtypes = [array.dtype for array in arrays if array is not None]

    def load(index: int) -> list:
        return [array for array in tf.nest.flatten(plan.batch(int(index))) if array is not None]

    @tf.autograph.experimental.do_not_convert
    def as_batch(index: tf.Tensor) -> object:
        loaded = iter(tf.numpy_function(load, [index], dtypes, stateful=False))
        tensors = [None if array is None else next(loaded) for array in arrays]
        for tensor, array in zip(tensors, arrays, strict=True):
            if tensor is not None:
                tensor.set_shape([None] * array.ndim)
        return tf.nest.pack_sequence_as(example, tensors)

    last_step = _ENDLESS if plan.steps is None else plan.steps
    indices = tf.data.Dataset.range(first_step * plan.shards, last_step * plan.shards)
    if hosts > 1:
        indices = indices.batch(plan.shards // hosts).shard(hosts, host).unbatch()
    loaded = indices.map(as_batch, num_parallel_calls=_THREADS, deterministic=True)
    return loaded.prefetch(max(2, plan.shards // hosts))
