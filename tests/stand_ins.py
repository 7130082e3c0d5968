"""Stand-ins for a real log, a CUDA kernel and a full disk."""

import resource
from contextlib import contextmanager

import numpy as np
import pandas as pd


def small_log(count=600):
    """Payments in the order of their times. Large ones, and those at two shops, are often fraud."""
    rng = np.random.default_rng(0)
    log = pd.DataFrame({"id": [f"e{number}" for number in range(count)], "time": np.arange(count)})
    log = log.assign(card=rng.integers(40, size=count), shop=rng.integers(12, size=count))
    log["amount"] = rng.exponential(20, count).round()
    return log.assign(label=(((log.shop < 2) | (log.amount > 50)) & (rng.random(count) < 0.9)).astype(int))


def silent_lerp(tensors, ends, weight):
    """`torch._foreach_lerp_` as CUDA's fused kernel runs it, which leaves the tensors' versions as they were."""
    for tensor, end in zip(tensors, ends, strict=True):
        tensor.data.lerp_(end, weight)


@contextmanager
def room_for(num_bytes):
    """Let no file grow beyond a size, which fails writes as a full disk does."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (num_bytes, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
