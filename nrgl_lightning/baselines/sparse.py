"""Sparse products that build nothing N × N, forward or backward, on any device."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from scipy.sparse import csr_array
from torch import Tensor

from nrgl_lightning.sampling.full_graph import csr_tensor
from nrgl_lightning.utils.compiled import compiled

Operator = Callable[[Tensor], Tensor]  # x [N, d] -> M x [N, d], for some matrix M


@dataclass(frozen=True)
class Pattern:
    """Where a CSR matrix has entries."""

    indptr: Tensor
    indices: Tensor
    columns: int

    @classmethod
    def of(cls, matrix: csr_array, device: torch.device) -> "Pattern":
        indptr, indices = (torch.from_numpy(array).to(device) for array in (matrix.indptr, matrix.indices))
        return cls(indptr, indices, matrix.shape[1])

    @cached_property
    def transpose(self) -> tuple["Pattern", Tensor]:
        """The transposed pattern, and where each of its entries is in this one."""
        order = self.indices.argsort(stable=True)
        rows = torch.repeat_interleave(self.indptr.diff())
        indptr = F.pad(self.indices.bincount(minlength=self.columns).cumsum(0, dtype=rows.dtype), (1, 0))
        return Pattern(indptr, rows[order], len(self.indptr) - 1), order

    def dots(self, left: Tensor, right: Tensor) -> Tensor:
        """left_i · right_j for each entry (i, j)."""
        return _Dots.apply(left, right, self)


@dataclass(frozen=True)
class Sparse:
    """A float32 CSR matrix. Gradients reach its `weights`."""

    pattern: Pattern
    weights: Tensor

    @classmethod
    def of(cls, matrix: csr_array, device: torch.device) -> "Sparse":
        return cls(Pattern.of(matrix, device), torch.from_numpy(matrix.data).to(device))

    def times(self, x: Tensor) -> Tensor:
        return _Product.apply(self.weights, x, self, False)

    def transposed_times(self, x: Tensor) -> Tensor:
        return _Product.apply(self.weights, x, self, True)

    @cached_property
    def transpose(self) -> "Sparse":
        """Without gradients."""
        pattern, order = self.pattern.transpose
        return Sparse(pattern, self.weights.detach().index_select(0, order))


def similarities(links: Pattern, z: Tensor, cutoff: float) -> Sparse:
    """z_i · z_j for each link (i, j), or 0 where that is not above `cutoff`."""
    return Sparse(links, F.threshold(links.dots(z, z), cutoff, 0))


def _multiply(matrix: Sparse, x: Tensor) -> Tensor:
    """On a CPU, `embedding_bag` is several times faster at this than torch's own CSR product."""
    at = matrix.pattern
    x = x.detach().contiguous()
    weights = matrix.weights.detach().contiguous()
    return F.embedding_bag(at.indices, x, at.indptr, mode="sum", per_sample_weights=weights, include_last_offset=True)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, weights: Tensor, x: Tensor, matrix: Sparse, transposed: bool) -> Tensor:
        ctx.save_for_backward(x)
        ctx.matrix = matrix
        ctx.transposed = transposed
        return _multiply(matrix.transpose if transposed else matrix, x)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (x,) = ctx.saved_tensors
        matrix = ctx.matrix
        to_weights = to_x = None
        if ctx.needs_input_grad[0]:
            to_weights = matrix.pattern.dots(*((x, grad) if ctx.transposed else (grad, x)))
        if ctx.needs_input_grad[1]:
            to_x = _multiply(matrix if ctx.transposed else matrix.transpose, grad)
        return to_weights, to_x, None, None


class _Dots(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, left: Tensor, right: Tensor, at: Pattern) -> Tensor:
        ctx.save_for_backward(left, right)
        ctx.pattern = at
        left, right = left.detach().contiguous(), right.detach().contiguous()
        dots = left.new_zeros(len(at.indices))
        if dots.device.type == "cpu":
            _add_dots(*(values.numpy() for values in (dots, at.indptr, at.indices, left, right)))
            return dots
        places = csr_tensor(at.indptr, at.indices, dots, at.columns)
        return torch.sparse.sampled_addmm(places, left, right.T, beta=0).values()

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, None]:
        (left, right) = ctx.saved_tensors
        grads = Sparse(ctx.pattern, grad)
        return _multiply(grads, right), _multiply(grads.transpose, left), None


@partial(compiled, fastmath={"reassoc", "contract"})
def _add_dots(dots: np.ndarray, indptr: np.ndarray, indices: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    """On narrow rows, this is several times faster than `sampled_addmm` on a CPU."""
    for row in range(len(left)):
        own = left[row]
        for entry in range(indptr[row], indptr[row + 1]):
            total, other = dots[entry], right[indices[entry]]
            for column in range(len(own)):
                total += own[column] * other[column]
            dots[entry] = total
