"""Several processes that train, evaluate and stop as one. The first, the leader, writes files."""

import contextlib
import hashlib
import logging
import os
import re
import signal
import socket
import threading
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np
from jax._src import distributed
from jax.experimental import multihost_utils
from tqdm import tqdm

from refexp_core.errors import InputError

_MESSAGE_BYTES = 2048
_LOOPBACK = re.compile(r"(localhost|127(\.\d+){3}|\[::1\]):\d+")
_JOIN_MILLISECONDS = 300_000  # as long as JAX waits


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
            # Otherwise JAX listens on all interfaces: a host's own name may resolve to its
            # loopback, or to an address that it does not have.
            coordinator_bind_address=address if _LOOPBACK.fullmatch(address or "") else None,
        )
        if address and not os.environ.get("JAX_LOCAL_DEVICE_IDS"):
            _claim_one_gpu_if_shared()
    except (ValueError, RuntimeError) as error:
        raise InputError(f"could not join the other hosts: {error}") from error
    exchange("")  # connects them now: later they may be too far apart for its time limit
    if not is_leader():
        logging.disable(logging.INFO)


def _claim_one_gpu_if_shared() -> None:
    """Processes that see the same GPUs take one each, as JAX has them do under Slurm."""
    state = distributed.global_state  # `exchange` would start the devices, which claims them
    assert state.client is not None
    masks = sorted(item for item in os.environ.items() if item[0].endswith("_VISIBLE_DEVICES"))
    mine = ascii((socket.gethostname(), masks))
    state.client.key_value_set(f"refexp/gpus/{state.process_id}", mine)
    sharing = [
        index
        for index in range(state.num_processes)
        if state.client.blocking_key_value_get(f"refexp/gpus/{index}", _JOIN_MILLISECONDS) == mine
    ]
    if len(sharing) > 1:
        for option in ("jax_cuda_visible_devices", "jax_rocm_visible_devices"):
            jax.config.update(option, str(sharing.index(state.process_id)))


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


@contextlib.contextmanager
def deferred_interrupts() -> Iterator[list[int]]:
    """Notes Ctrl-C or SIGTERM in the list, and acts on it on the way out. A second acts at once."""
    received: list[int] = []
    # Only the main thread may set handlers.
    is_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()

    def restore() -> None:
        for number, handler in previous.items():
            signal.signal(number, handler)

    def note(number: int, frame: Any) -> None:
        received.append(number)
        restore()

    previous = {number: signal.signal(number, note) for number in numbers}
    try:
        yield received
    finally:
        restore()
    if received:
        signal.raise_signal(received[0])


def agree_to_stop(received: list[int]) -> bool:
    """Whether any host has got a signal. Each then treats it as its own."""
    numbers = [int(text) for text in exchange(str(received[0]) if received else "") if text]
    received.extend(numbers)
    return bool(numbers)
