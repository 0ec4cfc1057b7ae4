"""Data parallelism: every device holds the weights, and works on its own share of a batch."""

import collections
import concurrent.futures
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from data_pipelines.settings import DataSettings
from refexp_core.batch import Batch
from refexp_core.layers.batch_norm import DEVICE_AXIS

T = TypeVar("T")
_SHARED, _SPLIT = PartitionSpec(), PartitionSpec(DEVICE_AXIS)


class Devices:
    def __init__(self, devices: Sequence[Any] | None = None) -> None:
        self._mesh = Mesh(np.array(devices or jax.devices()), (DEVICE_AXIS,))
        self.count = self._mesh.size

    def replicate(self, tree: T) -> T:
        return jax.device_put(tree, NamedSharding(self._mesh, _SHARED))

    def distribute(self, batches: Sequence[Batch]) -> Batch:
        """One batch for each device, as arrays with a leading device axis."""
        stacked = jax.tree.map(lambda *x: np.stack(x) if len(x) > 1 else x[0][None], *batches)
        return jax.device_put(stacked, NamedSharding(self._mesh, _SPLIT))

    def parallel(self, function: Callable[[Any, Batch], Any], *, per_device: bool) -> Callable:
        """Runs `function(shared, batch)` on each device with that device's batch.

        With `per_device` the results get a leading device axis; otherwise they must all agree.
        """

        def on_one_device(shared: Any, batches: Batch) -> Any:
            result = function(shared, jax.tree.map(lambda x: x[0], batches))
            return jax.tree.map(lambda x: x[None], result) if per_device else result

        return jax.shard_map(
            on_one_device,
            mesh=self._mesh,
            in_specs=(_SHARED, _SPLIT),
            out_specs=_SPLIT if per_device else _SHARED,
            check_vma=False,
        )


def prefetch(items: Iterable[T], ahead: int = 3) -> Iterator[T]:
    """The items, made on another thread while the devices work."""
    iterator, end = iter(items), object()
    with concurrent.futures.ThreadPoolExecutor(1) as thread:
        queue = collections.deque(thread.submit(next, iterator, end) for _ in range(ahead))
        while (item := queue.popleft().result()) is not end:
            queue.append(thread.submit(next, iterator, end))
            yield item  # type: ignore[misc]


def keep_compiled_code(cache_dir: str | Path = "") -> None:
    """Turns on JAX's persistent compilation cache, unless the user has set one up."""
    if not jax.config.jax_compilation_cache_dir:  # type: ignore[attr-defined]
        jax.config.update(
            "jax_compilation_cache_dir",
            str(DataSettings("compiled", cache_dir=str(cache_dir)).cache_folder),
        )
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.2)
