"""Judging an epoch by predictions for labels that it did not learn from."""

from dataclasses import dataclass, field, replace
from typing import Any

import torch
from torch import Tensor

from nrgl_lightning.labels.calibration import Calibration, calibrate
from nrgl_lightning.labels.estimates import NoiseEstimate, estimate_noise
from nrgl_lightning.labels.noise import FlipRates, anchor_rates
from nrgl_lightning.metrics import auroc, best_threshold

SLACK = 3.0  # of log-likelihood. Members are judged one by one, and their mean peaks later than they do


@dataclass(frozen=True)
class Selection:
    """An epoch, how good it was, and what was estimated with its weights."""

    epoch: int = -1
    peak_epoch: int = -1  # the epoch with the highest merit so far,
    merit: float = -torch.inf  # and that merit
    slack: float = 0.0  # by how much a later epoch may fall short of it, and still be preferred
    threshold: float = 0.5
    noise: NoiseEstimate = field(default_factory=NoiseEstimate)
    calibration: Calibration = field(default_factory=Calibration)

    def successor(self, later: "Selection") -> "Selection | None":
        """What to keep instead of this, if the `later` epoch is better, or as good within the slack."""
        if later.merit > self.merit:
            return later
        if later.merit > self.merit - self.slack:
            return replace(later, peak_epoch=self.peak_epoch, merit=self.merit)
        return None

    @classmethod
    def from_dict(cls, plain: dict[str, Any]) -> "Selection":
        """The inverse of `dataclasses.asdict`."""
        calibration = Calibration(**{**plain["calibration"], "rates": FlipRates(**plain["calibration"]["rates"])})
        return cls(**{**plain, "calibration": calibration, "noise": NoiseEstimate.from_dict(plain["noise"])})


@dataclass(frozen=True)
class Judged:
    """Given labels, and a model's logits for their nodes."""

    logits: Tensor
    labels: Tensor
    verified: Tensor

    def __getitem__(self, rows: slice) -> "Judged":
        return Judged(self.logits[rows], self.labels[rows], self.verified[rows])

    def unverified(self) -> tuple[Tensor, Tensor]:
        return self.logits[~self.verified], self.labels[~self.verified]


def select_through_noise(epoch: int, held_out: Judged, false_alarms: bool | None = None) -> Selection:
    """Merit is the labels' log-likelihood, allowing for noise. The threshold has the best macro-F1 that the
    calibrated scores expect against the true labels, so it needs no clean ones."""
    rates, raw = anchor_rates(*held_out.unverified()), held_out.logits.double().sigmoid()
    exact, noisy = (model.likelihood(raw, held_out.labels) for model in (FlipRates(), rates))
    merit = float(torch.where(held_out.verified, exact, noisy).log().sum())
    noise, calibration = _calibrated(held_out, false_alarms)
    anomaly = calibration.anomaly(held_out.logits)
    return Selection(epoch, epoch, merit, SLACK, best_threshold(anomaly, anomaly), noise, calibration)


def select_on_given_labels(
    epoch: int, validation: Judged, labelled: Judged, false_alarms: bool | None = None
) -> Selection:
    """Merit is validation AUROC, and the threshold has the best validation macro-F1. `labelled` gives estimates."""
    raw = validation.logits.double().sigmoid()
    merit, threshold = auroc(raw, validation.labels), best_threshold(raw, validation.labels)
    return Selection(epoch, epoch, merit, 0.0, threshold, *_calibrated(labelled, false_alarms))


def _calibrated(judged: Judged, false_alarms: bool | None) -> tuple[NoiseEstimate, Calibration]:
    noise = estimate_noise(judged.logits.numpy(), judged.labels.numpy(), judged.verified.numpy(), false_alarms)
    rates = FlipRates(noise.normal_as_anomaly.value, noise.anomaly_as_normal.value)
    return noise, calibrate(judged.logits, judged.labels, judged.verified, rates)
