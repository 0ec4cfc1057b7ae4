"""Mapping over a stream with several processes, in order and in bounded memory."""

import collections
import multiprocessing
import os
import signal
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from itertools import chain, islice
from typing import Any, TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_CHUNK = 32
_function: Callable[[Any], Any]  # in a worker: sent once, so that its caches last


def core_count() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def ordered_map(
    function: Callable[[_Item], _Result], items: Iterable[_Item], workers: int
) -> Iterator[_Result]:
    """`map`, reading only a few chunks ahead. `function` and the items must pickle."""
    rest = iter(items)
    chunks = iter(lambda: list(islice(rest, _CHUNK)), [])
    first = list(islice(chunks, workers))
    if len(first) <= 1:
        yield from map(function, chain(*first, rest))
        return
    # Forking would be unsafe in a program that has started JAX or TensorFlow.
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(len(first), context, _start, (function,)) as pool:
        running: collections.deque[Future[list[_Result]]] = collections.deque()
        for chunk in chain(first, chunks):
            running.append(pool.submit(_work, chunk))
            if len(running) > 2 * workers:
                yield from running.popleft().result()
        for future in running:
            yield from future.result()


def _start(function: Callable[[Any], Any]) -> None:
    global _function
    _function = function
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent alone answers Ctrl-C


def _work(chunk: list[Any]) -> list[Any]:
    return list(map(_function, chunk))
