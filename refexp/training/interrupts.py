"""Stopping at the end of a step, rather than in the middle of one."""

import contextlib
import signal
import threading
from collections.abc import Iterator
from typing import Any

from refexp import hosts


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
    numbers = [int(text) for text in hosts.exchange(str(received[0]) if received else "") if text]
    received.extend(numbers)
    return bool(numbers)
