"""Several processes that train or evaluate as one. The first, the leader, writes the files."""

import contextlib
import hashlib
import logging
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils
from tqdm import tqdm

from refexp_core.errors import InputError

_MESSAGE_BYTES = 2048


def join(address: str | None = None, count: int | None = None, index: int | None = None) -> None:
    """Waits for the others. Without arguments, Slurm, Open MPI or the TPU slice names them."""
    # That service would swallow SIGTERM, on which the trainer saves and stops by itself.
    jax.config.update("jax_enable_preemption_service", False)
    try:
        jax.distributed.initialize(
            address,
            count,
            index,
            cluster_detection_method="deactivate" if address else None,
            coordinator_bind_address=address,
        )
    except (ValueError, RuntimeError) as error:
        raise InputError(f"could not join the other hosts: {error}") from error
    exchange("")  # connects them now: later they may be too far apart for its time limit
    if not is_leader():
        logging.disable(logging.INFO)


def is_leader() -> bool:
    return jax.process_index() == 0


def progress_bar(*arguments: Any, **options: Any) -> tqdm:
    """Shown by the leader alone."""
    options["disable"] = not is_leader()
    return tqdm(*arguments, **options)


def exchange(message: str) -> list[str]:
    """Every host's message, in their order. All must call it at the same point."""
    if jax.process_count() == 1:
        return [message]
    padded = message.encode(errors="replace")[:_MESSAGE_BYTES].ljust(_MESSAGE_BYTES, b"\0")
    rows = multihost_utils.process_allgather(np.frombuffer(padded, np.uint8))
    return [row.tobytes().rstrip(b"\0").decode(errors="ignore") for row in rows]


@contextlib.contextmanager
def together() -> Iterator[None]:
    """Where one host fails in this block, all do, rather than wait for it for ever."""
    try:
        yield
    except (InputError, OSError) as error:
        exchange(str(error) or repr(error))
        raise
    for index, message in enumerate(exchange("")):
        if message:
            raise InputError(f"host {index}: {message}")


def require_same(value: object, complaint: str) -> None:
    """`value` is compared by its `repr`."""
    if len(set(exchange(hashlib.sha256(ascii(value).encode()).hexdigest()))) > 1:
        raise InputError(complaint)
