"""Independent random streams from one seed."""

import hashlib

import torch


def derive_seed(*path: int | str) -> int:
    """A seed that is fixed by `path`, such as (seed, epoch, batch, rank), and unrelated to other paths'."""
    return int.from_bytes(hashlib.sha256(repr(path).encode()).digest()[:7])


def stream(*path: int | str, device: torch.device | str = "cpu") -> torch.Generator:
    """A generator seeded by `derive_seed(*path)`."""
    return torch.Generator(device).manual_seed(derive_seed(*path))
