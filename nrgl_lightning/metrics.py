"""Detection metrics, computed once over all nodes in float64.

Where a function takes `weights` [n], each row counts as that many rows. Without, each counts once.
"""

import math

import numpy as np
import torch
from torch import Tensor
from torchmetrics.functional import classification

from nrgl_lightning.data.splits import Split

CALIBRATION_BINS = 10
COUNT_DIGITS = 9  # decimals of a sum of weights. Later ones are rounding errors
METRIC_NAMES = (
    *("auroc", "average_precision", "macro_f1", "recall_at_k", "macro_f1_at_half", "anomalies"),
    *("label_maturity", "money_recall", "alerts_per_day", "daily_precision"),
)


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


def split_metrics(scores: Tensor, part: Split, threshold: float) -> dict[str, float]:
    """The `detection_metrics` of a part, and those that need its times, amounts or reports where it has them."""
    weights = part.weights
    metrics = detection_metrics(scores, part.labels, threshold, weights)
    if part.maturity is not None:
        metrics["label_maturity"] = part.mean(part.maturity)
    if (amounts := part.amounts) is not None:
        money = weighted(amounts * part.labels, weights)
        metrics["money_recall"] = float(money[scores >= threshold].sum() / money.sum())
    log = part.graph.log
    if log is not None and log.clock.day:
        days = torch.from_numpy(log.ticks[part.nodes.numpy()] // log.clock.day)
        lightest = 1 if weights is None else float(weights.min())  # the budget is a whole number of such rows
        budget = lightest * math.ceil(round(metrics["anomalies"] / lightest / len(days.unique()), COUNT_DIGITS))
        metrics["alerts_per_day"] = budget
        metrics["daily_precision"] = daily_precision(scores, part.labels, days, budget, weights)
    return metrics


def auroc(scores: Tensor, labels: Tensor, weights: Tensor | None = None) -> float:
    """The chance that an anomaly scores higher than a normal node."""
    if weights is None:
        return float(classification.binary_auroc(scores.double(), labels))
    rows, anomalies = running_totals(scores, labels, weights)
    normals = rows - anomalies
    return float(torch.trapezoid(anomalies / anomalies[-1], normals / normals[-1]))


def average_precision(scores: Tensor, labels: Tensor, weights: Tensor | None = None) -> float:
    """The precision at each anomaly's rank, on average."""
    if weights is None:
        return float(classification.binary_average_precision(scores.double(), labels))
    rows, anomalies = running_totals(scores, labels, weights)
    return float(anomalies.diff() @ (anomalies[1:] / rows[1:]) / anomalies[-1])


def macro_f1(flagged: Tensor, labels: Tensor, weights: Tensor | None = None) -> float:
    """The mean of the two classes' F1."""
    if weights is None:
        return float(classification.multiclass_f1_score(flagged.long(), labels, num_classes=2, average="macro"))
    counts = torch.bincount(2 * labels + flagged, weights, minlength=4).view(2, 2)
    return float((2 * counts.diag() / (counts.sum(0) + counts.sum(1))).nanmean())


def recall_at_k(scores: Tensor, labels: Tensor, weights: Tensor | None = None) -> float:
    """Recall among the k highest scores, for k anomalies in all."""
    k = float(weighted(labels, weights).sum())
    return total_in_top(scores, labels, k, weights) / k


def daily_precision(
    scores: Tensor, labels: Tensor, days: Tensor, budget: float, weights: Tensor | None = None
) -> float:
    """The share of anomalies among the `budget` highest scores of each day."""
    order = days.argsort(stable=True)
    caught = checked = 0.0
    for rows in order.split(days[order].unique_consecutive(return_counts=True)[1].tolist()):
        of_day = None if weights is None else weights[rows]
        caught += total_in_top(scores[rows], labels[rows], budget, of_day)
        checked += min(budget, len(rows) if of_day is None else float(of_day.sum()))
    return caught / checked


def total_in_top(scores: Tensor, values: Tensor, k: float, weights: Tensor | None = None) -> float:
    """The sum of `values` over the `k` highest scores. Scores tied at the cut share its places."""
    if weights is not None:
        rows, totals = running_totals(scores, values, weights)
        return float(np.interp(k, rows.numpy(), totals.numpy()))
    k = min(int(k), len(scores))
    cut = scores.kthvalue(len(scores) - k + 1).values
    above = scores > cut
    return float(values[above].sum() + (k - above.sum()) * values[scores == cut].double().mean())


def running_totals(scores: Tensor, values: Tensor, weights: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """The number of rows and the sum of `values`, from the top down to each distinct score. Both start with 0."""
    place = (-scores).unique(return_inverse=True)[1] + 1
    rows = torch.bincount(place, weights).double()
    return rows.cumsum(0), torch.bincount(place, weighted(values.double(), weights)).cumsum(0)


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
