"""The model of label noise: each class gets the other's label at a rate of its own."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

TINY = 1e-6  # the least likelihood of a label, so that its logarithm is finite

# The rates that training uses. A loss that expected more flips than this would let the scores saturate.
MAX_TRAINING_RATE = 0.45
SURELY_NORMAL = 0.3  # the share of the nodes, from the bottom of the ranking
SURELY_ANOMALOUS = (0.03, 0.01, 0.003, 0.001, 0.0003)  # shares from the top: the rarer the anomalies, the smaller
PURER_BY = 0.1  # how much purer a smaller share must be, beyond chance, to make up for its fewer labels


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
    """The share of contrary labels among the nodes whose class the held-out `logits` are surest of.

    These rates steer training. They count every label that the model cannot explain, so they are no estimate of
    how many labels are wrong: `estimate_noise` gives that.
    """
    if not len(labels):
        return FlipRates()
    false_alarm = _contrary_share(_lowest(logits, labels, SURELY_NORMAL))
    missed = 1.0
    for index, share in enumerate(SURELY_ANOMALOUS):
        contrary = _lowest(-logits, 1 - labels, share)
        chance = 1 / math.sqrt(len(contrary))  # two standard errors, at most
        if index == 0 or _contrary_share(contrary) + chance + PURER_BY < missed:
            missed = _contrary_share(contrary)
    return FlipRates(min(false_alarm, MAX_TRAINING_RATE), min(missed, MAX_TRAINING_RATE))


def _lowest(ranking: Tensor, values: Tensor, share: float) -> Tensor:
    """The `values` of the `share` of the nodes that are lowest in `ranking`, with any ties."""
    cut = ranking.kthvalue(math.ceil(share * len(ranking))).values
    return values[ranking <= cut]


def _contrary_share(contrary: Tensor) -> float:
    """The share of ones, shrunk a little towards 0."""
    return float(contrary.sum()) / (len(contrary) + 2)
