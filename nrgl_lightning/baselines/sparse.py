"""Sparse products that build nothing N × N, forward or backward."""

import warnings
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from scipy.sparse import csr_array, eye_array
from torch import Tensor

from nrgl_lightning.data.adjacency import Adjacency
from nrgl_lightning.data.graph import Graph

Operator = Callable[[Tensor], Tensor]  # x [N, d] -> M x [N, d], for some matrix M


class Sparse:
    """A float32 CSR matrix. Gradients reach `weights`, a tensor of its stored values, if one is given."""

    def __init__(self, matrix: csr_array, weights: Tensor | None = None) -> None:
        self.matrix = matrix
        self.weights = torch.from_numpy(matrix.data) if weights is None else weights

    def times(self, x: Tensor) -> Tensor:
        return _Product.apply(self.weights, x, self, False)

    def transposed_times(self, x: Tensor) -> Tensor:
        return _Product.apply(self.weights, x, self, True)

    def with_values(self, values: Tensor) -> "Sparse":
        """A fixed matrix with other values in the same places."""
        return Sparse(_with_values(self.matrix, values))

    @cached_property
    def transpose(self) -> csr_array:
        return self.matrix.T.tocsr()


def adjacency(graph: Graph) -> csr_array:
    """The 0/1 matrix of all relations together, without self-loops."""
    return Adjacency.union(graph.relations.values(), graph.num_nodes).matrix().astype(np.float32)


def with_loops(matrix: csr_array) -> csr_array:
    return matrix + eye_array(matrix.shape[0], dtype=np.float32, format="csr")


def row_normalised(matrix: csr_array) -> csr_array:
    """D^-1 A, which averages neighbours. Empty rows stay empty."""
    return matrix.multiply(1 / _degree(matrix)[:, None]).tocsr()


def normalised(matrix: csr_array) -> csr_array:
    """D^-1/2 A D^-1/2. Empty rows stay empty."""
    scale = _degree(matrix) ** -0.5
    return matrix.multiply(scale[:, None]).multiply(scale).tocsr()


def similarities(links: csr_array, z: Tensor, cutoff: float | None = None) -> Sparse:
    """z_i · z_j for each link (i, j), without the links that score below `cutoff`."""
    values = _dots(links, z.detach(), z.detach())
    matrix = _with_values(links, values)
    if cutoff is not None:
        matrix = _with_values(links, values * (values >= cutoff)).copy()
        matrix.eliminate_zeros()
    return Sparse(matrix, _Similarities.apply(z, Sparse(matrix)))


def _degree(matrix: csr_array) -> np.ndarray:
    return np.maximum(matrix.sum(axis=1), 1)


def _with_values(matrix: csr_array, values: Tensor) -> csr_array:
    return csr_array((values.contiguous().numpy(), matrix.indices, matrix.indptr), shape=matrix.shape)


def _tensors(matrix: csr_array) -> tuple[Tensor, Tensor, Tensor]:
    return torch.from_numpy(matrix.indptr), torch.from_numpy(matrix.indices), torch.from_numpy(matrix.data)


def _multiply(matrix: csr_array, x: Tensor) -> Tensor:
    """On CPU, `embedding_bag` is several times faster at this than torch's own CSR product."""
    indptr, indices, values = _tensors(matrix)
    x = x.detach().contiguous()
    return F.embedding_bag(indices, x, indptr, mode="sum", per_sample_weights=values, include_last_offset=True)


def _dots(links: csr_array, left: Tensor, right: Tensor) -> Tensor:
    """left_i · right_j for each link (i, j)."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # torch calls CSR tensors beta
        places = torch.sparse_csr_tensor(*_tensors(links), links.shape, check_invariants=False)
    return torch.sparse.sampled_addmm(places, left.contiguous(), right.contiguous().T, beta=0).values()


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, weights: Tensor, x: Tensor, sparse: Sparse, transposed: bool) -> Tensor:
        ctx.save_for_backward(x)
        ctx.sparse, ctx.transposed = sparse, transposed
        return _multiply(sparse.transpose if transposed else sparse.matrix, x)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (x,), sparse = ctx.saved_tensors, ctx.sparse
        to_weights = to_x = None
        if ctx.needs_input_grad[0]:
            to_weights = _dots(sparse.matrix, *((x, grad) if ctx.transposed else (grad, x)))
        if ctx.needs_input_grad[1]:
            to_x = _multiply(sparse.matrix if ctx.transposed else sparse.transpose, grad)
        return to_weights, to_x, None, None


class _Similarities(torch.autograd.Function):
    """Ties values that are already computed to z, so that dropped links cost nothing in the backward pass."""

    @staticmethod
    def forward(ctx: Any, z: Tensor, computed: Sparse) -> Tensor:
        ctx.save_for_backward(z)
        ctx.computed = computed
        return computed.weights.detach()

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        (z,), grads = ctx.saved_tensors, ctx.computed.with_values(grad)
        return grads.times(z) + grads.transposed_times(z), None
