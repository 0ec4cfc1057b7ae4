"""Data parallelism: every device holds the weights, and works on its own shard of a batch."""

import collections
import concurrent.futures
import logging
from collections.abc import Callable, Generator, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from data_pipelines.settings import cache_folder
from refexp_core.batch import Batch
from refexp_core.layers import DEVICE_AXIS

logger = logging.getLogger(__name__)

T = TypeVar("T")
_SHARED, _SPLIT = PartitionSpec(), PartitionSpec(DEVICE_AXIS)


class Devices:
    """The devices of all hosts, or those given."""

    def __init__(self, devices: Sequence[Any] | None = None) -> None:
        by_host = sorted(devices or jax.devices(), key=lambda device: device.process_index)
        self._mesh = Mesh(np.array(by_host), (DEVICE_AXIS,))
        self.count = self._mesh.size
        kinds = collections.Counter(device.device_kind for device in by_host)
        logger.info("devices: %s", ", ".join(f"{count} x {kind}" for kind, count in kinds.items()))

    def replicate(self, tree: T) -> T:
        """Every host gives the same tree."""
        return self._put(tree, _SHARED)

    def distribute(self, batches: Sequence[Batch]) -> Batch:
        """This host's batches, equally many for each of its devices, along a new leading axis."""
        stacked = jax.tree.map(lambda *x: np.stack(x) if len(x) > 1 else x[0][None], *batches)
        return self._put(stacked, _SPLIT)

    def _put(self, tree: T, spec: PartitionSpec) -> T:
        return jax.make_array_from_process_local_data(NamedSharding(self._mesh, spec), tree)

    def jointly(self, function: Callable[[Any, Batch], Any]) -> Callable:
        """Runs `function(shared, its batches)` on each device. The results must all agree."""
        return jax.shard_map(
            function,
            mesh=self._mesh,
            in_specs=(_SHARED, _SPLIT),
            out_specs=_SHARED,
            check_vma=False,
        )

    def parallel(self, function: Callable[[Any, Batch], Any]) -> Callable:
        """Runs `function(shared, its one batch)` on each device. All hosts get all the results."""

        def on_one_device(shared: Any, batches: Batch) -> Any:
            result = function(shared, jax.tree.map(lambda x: x[0], batches))
            return jax.lax.all_gather(result, DEVICE_AXIS)

        return self.jointly(on_one_device)


def prefetch(items: Iterable[T], ahead: int = 3) -> Generator[T, None, None]:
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
            str(cache_folder("compiled", cache_dir)),
        )
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.2)
