"""How likely each label is to be wrong."""

import torch
from torch import Tensor

from nrgl_lightning.data.graph import ANOMALY
from nrgl_lightning.data.splits import Split
from nrgl_lightning.labels.curve import PURE
from nrgl_lightning.labels.decision import Decision
from nrgl_lightning.labels.estimates import LEAST_KEPT, NoiseEstimate
from nrgl_lightning.labels.noise import NoiseModel

HEADROOM = 0.01  # Bounds near or above 1 are squeezed into about this much room below 1, so that they keep their order.


def suspicion(logits: Tensor, labels: Split, decision: Decision, noise_model: type[NoiseModel]) -> Tensor:
    """The probability that each of `labels` is wrong, by Bayes' rule from plain out-of-fold `logits` [n].

    For a kind of error that is not corrected for, it is an upper bound of that probability. A label that a row like
    this one gets with probability g, and that is given in error at a rate of up to r, is wrong with a probability of
    at most r / (1 − r) × (1 − g) / g.
    """
    rates = noise_model(*decision.noise.guesses).rates(labels)
    log_odds = decision.calibration.log_odds(logits)
    most = noise_model(*_limits(decision.noise)).rates(labels)
    rate = torch.where(labels.labels == ANOMALY, most.normal_as_anomaly, most.anomaly_as_normal)
    surprise = (-rates.log_likelihood(log_odds, labels.labels)).expm1().clamp(min=0)
    bound = rate / (1 - rate).clamp(min=LEAST_KEPT) * surprise
    bound = torch.minimum(bound, bound / (bound + HEADROOM))
    wrong = torch.where(is_corrected_for(labels.labels, decision.noise), rates.wrong(log_odds, labels.labels), bound)
    return torch.where(labels.corrected, (labels.targets - labels.labels).abs(), wrong * ~labels.verified)


def is_corrected_for(given: Tensor, noise: NoiseEstimate) -> Tensor:
    """Bool [n]: whether the error that each `given` label would be is one that the model corrects for."""
    false_alarm, missed = noise.guesses
    return torch.where(given == ANOMALY, false_alarm > 0, missed > 0)


def _limits(noise: NoiseEstimate) -> tuple[float, float]:
    """The rates at which errors are bounded.

    The limit of the missed rate is the looser one, since it also covers the rows that are hard to call. Where many
    normal-looking rows have anomaly labels, their limit is loosened to match. Else they would rank behind those rows.
    """
    false_alarm = noise.normal_as_anomaly.high
    missed = noise.anomaly_as_normal.high
    return max(false_alarm, min(false_alarm * false_alarm / PURE, missed)), missed
