"""Keeping a step's working memory for the next step."""

import ctypes
import os
import platform

_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8  # from glibc's malloc.h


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
