"""Columns as ranks, and how much each says about the labels."""

import numpy as np
import torch
from torch import Tensor

KNOTS = 255
SPAN = 1024  # a rank code is an even number in [-SPAN / 2, SPAN / 2), so that the median is near 0
MISSING = 1  # the one odd code. As a number, it is as good as the median


def knots_of(values: np.ndarray) -> np.ndarray:
    """The values at KNOTS evenly spaced quantiles."""
    known = np.sort(values[~np.isnan(values)])
    return known[np.arange(1, KNOTS + 1) * len(known) // (KNOTS + 1)] if len(known) else np.zeros(KNOTS)


def rank_codes(values: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Each value's mid-rank among `knots`, as int16. A value that many nodes share gets a code of its own."""
    column, edges = torch.from_numpy(values.astype(np.float64)), torch.from_numpy(knots.astype(np.float64))
    twice_rank = torch.searchsorted(edges, column) + torch.searchsorted(edges, column, right=True)
    return torch.where(column.isnan(), MISSING, 2 * twice_rank - SPAN // 2).short().numpy()


def bins_of(codes: Tensor, count: Tensor | int) -> Tensor:
    """Which of `count` equal ranges of rank each code is in. Missing values are in bin `count`."""
    return torch.where(codes == MISSING, count, (codes.long() + SPAN // 2) * count // SPAN)


def chi_squared(codes: Tensor, labels: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """For each column of `codes` [n, C] in `count` bins: χ² against `labels`, and its degrees of freedom."""
    statistic, freedom = torch.zeros(2, codes.shape[1], dtype=torch.float64)
    centred = labels.double() - labels.double().mean()
    for index, column in enumerate(codes.T):
        bins = bins_of(column, count)
        size, total = torch.bincount(bins), torch.bincount(bins, centred)
        statistic[index], freedom[index] = (total**2 / size.clamp(min=1)).sum(), (size > 0).sum() - 1
    return statistic / centred.square().mean(), freedom


def evidence(statistic: Tensor, freedom: Tensor, margin: float) -> Tensor:
    """How far χ² exceeds what chance gives, less `margin` standard deviations."""
    return (statistic - freedom - margin * (2 * freedom.clamp(min=0)).sqrt()).clamp(min=0)
