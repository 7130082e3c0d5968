"""The model of label noise: each class gets the other's label at a rate of its own."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

MAX_RATE = 0.45
SURELY_NORMAL, SURELY_ANOMALOUS = 0.3, 0.03  # shares of the nodes, from either end of the ranking
TINY = 1e-6


@dataclass(frozen=True)
class FlipRates:
    """How often a true class is given the other label."""

    normal_as_anomaly: float = 0.0
    anomaly_as_normal: float = 0.0

    def per_node(self, certain: Tensor) -> Tensor:
        """Both rates, along a new last dimension. They are 0 where the label is `certain`."""
        return ~certain[..., None] * torch.tensor([self.normal_as_anomaly, self.anomaly_as_normal])

    def likelihood(self, anomaly: Tensor, labels: Tensor) -> Tensor:
        """The probability of the given `labels`, for nodes that are anomalies with probability `anomaly`."""
        observed = self.normal_as_anomaly + (1 - self.normal_as_anomaly - self.anomaly_as_normal) * anomaly
        return torch.where(labels == 1, observed, 1 - observed).clamp(min=TINY)

    def wrong(self, anomaly: Tensor, labels: Tensor) -> Tensor:
        """The probability that each given label is wrong, by Bayes' rule."""
        flipped = torch.where(labels == 1, (1 - anomaly) * self.normal_as_anomaly, anomaly * self.anomaly_as_normal)
        return flipped / self.likelihood(anomaly, labels)


def anchor_rates(logits: Tensor, labels: Tensor) -> FlipRates:
    """The share of contrary labels among the nodes whose class the held-out `logits` are surest of."""
    if not len(labels):
        return FlipRates()
    rates = []
    for ranking, contrary, share in ((logits, labels, SURELY_NORMAL), (-logits, 1 - labels, SURELY_ANOMALOUS)):
        anchors = contrary[ranking <= ranking.kthvalue(math.ceil(share * len(labels))).values]
        rates.append(min(float(anchors.sum()) / (len(anchors) + 2), MAX_RATE))
    return FlipRates(*rates)
