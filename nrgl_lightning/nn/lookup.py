"""Weighted sums of a table's rows, with a quick backward pass on the CPU."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from nrgl_lightning.utils.compiled import compiled


def weighted_rows(table: Tensor, rows: Tensor, shares: Tensor) -> Tensor:
    """[n, width]: Σ_k shares[i, k] × table[rows[i, k]]. Only `table` gets a gradient."""
    if table.requires_grad and table.device.type == "cpu":
        return _WeightedRows.apply(table, rows, shares)
    return functional.embedding_bag(rows, table, mode="sum", per_sample_weights=shares)


class _WeightedRows(torch.autograd.Function):
    """On the CPU, torch's own backward pass sorts all indices first. This one does not."""

    @staticmethod
    def forward(context: Any, table: Tensor, rows: Tensor, shares: Tensor) -> Tensor:
        context.save_for_backward(rows, shares)
        context.shape = table.shape
        return weighted_rows(table.detach(), rows, shares)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        total = gradient.new_zeros(context.shape)
        rows, shares = context.saved_tensors
        _scatter(total.numpy(), rows.contiguous().numpy(), shares.contiguous().numpy(), gradient.contiguous().numpy())
        return total, None, None


@compiled
def _scatter(total: np.ndarray, rows: np.ndarray, shares: np.ndarray, gradient: np.ndarray) -> None:
    for place in range(rows.shape[1]):  # outermost, since one place has few distinct rows, which then stay in the cache
        for item in range(len(rows)):
            share, target, source = shares[item, place], total[rows[item, place]], gradient[item]
            for column in range(len(source)):
                target[column] += share * source[column]
