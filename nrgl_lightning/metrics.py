"""Detection metrics, computed once over all nodes in float64.

Where a function takes `weights` [n], each row counts as that many rows. Without, each counts once.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torchmetrics.functional import classification

CALIBRATION_BINS = 10


@dataclass(frozen=True, eq=False)
class Draws:
    """How often each row counts, in each of several versions of the data. A figure has one value for each.

    Args:
        weights: Float64 [n]: how many rows each stands for.
        groups: Int [n]: the rows of a group are drawn together.
        counts: Float64 [groups, versions]: how often each group is drawn.
    """

    weights: np.ndarray
    groups: np.ndarray
    counts: np.ndarray

    @classmethod
    def once(cls, weights: np.ndarray) -> "Draws":
        """The data as it is."""
        return cls(weights, np.zeros(len(weights), np.int64), np.ones((1, 1)))

    def total(self, values: np.ndarray | float) -> np.ndarray:
        """[versions]: the sum of `values` [n]."""
        return np.bincount(self.groups, self.weights * values, len(self.counts)) @ self.counts

    def running_totals(self, values: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """[steps + 1, versions]: the sum of `values` [n] before the first of the rows' `steps`, and after each."""
        rows = np.flatnonzero(values)
        cells = (self.weights[rows] * values[rows], (steps[rows] + 1, self.groups[rows]))
        return (csr_array(cells, shape=(steps.max() + 2, len(self.counts))) @ self.counts).cumsum(0)


@dataclass(frozen=True, eq=False)
class Curve:
    """The rows, the anomalies and the anomalies' money from the top of a ranking down. Each is [points, versions]."""

    rows: np.ndarray
    anomalies: np.ndarray
    money: np.ndarray

    @classmethod
    def of(cls, steps: np.ndarray, labels: np.ndarray, draws: Draws, amounts: np.ndarray | float = 0.0) -> "Curve":
        """The curve of rows whose `steps` come from `ranking_steps`."""
        return cls(*(draws.running_totals(values, steps) for values in (np.ones(len(steps)), labels, labels * amounts)))

    def auroc(self) -> np.ndarray:
        """The chance that an anomaly ranks above a normal row."""
        normals = self.rows - self.anomalies
        return ratio(np.trapezoid(self.anomalies, normals, axis=0), self.anomalies[-1] * normals[-1])

    def average_precision(self) -> np.ndarray:
        """The precision at each anomaly's rank, on average."""
        precision = np.nan_to_num(ratio(self.anomalies[1:], self.rows[1:]))
        return ratio((np.diff(self.anomalies, axis=0) * precision).sum(0), self.anomalies[-1])

    def caught(self, totals: np.ndarray, alerts: np.ndarray | float) -> np.ndarray:
        """The share of `anomalies` or `money` in so many top rows. Rows that are tied at the cut share its places."""
        checked = np.nan_to_num(ratio(alerts - self.rows[:-1], np.diff(self.rows, axis=0))).clip(0, 1)
        return ratio((checked * np.diff(totals, axis=0)).sum(0), totals[-1])

    def money_within(self, false_alerts: float) -> np.ndarray:
        """The largest share of the money that a threshold catches with at most so many false alerts an anomaly."""
        is_allowed = self.rows - self.anomalies <= false_alerts * self.anomalies * (1 + 1e-9)
        return ratio((self.money * is_allowed).max(0), self.money[-1])


def ranking_steps(ranking: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each row's step from the top. A value that an anomaly has is a step, as are all values between two such."""
    place = np.unique(-ranking, return_inverse=True)[1]
    has_anomaly = np.bincount(place, labels) > 0
    return (2 * has_anomaly.cumsum() - has_anomaly)[place]


@dataclass(frozen=True, eq=False)
class Places:
    """For each row, how many rows of its day rank above it, and how many are tied with it, itself included."""

    above: np.ndarray
    tied: np.ndarray

    @classmethod
    def of(cls, ranking: np.ndarray, weights: np.ndarray, days: np.ndarray | None = None) -> "Places":
        """The places under `ranking`. Without `days`, all rows are of one day."""
        days = np.zeros(len(ranking)) if days is None else days
        order = np.lexsort((-ranking, days))
        starts_day = np.append(True, np.diff(days[order]) != 0)
        starts_tie = starts_day | np.append(True, np.diff(ranking[order]) != 0)
        tie = np.empty(len(order), np.int64)
        tie[order] = starts_tie.cumsum() - 1
        sizes = np.bincount(tie, weights)
        before = sizes.cumsum() - sizes
        return cls((before - np.maximum.accumulate(before * starts_day[starts_tie]))[tie], sizes[tie])

    def take(self, rows: np.ndarray) -> "Places":
        return Places(self.above[rows], self.tied[rows])

    def checked(self, alerts: float) -> np.ndarray:
        """The share of each row that is among its day's first `alerts`. Tied rows share the last places."""
        return ((alerts - self.above) / self.tied).clip(0, 1)


def ratio(part: Any, whole: np.ndarray) -> np.ndarray:
    """`part / whole`, and NaN where `whole` is 0."""
    return part / np.where(whole == 0, np.nan, whole)


def macro_f1_under(draws: Draws, flagged: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """[versions]: the mean of the two classes' F1. A class that is neither present nor predicted is left out."""
    wrong = draws.total(flagged != labels)
    right = np.stack([draws.total((flagged == label) & (labels == label)) for label in (0, 1)])
    return np.nanmean(ratio(2 * right, 2 * right + wrong), axis=0)


def detection_metrics(
    scores: Tensor, labels: Tensor, threshold: float, weights: Tensor | None = None
) -> dict[str, float]:
    """Metrics of `scores` in [0, 1] against 0/1 `labels`. A score at or above `threshold` is flagged.

    Example:
        >>> detection_metrics(torch.tensor([0.1, 0.4, 0.9]), torch.tensor([0, 0, 1]), 0.5)["auroc"]
        1.0
    """
    scores = scores.double()
    return {
        "auroc": auroc(scores, labels, weights),
        "average_precision": average_precision(scores, labels, weights),
        "macro_f1": macro_f1(scores >= threshold, labels, weights),
        "recall_at_k": recall_at_k(scores, labels, weights),
        "macro_f1_at_half": macro_f1(scores >= 0.5, labels, weights),
        "anomalies": float(weighted(labels, weights).sum()),
    }


def auroc(scores: Tensor, labels: Tensor, weights: Tensor | None = None) -> float:
    """The chance that an anomaly scores higher than a normal node."""
    if weights is None:
        return float(classification.binary_auroc(scores.double(), labels))
    return _curve(scores, labels, weights).auroc().item()


def average_precision(scores: Tensor, labels: Tensor, weights: Tensor | None = None) -> float:
    """The precision at each anomaly's rank, on average."""
    if weights is None:
        return float(classification.binary_average_precision(scores.double(), labels))
    return _curve(scores, labels, weights).average_precision().item()


def macro_f1(flagged: Tensor, labels: Tensor, weights: Tensor | None = None) -> float:
    """The mean of the two classes' F1."""
    return macro_f1_under(_once(labels, weights), flagged.numpy(force=True), labels.numpy(force=True)).item()


def recall_at_k(scores: Tensor, labels: Tensor, weights: Tensor | None = None) -> float:
    """Recall among the k highest scores, for k anomalies in all."""
    curve = _curve(scores, labels, weights)
    return curve.caught(curve.anomalies, curve.anomalies[-1]).item()


def _curve(scores: Tensor, labels: Tensor, weights: Tensor | None) -> Curve:
    classes = labels.numpy(force=True)
    return Curve.of(ranking_steps(scores.numpy(force=True), classes), classes, _once(labels, weights))


def _once(labels: Tensor, weights: Tensor | None) -> Draws:
    return Draws.once(np.ones(len(labels)) if weights is None else weights.numpy(force=True))


def weighted(values: Tensor, weights: Tensor | None) -> Tensor:
    """`values` [n] times any `weights` [n]."""
    return values if weights is None else values * weights


def calibration_error(scores: Tensor, labels: Tensor) -> float:
    """Expected calibration error: the gap between score and anomaly rate, over bins of equal width."""
    return float(classification.binary_calibration_error(scores.double(), labels, CALIBRATION_BINS))


def best_threshold(scores: Tensor, anomaly: Tensor, weights: Tensor | None = None) -> float:
    """The threshold with the highest macro-F1, midway between two distinct scores.

    `anomaly` holds 0/1 labels, or each node's probability of being an anomaly, for expected counts.
    """
    values, group = scores.double().unique(return_inverse=True)
    if len(values) == 1:
        return 0.5
    anomalies = torch.bincount(group, weighted(anomaly.double(), weights)).cumsum(0)
    rows = torch.bincount(group, weights).cumsum(0)
    total, missed = anomalies[-1], anomalies[:-1]
    count, passed = rows[-1], rows[:-1]
    anomaly_f1 = 2 * (total - missed) / (total + count - passed)
    normal_f1 = 2 * (passed - missed) / (count - total + passed)
    best = (anomaly_f1 + normal_f1).argmax()
    return float(values[best] + values[best + 1]) / 2
