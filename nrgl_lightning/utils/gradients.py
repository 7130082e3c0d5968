"""Averaging one optimiser's gradients over the ranks."""

from functools import cached_property
from pathlib import Path
from tempfile import NamedTemporaryFile

import torch
from torch import Tensor, distributed
from torch.optim import Optimizer

from nrgl_lightning.utils.process_group import ProcessGroup


class GradientExchange:
    """Gives each weight of `optimizer` its mean gradient over the `ranks`. A missing gradient counts as 0."""

    def __init__(self, optimizer: Optimizer, ranks: ProcessGroup) -> None:
        self.weights = [weight for group in optimizer.param_groups for weight in group["params"]]
        self.sizes = [weight.numel() for weight in self.weights]
        self.ranks = ranks

    def average(self) -> None:
        """Replace the gradients by their means. All ranks must call this together."""
        own = [(torch.zeros_like(weight) if weight.grad is None else weight.grad).flatten() for weight in self.weights]
        for weight, gradient in zip(self.weights, self._mean(own).split(self.sizes), strict=True):
            weight.grad = gradient.view_as(weight)

    def _mean(self, own: list[Tensor]) -> Tensor:
        return self.ranks.total(torch.cat(own)).div_(self.ranks.count)


class SharedMemoryExchange(GradientExchange):
    """For CPU ranks on one machine. Gloo would send the gradients through sockets, which takes a third of a step."""

    def _mean(self, own: list[Tensor]) -> Tensor:
        """Each rank writes its gradients, averages its share of all ranks' numbers, and copies the whole mean."""
        gradients, mean = self._memory[:-1], self._memory[-1]
        torch.cat(own, out=gradients[self.ranks.rank])
        distributed.barrier()
        parts, total = (values.tensor_split(self.ranks.count, -1)[self.ranks.rank] for values in (gradients, mean))
        torch.mean(parts, 0, out=total)
        distributed.barrier()
        return mean.clone()  # a callback may change its gradients in place

    @cached_property
    def _memory(self) -> Tensor:
        """[ranks + 1, all weights]. It maps a file, since a container's /dev/shm is often too small."""
        rows = self.ranks.count + 1
        with NamedTemporaryFile() as file:
            if self.ranks.rank == 0:
                file.write(bytes(rows * sum(weight.nbytes for weight in self.weights)))  # a full disk fails here
                file.flush()
            path = self.ranks.gather(file.name)[0]
            size = Path(path).stat().st_size  # fails if this rank cannot see the file, where torch would make another
            memory = torch.from_file(path, shared=True, size=size, dtype=torch.uint8)
            distributed.barrier()
        return memory.view(self.weights[0].dtype).view(rows, -1)
