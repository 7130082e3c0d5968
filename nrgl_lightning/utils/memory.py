"""The process's memory."""

import ctypes
import gc
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager

# The numbers of two parameters of glibc's mallopt, from malloc.h.
M_TRIM_THRESHOLD = -1
M_MMAP_THRESHOLD = -3

KEPT_BYTES = 256 << 20  # more than a training step frees
LARGEST_HEAP_BLOCK = 32 << 20  # the most that glibc allows


def reuse_freed_memory() -> None:
    """Keep glibc from handing each step's tensors back to the system. Faulting them in can double a step's time.

    This changes `malloc` for the whole process and cannot be undone, so only code that owns its process may call it.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_TRIM_THRESHOLD, KEPT_BYTES)
        libc.mallopt(M_MMAP_THRESHOLD, LARGEST_HEAP_BLOCK)


def release_freed_memory() -> None:
    """Hand back what glibc has kept. It cannot serve large tensors, and would add to the peak that they make."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


@contextmanager
def lasting_objects() -> Iterator[None]:
    """Hide what is made inside from the garbage collector. Searching torch's modules takes a quarter of a start."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def peak_megabytes() -> float:
    """Return the most memory that this process has held."""
    import resource  # Windows lacks it, and only benchmarks ask

    return megabytes(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)


def megabytes(peak: int) -> float:
    """A process's `ru_maxrss`, whose unit depends on the system."""
    return peak / (2**20 if sys.platform == "darwin" else 2**10)
