"""Columns as ranks, and how much each says about the labels."""

import numpy as np
import torch
from torch import Tensor

from nrgl_lightning.utils.seeding import stream

KNOTS = 255  # they cut a column into 256 ranges, the finest level of bins
SPAN = 1024  # a rank code is an even number in [-SPAN / 2, SPAN / 2), so that the median is near 0
MISSING = 1  # the one odd code. As a number, it is as good as the median

RARE = 0.05  # the share of anomalies below which they get knots of their own
MOST_SUPERVISED = 0.6  # of the knots
ANOMALIES_PER_KNOT = 5  # so that no knot marks a single label, which all folds would see
MAX_MEASURED = 200_000  # labels that relevance is measured on
# All folds share the choice of columns and knots, so it goes only by evidence beyond any one fold's.
CHOICE_BINS = 12
CHOICE_MARGIN = 4  # standard deviations of χ²

# Knots are stored in the checkpoint, so long whole ones are rounded: they may be card, phone or account numbers.
LONG_NUMBER = 1e8  # nine digits. Dates such as 20240131 are shorter, and stay exact
TOO_LONG = 1e20  # for a card number or a 64-bit key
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
    column = torch.from_numpy(np.ascontiguousarray(values, np.float64))
    edges = torch.from_numpy(knots.astype(np.float64))
    twice_rank = torch.searchsorted(edges, column) + torch.searchsorted(edges, column, right=True)
    return torch.where(column.isnan(), MISSING, 2 * twice_rank - SPAN // 2).short().numpy()


def bins_of(codes: Tensor, count: Tensor | int) -> Tensor:
    """Which of `count` equal ranges of rank each code is in. Missing values are in bin `count`."""
    return torch.where(codes == MISSING, count, (codes.long() + SPAN // 2) * count // SPAN)


def measured_labels(num_labels: int) -> Tensor:
    """The places of the labels that relevance is measured on."""
    return torch.randperm(num_labels, generator=stream("relevance"))[:MAX_MEASURED]


def chi_squared(codes: Tensor, labels: Tensor, count: int, fold_index: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """For each column of `codes` [n, C] in `count` bins: χ² against `labels` [n], and its degrees of freedom.

    Both are [C, 1]. With the `fold_index` [n] of each label, they are [C, folds], each without that fold's labels.
    """
    folds = torch.zeros(len(labels), dtype=torch.long) if fold_index is None else fold_index
    num_folds = int(folds.max()) + 1

    def totals(bins: Tensor, weights: Tensor | None) -> Tensor:
        """[count + 1, folds]"""
        inside = torch.bincount(bins * num_folds + folds, weights, (count + 1) * num_folds).view(-1, num_folds)
        return (inside if num_folds == 1 else inside.sum(1, keepdim=True) - inside).double()

    labels = labels.double()
    one_bin = torch.zeros_like(folds)
    num_labels = totals(one_bin, None)[0]
    mean = totals(one_bin, labels)[0] / num_labels
    variance = totals(one_bin, labels.square())[0] / num_labels - mean.square()
    statistic = torch.zeros(codes.shape[1], num_folds, dtype=torch.float64)
    freedom = torch.zeros_like(statistic)
    for index, column in enumerate(codes.T):
        bins = bins_of(column, count)
        size = totals(bins, None)
        statistic[index] = ((totals(bins, labels) - mean * size) ** 2 / size.clamp(min=1)).sum(0)
        freedom[index] = (size > 0).sum(0) - 1
    return (statistic / variance).nan_to_num(posinf=0), freedom


def evidence(statistic: Tensor, freedom: Tensor, margin: float) -> Tensor:
    """How far χ² exceeds what chance gives, less `margin` standard deviations."""
    return (statistic - freedom - margin * (2 * freedom.clamp(min=0)).sqrt()).clamp(min=0)


def choice_evidence(codes: np.ndarray, labels: Tensor) -> float:
    """The evidence in one column of `codes` [n] that a choice for all folds may go by. Mostly it is 0 by chance."""
    return float(evidence(*chi_squared(torch.from_numpy(codes)[:, None], labels, CHOICE_BINS), CHOICE_MARGIN))
