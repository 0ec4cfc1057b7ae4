"""The tf.data pipeline, which loads, shards and prefetches the batches of a plan.

A batch is a pure function of its index, so the pipeline starts from a range of indices. That gives
exact resume without saving an iterator, and lets every host work out the same batches.
"""

import atexit
import contextlib
import os
import threading
import time

from refexp_core.batch import Batch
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


class _Loader:
    """Lets Python exit. It would stop a thread in the middle of a load, and tf.data then hangs."""

    def __init__(self) -> None:
        self._busy: set[int] = set()
        self._closed, self._quiet_at = False, 0.0
        atexit.register(self._close)

    def __call__(self, plan: Plan, index: int) -> Batch:
        self._busy.add(threading.get_ident())
        try:
            if self._closed:
                raise StopIteration
            return plan.batch(index)
        finally:
            self._quiet_at = time.monotonic() + 0.2  # until the buffers are full, another follows
            self._busy.remove(threading.get_ident())

    def _close(self) -> None:
        self._closed = True
        while self._busy or time.monotonic() < self._quiet_at:
            time.sleep(0.01)


_load = _Loader()


def batches(plan: Plan, first_step: int = 0, hosts: int = 1, host: int = 0) -> tf.data.Dataset:
    """A dataset of `Batch`: this host's shards of each step from `first_step` on."""
    example = plan.batch(first_step * plan.shards)
    arrays = tf.nest.flatten(example)
    dtypes = [array.dtype for array in arrays if array is not None]

    def load(index: int) -> list:
        return [array for array in tf.nest.flatten(_load(plan, int(index))) if array is not None]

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
