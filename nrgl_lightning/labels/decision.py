"""What turns the members' logits into scores and alerts."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from torch import Tensor

from nrgl_lightning.labels.estimates import SHARES, Estimate, NoiseEstimate, flattened


@dataclass(frozen=True)
class Calibration:
    """score = floor + (1 − floor) × (1 − shortfall) × σ(slope × logit + intercept).

    The floor is the score of the rows that look normal. The shortfall keeps that of the riskiest rows below 1.
    """

    slope: float = 1.0
    intercept: float = 0.0
    floor: float = 0.0
    shortfall: float = 0.0

    def log_odds(self, logits: Tensor) -> Tensor:
        """The log-odds of each score."""
        visible = self.slope * logits.double() + self.intercept
        anomaly = math.log1p(-(1 - self.floor) * self.shortfall) + visible
        if self.floor:
            anomaly = anomaly.logaddexp(visible.new_tensor(math.log(self.floor))) - math.log1p(-self.floor)
        if self.shortfall:
            return anomaly - visible.new_zeros(()).logaddexp(math.log(self.shortfall) + visible)
        return anomaly


@dataclass(frozen=True)
class Decision:
    """What was fitted to the out-of-fold logits of one epoch.

    Args:
        epoch: That epoch, from 0.
        weights: Each member's share of the blended logit.
        calibration: From the blended logit to a score.
        calibrates: Whether scores are calibrated. If not, the calibration serves only the audit.
        threshold: The score from which a node is flagged.
        noise: How many labels are wrong.
        alerts: The true `precision` and `recall` at the threshold, where reviews tell.
    """

    epoch: int
    weights: dict[str, float]
    calibration: Calibration = field(default_factory=Calibration)
    calibrates: bool = True
    threshold: float = 0.5
    noise: NoiseEstimate = field(default_factory=NoiseEstimate)
    alerts: dict[str, Estimate] = field(default_factory=dict)

    @classmethod
    def from_dict(cls, plain: dict[str, Any]) -> "Decision":
        """The inverse of `dataclasses.asdict`."""
        parts = {"calibration": Calibration(**plain["calibration"]), "noise": NoiseEstimate.from_dict(plain["noise"])}
        alerts = {name: Estimate(**estimate) for name, estimate in plain["alerts"].items()}
        return cls(**{**plain, **parts, "alerts": alerts})

    @property
    def used_weights(self) -> dict[str, float]:
        """The weights of the members that have any."""
        return {name: weight for name, weight in self.weights.items() if weight}

    @property
    def corrected_for_noise(self) -> bool:
        """Whether a score is the probability of the true class. If not, it is that of the label."""
        return self.calibrates and self.noise.basis is not None

    def estimates(self) -> dict[str, Estimate]:
        """The flip rates, the prevalence, and any true precision and recall."""
        return {**{name: getattr(self.noise, name) for name in SHARES}, **self.alerts}

    def figures(self) -> dict[str, float]:
        """Each estimate under `estimated/<name>`, and its range under the same with `_low` and `_high`."""
        return flattened(self.estimates(), "estimated")

    @property
    def slope(self) -> float:
        """By how much the log-odds of a score rise with the blended logit."""
        return self.calibration.slope if self.calibrates else 1.0

    def probability(self, logits: Tensor) -> Tensor:
        """Float64 scores from blended logits."""
        return (self.calibration.log_odds(logits) if self.calibrates else logits.double()).sigmoid()


def blend(by_member: Mapping[str, Tensor], weights: Mapping[str, float]) -> Tensor:
    """The weighted sum of the members' logits, or of their contributions."""
    first, *others = (weights[name] * values.double() for name, values in by_member.items())
    return sum(others, first)
