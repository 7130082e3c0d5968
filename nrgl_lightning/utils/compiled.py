"""Loops that numba compiles."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba import njit


def compiled(function: Callable[..., Any]) -> Any:
    """Compile `function` at its first call, and keep the result on disk if any folder can be written."""
    kernel = njit(function, nogil=True, error_model="numpy")
    with suppress(RuntimeError):  # as in a read-only container, where each process then compiles for itself
        kernel.enable_caching()
    return kernel
