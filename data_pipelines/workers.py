"""Maps a function over a stream with several processes, in order and in bounded memory."""

import collections
import multiprocessing
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from itertools import chain, islice
from typing import Any, TypeVar

from refexp_core.errors import InputError

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_MOST_HELPFUL = 8  # more would wait for the parent, which takes every result
_function: Callable[[Any], Any]  # Each worker receives it once, so that its caches last.


def core_count() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def preparing_workers() -> int:
    """How many processes may prepare a dataset. The commands ask for `auto`.

    The library starts none unasked, since each would run a script again that has no main guard.
    """
    asked = os.environ.get("REFEXP_WORKERS", "1")
    if asked == "auto":
        return min(core_count(), _MOST_HELPFUL)
    if not (asked.isdecimal() and int(asked)):
        raise InputError(f"REFEXP_WORKERS is {asked!r}; give auto, or a number from 1")
    return int(asked)


def ordered_map(
    function: Callable[[_Item], _Result], items: Iterable[_Item], workers: int, chunk_size: int = 32
) -> Iterator[_Result]:
    """`map`, reading only a few chunks ahead. `function` and the items must pickle."""
    rest = iter(items)
    chunks = iter(lambda: list(islice(rest, chunk_size)), [])
    first = list(islice(chunks, workers))
    if len(first) <= 1:
        yield from map(function, chain(*first, rest))
        return
    # Forking would be unsafe in a program that has started JAX or TensorFlow.
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(len(first), context, _start, (function,))
    try:
        running: collections.deque[Future[list[_Result]]] = collections.deque()
        for chunk in chain(first, chunks):
            running.append(pool.submit(_work, chunk))
            if len(running) > 2 * workers:
                yield from running.popleft().result()
        for future in running:
            yield from future.result()
    finally:
        pool.shutdown(cancel_futures=True)


def _start(function: Callable[[Any], Any]) -> None:
    global _function
    _function = function
    # The parent alone answers Ctrl-C and a signal to its group: a worker that died in the middle
    # of sending a result would leave it waiting for the rest.
    os.setpgrp()
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _work(chunk: list[Any]) -> list[Any]:
    return list(map(_function, chunk))
