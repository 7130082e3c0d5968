"""Sharing work among the ranks of a run."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from torch import Tensor, distributed

T = TypeVar("T")


@dataclass(frozen=True)
class ProcessGroup:
    """The processes that work together. Each must make the same calls."""

    rank: int = 0
    count: int = 1

    def total(self, part: Tensor) -> Tensor:
        """The sum over the ranks, in place."""
        if self.count > 1:
            distributed.all_reduce(part)
        return part

    def gather(self, own: T) -> list[T]:
        """Each rank's value, on all ranks."""
        if self.count == 1:
            return [own]
        values: list[Any] = [None] * self.count
        distributed.all_gather_object(values, own)
        return values

    def share(self, jobs: Sequence[T]) -> Sequence[T]:
        """This rank's part of the `jobs`. The ranks' parts follow each other."""
        return jobs[len(jobs) * self.rank // self.count : len(jobs) * (self.rank + 1) // self.count]


ALONE = ProcessGroup()
