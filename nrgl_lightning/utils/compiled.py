"""Loops that numba compiles."""

import pickle
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from numba import njit
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.serialize import dumps


def compiled(function: Callable[..., Any], **options: Any) -> Any:
    """Compile `function` at its first call, with numba's `options`. Keep the result if any folder can be written."""
    kernel = njit(function, nogil=True, error_model="numpy", **options)
    with suppress(RuntimeError):  # as in a read-only container, where each process then compiles for itself
        kernel._cache = _OptionalCache(function)
    return kernel


def on_threads(function: Callable[[int], None], jobs: range, threads: int) -> None:
    """Call `function` for each job, on so many `threads`. Compiled loops run without Python's lock."""
    if min(threads, len(jobs)) < 2:
        for job in jobs:
            function(job)
        return
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(function, jobs))


class _CheckedCode(CompileResultCacheImpl):
    """Machine code under zlib's checksum, since damaged code would crash the process or give wrong numbers."""

    def reduce(self, result: Any) -> bytes:
        return zlib.compress(dumps(super().reduce(result)))

    def rebuild(self, context: Any, payload: bytes) -> Any:
        return super().rebuild(context, pickle.loads(zlib.decompress(payload)))


class _OptionalCache(FunctionCache):
    """A cache whose faults cost only the time to compile. Numba's own raises them from the kernel's call."""

    _impl_class = _CheckedCode

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # a damaged file fails in many ways
            with suppress(OSError):
                self.flush()  # an empty index lets the next save mend the cache
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(Exception):  # saving reads the index too, which may still be damaged
            super().save_overload(signature, result)
