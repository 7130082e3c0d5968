"""How many labels are wrong, and whether the scores are corrected for that.

One label a row cannot tell a false alarm from an anomaly that the columns do not show. Nor can it tell a missed
anomaly from a normal row that looks risky. So a rate's guess is 0 unless something else says that its error exists.
"""

from collections.abc import Mapping
from dataclasses import astuple, dataclass, field
from typing import Any

import numpy as np

from nrgl_lightning.data.text import percent
from nrgl_lightning.labels.curve import Ranking

SHARES = ("normal_as_anomaly", "anomaly_as_normal", "prevalence")
LEAST_KEPT = 1e-4  # A floor for 1 − both rates, which is divided by and has its logarithm taken.

# Why scores are corrected. Each completes a sentence that the user reads.
REVIEWED = "a review queue was answered"
STATED = "you said which errors exist"
INJECTED = "wrong labels were injected on purpose"
FLIPPED = "both ends of the ranking are clearly and equally impure, as under random flips"


@dataclass(frozen=True)
class Estimate:
    """A best guess and a range, by default a 90% range of a share."""

    value: float = 0.0
    low: float = 0.0
    high: float = 1.0

    @classmethod
    def around(cls, value: float, low: float, high: float) -> "Estimate":
        """The estimate with a range that lies within 0 to 1, and holds `value`."""
        return cls(float(value), float(np.clip(low, 0, value)), float(np.clip(high, value, 1)))

    def guessing(self, value: float) -> "Estimate":
        """This range with `value` as its guess, moved into the range if it lies outside."""
        return Estimate(float(np.clip(value, self.low, self.high)), self.low, self.high)

    @property
    def span(self) -> str:
        """The range, in words."""
        return f"{percent(self.low)} to {percent(self.high)}"


def flattened(estimates: Mapping[str, Estimate], prefix: str) -> dict[str, float]:
    """Each estimate under `<prefix>/<name>`, and its range under the same with `_low` and `_high`."""
    return {
        f"{prefix}/{name}{end}": value
        for name, estimate in estimates.items()
        for end, value in zip(("", "_low", "_high"), astuple(estimate), strict=True)
    }


@dataclass(frozen=True)
class NoiseEstimate:
    """The flip rates of the unverified labels, and the true share of anomalies among all labelled rows.

    A rate whose guess is 0 is not corrected for. Without reviews, right labels explain any ranking as well as wrong
    ones do. So each rate's range then runs from 0 to the most that the labels allow.
    """

    normal_as_anomaly: Estimate = field(default_factory=Estimate)
    anomaly_as_normal: Estimate = field(default_factory=Estimate)
    prevalence: Estimate = field(default_factory=Estimate)
    basis: str | None = None  # why the guesses may be above 0, or None if the labels are taken as they are

    @classmethod
    def from_dict(cls, plain: dict[str, Any]) -> "NoiseEstimate":
        """The inverse of `dataclasses.asdict`."""
        return cls(basis=plain["basis"], **{name: Estimate(**plain[name]) for name in SHARES})

    @property
    def guesses(self) -> tuple[float, float]:
        """The two flip rates that scores are corrected for."""
        return self.normal_as_anomaly.value, self.anomaly_as_normal.value


@dataclass(frozen=True)
class KnownErrors:
    """Which kinds of wrong label are known to exist, or known not to. None is unknown.

    Args:
        false_alarms: Normal rows with the anomaly label.
        missed: Anomalies with the normal label.
        equal: Whether both are known to have the same rate.
        basis: How it is known that any exist.
    """

    false_alarms: bool | None = None
    missed: bool | None = None
    equal: bool = False
    basis: str = STATED


def estimate_noise(rows: Ranking, verified: np.ndarray, known: KnownErrors) -> NoiseEstimate:
    """Estimate the noise in the labels of `rows` [n] from their ranking, and from what is `known` of it."""
    if verified.all():
        rate = rows.mean(rows.labels)
        return NoiseEstimate(Estimate(0, 0, 0), Estimate(0, 0, 0), Estimate(rate, rate, rate))
    ranking = rows.take(~verified)
    ends = ranking.ends()
    exists = (known.false_alarms, known.missed)
    limits = ranking.limits() * [said is not False for said in exists]
    are_flips = ends.like_flips and False not in exists and (known.equal or None in exists)

    guesses = np.minimum(ends.rates, limits) * [said is True for said in exists]
    if known.equal or are_flips:
        guesses[:] = min(ends.common, *limits)
    false_alarm, missed = (Estimate.around(guess, 0, limit) for guess, limit in zip(guesses, limits, strict=True))

    def prevalence(false_alarm: float, missed: float) -> float:
        """Solve label rate = false alarm × (1 − prevalence) + (1 − missed) × prevalence, and add the verified rows."""
        unverified = (ranking.mean(ranking.labels) - false_alarm) / max(1 - false_alarm - missed, LEAST_KEPT)
        return rows.mean(np.where(verified, rows.labels, np.clip(unverified, 0, 1)))

    share = Estimate.around(
        prevalence(*guesses), prevalence(false_alarm.high, missed.low), prevalence(false_alarm.low, missed.high)
    )
    basis = known.basis if True in exists else FLIPPED if are_flips else None
    return NoiseEstimate(false_alarm, missed, share, basis)
