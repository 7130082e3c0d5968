"""The model of label noise, and the one likelihood that the loss, calibration, division and audit share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from nrgl_lightning.data.splits import Split
from nrgl_lightning.labels.curve import Ranking
from nrgl_lightning.labels.estimates import LEAST_KEPT

# The rates that training uses. A loss that expected more flips than this would let the scores saturate.
MAX_TRAINING_RATE = 0.45
MATURE = 0.9  # A row counts towards the flip rates if its report would have come by now with this chance.
LEAST_LIKELIHOOD = 1e-6  # so that no single label can decide a fit


@dataclass(frozen=True)
class FlipRates:
    """How often each true class is given the other label. The tensors hold a rate per row.

    A row that is an anomaly with probability p = σ(logit) gets the label 1 with probability
    normal_as_anomaly × (1 − p) + (1 − anomaly_as_normal) × p.

    Example:
        >>> rates = FlipRates(torch.tensor([0.1]), torch.tensor([0.3]))
        >>> rates.log_likelihood(torch.tensor([0.0]), torch.tensor([1.0])).exp()
        tensor([0.4000])
    """

    normal_as_anomaly: Tensor
    anomaly_as_normal: Tensor

    def __getitem__(self, index: object) -> "FlipRates":
        return FlipRates(self.normal_as_anomaly[index], self.anomaly_as_normal[index])  # type: ignore[index]

    def to(self, *target: object) -> "FlipRates":
        """The rates on another device, or in another precision."""
        return FlipRates(self.normal_as_anomaly.to(*target), self.anomaly_as_normal.to(*target))  # type: ignore[call-overload]

    def unless(self, certain: Tensor) -> "FlipRates":
        """The rates, with 0 where a label is `certain`."""
        return FlipRates(self.normal_as_anomaly * ~certain, self.anomaly_as_normal * ~certain)

    def log_likelihood(self, logits: Tensor, targets: Tensor) -> Tensor:
        """The log-probability of each given label. A target between 0 and 1 is a mix of both labels."""
        kept = self._kept.log()
        anomaly = torch.logaddexp(self.normal_as_anomaly.log(), kept + logsigmoid(logits))
        normal = torch.logaddexp(self.anomaly_as_normal.log(), kept + logsigmoid(-logits))
        return targets * anomaly + (1 - targets) * normal

    def wrong(self, logits: Tensor, labels: Tensor) -> Tensor:
        """The probability that each given 0/1 label is wrong, by Bayes' rule."""
        false_alarm = self.normal_as_anomaly.log() + logsigmoid(-logits)
        missed = self.anomaly_as_normal.log() + logsigmoid(logits)
        return (torch.where(labels == 1, false_alarm, missed) - self.log_likelihood(logits, labels)).exp().clamp(max=1)

    def posterior(self, logits: Tensor, targets: Tensor) -> Tensor:
        """The probability of being an anomaly, given each target. A target between 0 and 1 must have no noise."""
        return self.updater(targets)(logits)

    def updater(self, targets: Tensor) -> Callable[[Tensor], Tensor]:
        """`posterior` as a function of the logits, for many calls. A label adds its log-likelihood ratio to them."""
        given = targets > 0.5
        kept = self._kept
        if_anomaly = torch.where(given, self.normal_as_anomaly + kept, self.anomaly_as_normal)
        if_normal = torch.where(given, self.normal_as_anomaly, self.anomaly_as_normal + kept)
        log_ratio = if_anomaly.log() - if_normal.log()
        softness = targets - given.to(targets.dtype)
        return lambda logits: (logits + log_ratio).sigmoid() + softness

    @property
    def _kept(self) -> Tensor:
        return (1 - self.normal_as_anomaly - self.anomaly_as_normal).clamp(min=LEAST_KEPT)


@dataclass(frozen=True)
class NoiseModel:
    """Gives each row's two flip rates, from one rate per class.

    For another model of noise, override `rates`, and set `noise_model` in a subclass of `NRGL`. The class is made
    anew from the two rates wherever they change, so it can hold no other fitted state.
    """

    normal_as_anomaly: float = 0.0
    anomaly_as_normal: float = 0.0

    @classmethod
    def fit(cls, logits: Tensor, labels: Split) -> Self:
        """The rates to train with: the impurity of each end of the ranking by the out-of-fold `logits` [n].

        That is about the most that the labels allow. A loss that expects too many wrong labels loses little, so these
        rates apply whether or not scores are corrected.
        """
        telling = is_mature(labels) & ~labels.verified
        if not telling.any():
            return cls()
        shares = ranking_of(logits, labels).take(telling.numpy()).impurities()
        return cls(*shares.clip(0, MAX_TRAINING_RATE).tolist())

    @property
    def class_rates(self) -> tuple[float, float]:
        """The two arguments."""
        return self.normal_as_anomaly, self.anomaly_as_normal

    def rates(self, labels: Split) -> FlipRates:
        """The float64 rates [n] of `labels.targets`.

        A report that has not come yet is one more way to miss an anomaly. A verified label has no noise, and
        neither has a target that reviews have corrected.
        """
        maturity = torch.ones(len(labels), dtype=torch.float64) if labels.maturity is None else labels.maturity
        rates = FlipRates(self.normal_as_anomaly * maturity, 1 - (1 - self.anomaly_as_normal) * maturity)
        return rates.unless(labels.verified | labels.corrected)


def ranking_of(logits: Tensor, labels: Split, groups: Tensor | None = None) -> Ranking:
    """`labels` with their weights, ranked by `logits` [n]. Any `groups` [N] are of the nodes of their graph."""
    columns = (labels.fit_weights, None if groups is None else groups[labels.nodes])
    return Ranking(logits.numpy(), labels.labels.numpy(), *(None if one is None else one.numpy() for one in columns))


def is_mature(labels: Split) -> Tensor:
    """Bool [n]: the rows whose reports have mostly come or, if they are fewer, the older half."""
    if labels.maturity is None:
        return torch.ones(len(labels), dtype=torch.bool)
    return labels.maturity >= labels.maturity.median().clamp(max=MATURE)
