"""What a command does to its process, and the library never does: signals, logs and memory."""

import contextlib
import ctypes
import gc
import logging
import os
import platform
import signal
import sys
from collections.abc import Callable, Iterable
from typing import Any

from refexp.cli.flags import UsageError
from refexp_core.errors import InputError

_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8  # from glibc's malloc.h


class _Terminated(BaseException):
    """SIGTERM as an exception, so that unfinished files and workers are cleaned up."""


def run_process(work: Callable[[], object]) -> None:
    """Does the work, and exits with a status above 0 if it fails or is stopped."""
    if sys.stderr is None:
        sys.stderr = open(os.devnull, "w")  # noqa: PTH123, SIM115 (it stays open until the exit)
    log_to_stderr()
    tune_memory()
    os.environ.setdefault("TF_USE_LEGACY_KERAS", "1")  # or TensorFlow imports all of Keras 3
    os.environ.setdefault("REFEXP_WORKERS", "auto")
    previous = signal.signal(signal.SIGTERM, _terminate)
    try:
        if sys.stdout is None:
            raise InputError(f"standard output is closed; redirect it to a file or {os.devnull}")
        work()
        gc.freeze()  # spares the exit a collection
        return
    except BrokenPipeError:  # the reader of our output has had enough
        sys.exit(141)
    except (InputError, OSError) as error:
        print(f"refexp: {' '.join(str(error).splitlines())}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except KeyboardInterrupt:
        sys.exit(130)
    except _Terminated:
        pass  # leaving this block frees the frames, which closes their generators
    finally:
        signal.signal(signal.SIGTERM, previous)
    signal.raise_signal(signal.SIGTERM)


def _terminate(number: int, frame: Any) -> None:
    if not isinstance(sys.exception(), _Terminated):  # `timeout` sends the signal twice
        raise _Terminated


def print_lines(lines: Iterable[str]) -> None:
    for line in lines:
        try:
            with _above_progress_bars() if sys.stdout.isatty() else contextlib.nullcontext():
                print(line, flush=True)
        except OSError as error:
            # Python would try the rest again at the exit, and print a second error.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            if isinstance(error, BrokenPipeError):
                raise
            raise InputError(f"cannot write to standard output: {error.strerror}") from None


def _above_progress_bars() -> contextlib.AbstractContextManager:
    from tqdm import tqdm

    return tqdm.external_write_mode(sys.stderr)


class _AboveProgressBars(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        with _above_progress_bars():
            print(self.format(record), file=sys.stderr)


def log_to_stderr() -> None:
    for package in ("refexp", "refexp_core", "data_pipelines"):
        logger = logging.getLogger(package)
        logger.setLevel(logging.INFO)
        logger.handlers, logger.propagate = [_AboveProgressBars()], False


def tune_memory() -> None:
    reuse_freed_memory()
    # Imports and tracing make millions of objects that stay. Collecting often doubles their time.
    gc.set_threshold(100_000, 20, 20)


def reuse_freed_memory() -> None:
    """Tells glibc to keep up to 2 GB of freed memory, unless the user has tuned it.

    XLA allocates a step's buffers anew each time. glibc hands blocks that large back to the
    kernel, and faulting their pages in again can take as long as the arithmetic. Call this before
    JAX starts its threads: one that has its own arena by then keeps it.
    """
    tuned = any(name.startswith(("MALLOC_", "GLIBC_TUNABLES")) for name in os.environ)
    if tuned or platform.libc_ver()[0] != "glibc":
        return
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(_M_ARENA_MAX, 1)  # the other arenas map large blocks whatever the next line says
    mallopt(_M_MMAP_MAX, 0)
    mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
