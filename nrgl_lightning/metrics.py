"""Detection metrics, computed once over all nodes in float64."""

import torch
from torch import Tensor
from torchmetrics.functional.classification import binary_auroc, binary_average_precision, multiclass_f1_score


def detection_metrics(scores: Tensor, labels: Tensor, threshold: float) -> dict[str, float]:
    """Metrics of `scores` in [0, 1] against 0/1 `labels`. A score at or above `threshold` is flagged."""
    scores = scores.double()
    return {
        "auroc": auroc(scores, labels),
        "average_precision": average_precision(scores, labels),
        "macro_f1": macro_f1(scores >= threshold, labels),
        "recall_at_k": recall_at_k(scores, labels),
        "macro_f1_at_half": macro_f1(scores >= 0.5, labels),
    }


def auroc(scores: Tensor, labels: Tensor) -> float:
    return float(binary_auroc(scores.double(), labels))


def average_precision(scores: Tensor, labels: Tensor) -> float:
    return float(binary_average_precision(scores.double(), labels))


def macro_f1(flagged: Tensor, labels: Tensor) -> float:
    """The mean of the two classes' F1."""
    return float(multiclass_f1_score(flagged.long(), labels, num_classes=2, average="macro"))


def recall_at_k(scores: Tensor, labels: Tensor) -> float:
    """Recall among the k highest scores, for k anomalies in all. Scores tied at the cut share its places."""
    k = int(labels.sum())
    cut = scores.kthvalue(len(scores) - k + 1).values
    above = scores > cut
    return float(labels[above].sum() + (k - above.sum()) * labels[scores == cut].double().mean()) / k


def calibration_error(scores: Tensor, labels: Tensor, bins: int = 10) -> float:
    """Expected calibration error: the gap between score and anomaly rate, over bins of equal width."""
    bin_of = (scores * bins).long().clamp(max=bins - 1)
    return float(torch.bincount(bin_of, scores.double() - labels).abs().sum()) / len(scores)


def best_threshold(scores: Tensor, anomaly: Tensor) -> float:
    """The threshold with the highest macro-F1, midway between two distinct scores.

    `anomaly` holds 0/1 labels, or each node's probability of being an anomaly, for expected counts.
    """
    values, group, size = scores.double().unique(return_inverse=True, return_counts=True)
    if len(values) == 1:
        return 0.5
    anomalies = torch.bincount(group, anomaly.double()).cumsum(0)
    passed, total, missed = size.cumsum(0)[:-1], anomalies[-1], anomalies[:-1]
    anomaly_f1 = 2 * (total - missed) / (total + len(scores) - passed)
    normal_f1 = 2 * (passed - missed) / (len(scores) - total + passed)
    best = (anomaly_f1 + normal_f1).argmax()
    return float(values[best] + values[best + 1]) / 2
