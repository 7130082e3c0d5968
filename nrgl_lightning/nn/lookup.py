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
    """A table row's gradient is a weighted sum too: of the gradients of the items that read it.

    Torch's own backward pass finds those items by a comparison sort, which takes longer than the sums.
    """

    @staticmethod
    def forward(context: Any, table: Tensor, rows: Tensor, shares: Tensor) -> Tensor:
        context.save_for_backward(rows, shares)
        context.num_rows = len(table)
        return weighted_rows(table.detach(), rows, shares)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        saved = (values.contiguous().numpy() for values in context.saved_tensors)
        items, starts, shares = map(torch.from_numpy, _readers(*saved, context.num_rows))
        total = functional.embedding_bag(items, gradient.contiguous(), starts, mode="sum", per_sample_weights=shares)
        return total, None, None


@compiled
def _readers(rows: np.ndarray, shares: np.ndarray, num_rows: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The items whose share is not 0, sorted by the row that they read; where each row's items start; their shares."""
    counts = np.zeros(num_rows, np.int64)
    for item, place in np.ndindex(rows.shape):
        counts[rows[item, place]] += shares[item, place] != 0
    starts = np.cumsum(counts) - counts
    free = starts.copy()
    items = np.empty(counts.sum(), np.int64)
    sorted_shares = np.empty(len(items), shares.dtype)
    for item, place in np.ndindex(rows.shape):
        row, share = rows[item, place], shares[item, place]
        if share != 0:
            items[free[row]] = item
            sorted_shares[free[row]] = share
            free[row] += 1
    return items, starts, sorted_shares
