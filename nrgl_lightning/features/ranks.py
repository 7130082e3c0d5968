"""Columns as ranks, and how much each says about the labels."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from nrgl_lightning.utils.compiled import compiled
from nrgl_lightning.utils.seeding import stream

KNOTS = 255  # they cut a column into 256 ranges, the finest level of bins
SEARCH_STEPS = KNOTS.bit_length()
SPAN = 1024  # a rank code is an even number in [-SPAN / 2, SPAN / 2), so that the median is near 0
MISSING = 1  # the one odd code. As a number, it is as good as the median
ALL_CODES = torch.arange(-SPAN // 2, SPAN // 2)

RARE = 0.05  # the share of anomalies below which they get knots of their own
MOST_SUPERVISED = 0.6  # At most this share of the knots follow the anomalies' values.
ANOMALIES_PER_KNOT = 5  # so that no knot marks a single label, which all folds would see
MAX_MEASURED = 200_000  # labels that relevance is measured on
# All folds share the choice of columns and knots, so it goes only by evidence beyond any one fold's.
CHOICE_BINS = 12
CHOICE_MARGIN = 4  # standard deviations of χ²

# Knots are stored in the checkpoint, so long whole ones are rounded: they may be card, phone or account numbers.
LONG_NUMBER = 1e8  # nine digits. Dates such as 20240131 are shorter, and stay exact
TOO_LONG = 1e20  # No card number or 64-bit key is this large.
USUAL_DIGITS = 6  # of a card number, these name only the bank
MOST_DIGITS = 10  # enough for the seconds of an epoch time that is given in finer units
LEAST_HIDDEN_DIGITS = 2  # an epoch time in seconds keeps steps of 100 s


def knots_of(values: np.ndarray, count: int = KNOTS) -> np.ndarray:
    """The values at `count` evenly spaced quantiles, with the last digits of long whole numbers removed."""
    known = np.sort(values[~np.isnan(values)])
    if not len(known):
        return np.zeros(count)
    return _without_last_digits(known[np.arange(1, count + 1) * len(known) // (count + 1)])


def supervised_knots(values: np.ndarray, anomalies: np.ndarray, anomaly_rate: float) -> np.ndarray:
    """KNOTS knots. The rarer the `anomalies` (node numbers), the more of the knots are quantiles of their values.

    Rare anomalies live in a column's tails, which even quantiles of all nodes would put into one bin.
    """
    known = values[anomalies][~np.isnan(values[anomalies])]
    share = MOST_SUPERVISED * max(1 - anomaly_rate / RARE, 0)
    count = min(int(share * KNOTS), len(known) // ANOMALIES_PER_KNOT)
    return np.sort(np.concatenate([knots_of(values, KNOTS - count), knots_of(known, count)]))


def _without_last_digits(knots: np.ndarray) -> np.ndarray:
    """Round long whole knots down to USUAL_DIGITS, or to more digits where that keeps them above the knot before."""
    long = (np.abs(knots) >= LONG_NUMBER) & (np.abs(knots) < TOO_LONG) & (knots == np.floor(knots))
    if not long.any():
        return knots
    distinct, position = np.unique(knots, return_inverse=True)
    gaps = np.diff(distinct, prepend=-np.inf)[position][long]
    digits = np.floor(np.log10(np.abs(knots[long]))) + 1
    least_hidden = np.maximum(digits - MOST_DIGITS, LEAST_HIDDEN_DIGITS)
    hidden = np.floor(np.log10(gaps)).clip(least_hidden, digits - USUAL_DIGITS)
    step = 10.0**hidden
    rounded = knots.copy()
    rounded[long] = np.floor(knots[long] / step) * step
    return np.sort(rounded)


def rank_codes(values: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Each value's mid-rank among `knots`, as int16. A value that many nodes share gets a code of its own.

    The shapes are [n] and [KNOTS] for one column, or [C, n] and [C, KNOTS] for several.
    """
    columns = np.ascontiguousarray(np.atleast_2d(values), np.float64)
    codes = np.empty(columns.shape, np.int16)
    _fill_codes(columns, np.ascontiguousarray(knots, np.float64).reshape(len(columns), KNOTS), codes)
    return codes.reshape(values.shape)


@compiled
def _fill_codes(values: np.ndarray, knots: np.ndarray, codes: np.ndarray) -> None:
    """A binary search without branches, which KNOTS + 1 being a power of two allows."""
    for column in range(len(values)):
        for row in range(values.shape[1]):
            value = values[column, row]
            below = 0
            for level in range(SEARCH_STEPS):
                step = (KNOTS + 1) >> (level + 1)
                below += step * (knots[column, np.uint32(below + step - 1)] < value)
            up_to = below
            if below < KNOTS and knots[column, below] == value:
                up_to = np.searchsorted(knots[column], value, side="right")
            codes[column, row] = MISSING if np.isnan(value) else 2 * (below + up_to) - SPAN // 2


def bins_of(codes: Tensor, count: Tensor | int) -> Tensor:
    """Which of `count` equal ranges of rank each code is in. Missing values are in bin `count`."""
    return torch.where(codes == MISSING, count, (codes.long() + SPAN // 2) * count // SPAN)


def measured_labels(num_labels: int) -> Tensor:
    """The places of the labels that relevance is measured on."""
    return torch.randperm(num_labels, generator=stream("relevance"))[:MAX_MEASURED]


@dataclass(frozen=True)
class CodeCounts:
    """How the labels fall on each column's rank codes. For several folds, each count leaves out that fold's labels."""

    size: Tensor  # [C, SPAN, folds] the number of labels with each of ALL_CODES
    total: Tensor  # [C, SPAN, folds] and their sum
    variance: Tensor  # [folds] of a label

    @classmethod
    def of(cls, codes: Tensor, labels: Tensor, fold_index: Tensor | None = None) -> Self:
        """Count `labels` [n] by `codes` [n, C], and by any `fold_index` [n]."""
        folds = np.zeros(len(labels), np.int64) if fold_index is None else fold_index.numpy()
        num_folds = int(folds.max()) + 1
        weights = labels.double().numpy()

        def outside(inside: np.ndarray) -> Tensor:
            return torch.from_numpy(inside if num_folds == 1 else inside.sum(-1, keepdims=True) - inside).double()

        size = np.zeros((codes.shape[1], SPAN, num_folds))
        total = np.zeros_like(size)
        for index, column in enumerate(codes.numpy().T):
            places = (column.astype(np.int64) + SPAN // 2) * num_folds + folds
            size[index].flat = np.bincount(places, None, SPAN * num_folds)
            total[index].flat = np.bincount(places, weights, SPAN * num_folds)
        count, first, second = (outside(np.bincount(folds, weights**power)) for power in range(3))
        return cls(outside(size), outside(total), second / count - (first / count).square())

    def chi_squared(self, count: int) -> tuple[Tensor, Tensor]:
        """For each column in `count` bins: χ² against the labels, and its degrees of freedom. Both are [C, folds]."""
        empty = self.size.new_zeros(len(self.size), count + 1, len(self.variance))
        size = empty.index_add(1, bins_of(ALL_CODES, count), self.size)
        total = empty.index_add(1, bins_of(ALL_CODES, count), self.total)
        expected = size * total.sum(1, keepdim=True) / size.sum(1, keepdim=True)
        statistic = ((total - expected).square() / size.clamp(min=1)).sum(1)
        return (statistic / self.variance).nan_to_num(posinf=0), (size > 0).sum(1).double() - 1


def evidence(statistic: Tensor, freedom: Tensor, margin: float) -> Tensor:
    """How far χ² exceeds what chance gives, less `margin` standard deviations."""
    return (statistic - freedom - margin * (2 * freedom.clamp(min=0)).sqrt()).clamp(min=0)


def choice_evidence(codes: np.ndarray, labels: Tensor) -> float:
    """The evidence in one column of `codes` [n] that a choice for all folds may go by. Mostly it is 0 by chance."""
    counts = CodeCounts.of(torch.from_numpy(codes)[:, None], labels)
    return float(evidence(*counts.chi_squared(CHOICE_BINS), CHOICE_MARGIN))
