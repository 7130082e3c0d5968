"""Sharing work among the ranks of a run."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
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

    def average_gradients(self, weights: Sequence[Tensor]) -> None:
        """Give each of `weights` its mean gradient over the ranks, in one exchange. A missing one counts as 0."""
        own = [torch.zeros_like(weight) if weight.grad is None else weight.grad for weight in weights]
        mean = self.total(torch.cat([gradient.flatten() for gradient in own])).div_(self.count)
        for weight, gradient in zip(weights, mean.split([weight.numel() for weight in weights]), strict=True):
            weight.grad = gradient.view_as(weight)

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
