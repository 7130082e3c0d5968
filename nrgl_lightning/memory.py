"""The process's memory."""

import ctypes
import platform
import sys


def reuse_freed_memory() -> None:
    """glibc hands each step's tensors back to the system, and faulting them in again can double a step's time."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold, libc = -1, -3, ctypes.CDLL(None)
        libc.mallopt(trim_threshold, 256 << 20)
        libc.mallopt(mmap_threshold, 32 << 20)


def peak_megabytes() -> float:
    import resource  # Windows lacks it, and only benchmarks ask

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
