"""Detection metrics, computed once over all nodes in float64."""

import math

import numpy as np
import torch
from torch import Tensor
from torchmetrics.functional import classification

from nrgl_lightning.data.splits import Split

CALIBRATION_BINS = 10
METRIC_NAMES = (
    *("auroc", "average_precision", "macro_f1", "recall_at_k", "macro_f1_at_half", "anomalies"),
    *("label_maturity", "money_recall", "alerts_per_day", "daily_precision"),
)


def detection_metrics(scores: Tensor, labels: Tensor, threshold: float) -> dict[str, float]:
    """Metrics of `scores` in [0, 1] against 0/1 `labels`. A score at or above `threshold` is flagged.

    Example:
        >>> detection_metrics(torch.tensor([0.1, 0.4, 0.9]), torch.tensor([0, 0, 1]), 0.5)["auroc"]
        1.0
    """
    scores = scores.double()
    return {
        "auroc": auroc(scores, labels),
        "average_precision": average_precision(scores, labels),
        "macro_f1": macro_f1(scores >= threshold, labels),
        "recall_at_k": recall_at_k(scores, labels),
        "macro_f1_at_half": macro_f1(scores >= 0.5, labels),
        "anomalies": float(labels.sum()),
    }


def split_metrics(scores: Tensor, part: Split, threshold: float) -> dict[str, float]:
    """The `detection_metrics` of a part, and those that need its times, amounts or reports where it has them."""
    metrics = detection_metrics(scores, part.labels, threshold)
    log = part.graph.log
    if part.maturity is not None:
        metrics["label_maturity"] = float(part.maturity.mean())
    if log is None:
        return metrics
    nodes = part.nodes.numpy()
    if log.amount is not None:
        money = fraud_money(log.amount[nodes], part.labels)
        metrics["money_recall"] = float(money[scores >= threshold].sum() / money.sum())
    if log.clock.dates:
        days = torch.from_numpy(log.ticks[nodes] // log.clock.ticks_per_unit)
        metrics["alerts_per_day"] = math.ceil(int(part.labels.sum()) / len(days.unique()))
        metrics["daily_precision"] = daily_precision(scores, part.labels, days, int(metrics["alerts_per_day"]))
    return metrics


def auroc(scores: Tensor, labels: Tensor) -> float:
    """The chance that an anomaly scores higher than a normal node."""
    return float(classification.binary_auroc(scores.double(), labels))


def average_precision(scores: Tensor, labels: Tensor) -> float:
    """The precision at each anomaly's rank, on average."""
    return float(classification.binary_average_precision(scores.double(), labels))


def macro_f1(flagged: Tensor, labels: Tensor) -> float:
    """The mean of the two classes' F1."""
    return float(classification.multiclass_f1_score(flagged.long(), labels, num_classes=2, average="macro"))


def recall_at_k(scores: Tensor, labels: Tensor) -> float:
    """Recall among the k highest scores, for k anomalies in all."""
    k = int(labels.sum())
    return total_in_top(scores, labels, k) / k


def daily_precision(scores: Tensor, labels: Tensor, days: Tensor, budget: int) -> float:
    """The share of anomalies among the `budget` highest scores of each day."""
    order = days.argsort(stable=True)
    by_day = order.split(days[order].unique_consecutive(return_counts=True)[1].tolist())
    caught = sum(total_in_top(scores[rows], labels[rows], budget) for rows in by_day)
    return caught / sum(min(budget, len(rows)) for rows in by_day)


def total_in_top(scores: Tensor, values: Tensor, k: int) -> float:
    """The sum of `values` over the `k` highest scores. Scores tied at the cut share its places."""
    k = min(k, len(scores))
    cut = scores.kthvalue(len(scores) - k + 1).values
    above = scores > cut
    return float(values[above].sum() + (k - above.sum()) * values[scores == cut].double().mean())


def fraud_money(amounts: np.ndarray, labels: Tensor) -> Tensor:
    """Each row's amount if it is fraud, else 0. A refund counts by its size, and an empty cell not at all."""
    return torch.from_numpy(amounts).abs().nan_to_num() * labels


def calibration_error(scores: Tensor, labels: Tensor) -> float:
    """Expected calibration error: the gap between score and anomaly rate, over bins of equal width."""
    return float(classification.binary_calibration_error(scores.double(), labels, CALIBRATION_BINS))


def best_threshold(scores: Tensor, anomaly: Tensor) -> float:
    """The threshold with the highest macro-F1, midway between two distinct scores.

    `anomaly` holds 0/1 labels, or each node's probability of being an anomaly, for expected counts.
    """
    values, group, size = scores.double().unique(return_inverse=True, return_counts=True)
    if len(values) == 1:
        return 0.5
    anomalies = torch.bincount(group, anomaly.double()).cumsum(0)
    total = anomalies[-1]
    missed = anomalies[:-1]
    passed = size.cumsum(0)[:-1]
    anomaly_f1 = 2 * (total - missed) / (total + len(scores) - passed)
    normal_f1 = 2 * (passed - missed) / (len(scores) - total + passed)
    best = (anomaly_f1 + normal_f1).argmax()
    return float(values[best] + values[best + 1]) / 2
