"""How many labels are wrong: a best guess and a range, from held-out scores and one label a row.

One label a row cannot tell a false alarm from an anomaly that the columns do not show. Nor can it tell a missed
anomaly from a row that is hard to call. So the ranges cover both readings, and the best guess takes a label to be
right until there is evidence against it.
"""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.special import bdtr, expit

from nrgl_lightning.labels.curve import CurveFits, fit_curves

SHARES = ("normal_as_anomaly", "anomaly_as_normal", "prevalence")
MISSED_RATES = np.linspace(0, 0.95, 96)  # the rates that are tried
RESOLUTION = 0.01  # half the distance between two tops of the curves

# These are differences in log-likelihood.
RANGE_MARGIN = 2.0  # an exact model needs 1.35 for a 90% range; the rest allows for the curve being a model
EVIDENCE = 3.0  # what it takes to say that labels are wrong
FAIR_EVIDENCE = 1.5  # or where right labels would be unusual
SLIGHT_EVIDENCE = 0.5  # or implausible
CLOSE_FIT = 1.2  # how far random flips may trail the best fit, where unseen anomalies explain the labels too
IGNORED = 20.0  # curves this far behind the best cannot matter
CAUTION = 2.0  # per unit of the missed rate, so that of equally likely rates the smallest is the guess

# Where the classes overlap, even the highest scores include normal rows. These are the typical shares of them, at
# each separation of the classes in standard deviations.
IMPURITY = {1.9: 0.3, 2.3: 0.22, 2.8: 0.06, 3.4: 0.03, 5.5: 0.01}
SEPARATE = 3.4  # from this separation on, the classes count as apart
LEAST_STEP = 4  # if the top is also this many times the floor

# Under random flips the missed rate equals the floor, to within the first. Unseen anomalies typically raise the floor
# above it by the second, as a share of the floor.
ALIKE = 0.005
USUAL_UNSEEN = 0.08
OFTEN_UNSEEN = 0.72  # up to this share of the anomalies being unseen is nothing unusual
MOST_UNSEEN = 1.5  # under random flips, the range allows for this many unseen anomalies per visible one

HIGH_FLOOR = 0.05  # real data seldom hides anomalies among this share of its normal-looking rows
MOSTLY_UNSEEN = 0.7  # nor this share of its anomalies, when the others stand out
DISTINCT_GROUP = 10.0  # the log-likelihood over a flat curve from which some rows stand out
PINNED = 0.2  # and by how much the missed rate can then still exceed the floor
NEARLY_ALL_UNSEEN = 0.97  # from this share on, the group is too small to pin the rate, and need not
VERIFIED_LEVEL = 0.01  # the significance at which verified rows show false alarms
LEAST_DOUBT = 0.01  # the chance of false alarms that remains without any evidence for them
OPEN_DOUBT = 0.25  # and where random flips would explain the labels, though not better than anything else
UNKNOWN_WIDTH = 0.3  # a range this wide says too little to quote a figure


@dataclass(frozen=True)
class Estimate:
    """A share: the best guess, and a 90% range."""

    value: float = 0.0
    low: float = 0.0
    high: float = 1.0
    unknown_width: float = UNKNOWN_WIDTH

    @classmethod
    def around(cls, value: float, low: float, high: float) -> "Estimate":
        """The estimate with a range that lies within 0 to 1, and holds `value`."""
        return cls(float(value), float(np.clip(low, 0, value)), float(np.clip(high, value, 1)))

    @property
    def is_known(self) -> bool:
        """Whether the range is narrow enough for the best guess to mean something."""
        return self.high - self.low < self.unknown_width

    @property
    def span(self) -> str:
        """The range, in words."""
        return f"{self.low:.1%} to {self.high:.1%}"

    def __str__(self) -> str:
        return f"{self.value:.1%}" if self.is_known else "unknown"


@dataclass(frozen=True)
class NoiseEstimate:
    """The flip rates of the unverified labels, and the true share of anomalies among all labelled rows."""

    normal_as_anomaly: Estimate = field(default_factory=Estimate)
    anomaly_as_normal: Estimate = field(default_factory=Estimate)
    prevalence: Estimate = field(default_factory=Estimate)
    doubt: float = 0.0  # the chance that anomaly labels on normal-looking rows are false alarms

    @classmethod
    def from_dict(cls, plain: dict[str, Any]) -> "NoiseEstimate":
        """The inverse of `dataclasses.asdict`."""
        return cls(doubt=plain["doubt"], **{name: Estimate(**plain[name]) for name in SHARES})


def estimate_noise(
    logits: np.ndarray, labels: np.ndarray, verified: np.ndarray, false_alarms: bool | None = None
) -> NoiseEstimate:
    """Estimate the noise in `labels` [n] from held-out `logits` [n].

    Anomaly labels on normal-looking rows count as false alarms only on evidence: they are as common as missed
    anomalies, as under random flips; or `verified` rows that look normal lack them; or `false_alarms` says so.
    """
    noisy = ~verified
    if not noisy.any():
        share = float(labels.mean())
        return NoiseEstimate(Estimate(0, 0, 0), Estimate(0, 0, 0), Estimate(share, share, share))
    curves = fit_curves(logits[noisy], labels[noisy]).within(IGNORED)
    support = _support(curves)
    missed = _missed_rate(support.max(0))
    floor = _floor(curves, support)
    label_rate = float(labels[noisy].mean())

    above_floor = MISSED_RATES - curves.floor[:, None]
    tolerance = ALIKE + USUAL_UNSEEN * curves.floor[:, None] * (above_floor < 0)
    as_flips = support - (above_floor / tolerance) ** 2 / 2
    against_no_misses = as_flips.max() - _bar_for_flips(curves, support, floor, missed, label_rate)
    allowed = EVIDENCE if floor.value > OFTEN_UNSEEN * label_rate else CLOSE_FIT
    against_any_rate = as_flips.max() - support.max() + allowed
    doubt = max(float(expit(min(against_no_misses, against_any_rate))), LEAST_DOUBT)

    if floor.low >= HIGH_FLOOR and as_flips.max() > support.max() - RANGE_MARGIN:
        doubt = max(doubt, OPEN_DOUBT)
    is_flipped = doubt > 0.5 and false_alarms is not False
    false_alarm = Estimate(0, 0, floor.high)
    if false_alarms is False:
        doubt = 0.0
        false_alarm = Estimate(0, 0, 0)
    elif is_flipped:
        doubt = 1.0
        curve, rate = np.unravel_index(as_flips.argmax(), as_flips.shape)
        floor = replace(floor, value=float(curves.floor[curve]))
        missed = replace(missed, value=float(MISSED_RATES[rate]))
        false_alarm, missed = _as_random_flips(floor, missed, label_rate, int(noisy.sum()))
    elif false_alarms or _verified_rows_differ(logits, labels, verified, floor.value):
        doubt = 1.0
        false_alarm = Estimate(floor.value, 0, floor.high)
    if curves.log_likelihood.max() < DISTINCT_GROUP:  # chance alone makes such steps in a ranking
        missed = Estimate(missed.value * is_flipped, 0, 1)
    elif not is_flipped and not _are_apart(curves, int(support.max(1).argmax())):
        missed = _under_overlap(missed, support.max(0))
    prevalence = _prevalence(label_rate, false_alarm, missed, labels, verified)
    return NoiseEstimate(false_alarm, missed, prevalence, doubt)


def _support(curves: CurveFits) -> np.ndarray:
    """The log-likelihood of each curve under each of MISSED_RATES: [curves, rates].

    A curve's top falls short of 1 by the missed rate, and by the normal rows among the highest scores.
    """
    shortfall = (1 - MISSED_RATES) - curves.top[:, None]
    room = np.maximum((1 - MISSED_RATES) - curves.floor[:, None], RESOLUTION)
    impurity = np.maximum(shortfall - RESOLUTION, 0) / room
    typical = np.interp(curves.separation, list(IMPURITY), list(IMPURITY.values()))
    support = curves.log_likelihood[:, None] - (impurity / typical[:, None]) ** 2 / 2
    return np.where(shortfall > -1.5 * RESOLUTION, support, -np.inf)


def _missed_rate(support: np.ndarray) -> Estimate:
    """The estimate, from the best log-likelihood of each of MISSED_RATES."""
    likely = MISSED_RATES[support > support.max() - RANGE_MARGIN]
    high = 1.0 if likely[-1] == MISSED_RATES[-1] else likely[-1] + RESOLUTION
    if support[0] > support.max() - EVIDENCE:
        return Estimate.around(0, 0, high)
    guess = MISSED_RATES[(support - CAUTION * MISSED_RATES).argmax()]
    return Estimate.around(guess, likely[0] - RESOLUTION, high)


def _are_apart(curves: CurveFits, index: int) -> bool:
    """Whether this curve parts a group that is rich in anomaly labels sharply from the rest."""
    return bool(curves.separation[index] >= SEPARATE and curves.top[index] >= LEAST_STEP * curves.floor[index])


def _under_overlap(missed: Estimate, support: np.ndarray) -> Estimate:
    """Where the classes overlap, the top of the ranking may be mixed by nature, so no missed rate is certain.

    The more anomalies a guess would add to those that are labelled, the more evidence it then takes.
    """
    has_evidence = (support.max() - support[0]) * (1 - missed.value) > EVIDENCE
    return Estimate(missed.value * bool(has_evidence), 0, missed.high)


def _floor(curves: CurveFits, support: np.ndarray) -> Estimate:
    """The share of anomaly labels among the rows that look normal."""
    behind = support.max() - support.max(1)
    likely = behind < RANGE_MARGIN
    reach = curves.floor_error[likely] * np.sqrt(2 * (RANGE_MARGIN - behind[likely]))
    floors = curves.floor[likely]
    return Estimate.around(curves.floor[behind.argmin()], (floors - reach).min(), (floors + reach).max())


def _bar_for_flips(
    curves: CurveFits, support: np.ndarray, floor: Estimate, missed: Estimate, label_rate: float
) -> float:
    """The log-likelihood that random flips must reach to be preferred to labels that are all right.

    The bar is lower where a group of rows clearly stands out, and anomaly labels are common among all others too.
    """
    is_pinned = missed.high - floor.value < PINNED or floor.value > NEARLY_ALL_UNSEEN * label_rate
    stands_out = curves.log_likelihood.max() > DISTINCT_GROUP and is_pinned
    if floor.low < HIGH_FLOOR or not stands_out:
        return support[:, 0].max() + EVIDENCE
    pure_top = curves.log_likelihood[curves.top == 1].max(initial=-np.inf)
    return pure_top + (SLIGHT_EVIDENCE if floor.low > MOSTLY_UNSEEN * label_rate else FAIR_EVIDENCE)


def _as_random_flips(
    floor: Estimate, missed: Estimate, label_rate: float, num_labels: int
) -> tuple[Estimate, Estimate]:
    """The false-alarm and the missed rate, given that they are alike. Unseen anomalies may still add to the floor."""
    least = max(missed.low, floor.low - MOST_UNSEEN * (label_rate - floor.low))
    false_alarm = Estimate.around(floor.value, min(least, floor.low), floor.high)
    num_anomalies = num_labels * (label_rate - floor.value) / max(1 - 2 * floor.value, RESOLUTION)
    scatter = 2 * np.sqrt(floor.value * (1 - floor.value) / max(num_anomalies, 1))  # of the flips that really fell
    low = max(missed.low, false_alarm.low - scatter)
    high = min(missed.high, false_alarm.high + scatter)
    return false_alarm, Estimate.around(missed.value, low, high)


def _verified_rows_differ(logits: np.ndarray, labels: np.ndarray, verified: np.ndarray, floor: float) -> bool:
    """Whether the verified rows in the lower half of the ranking have clearly fewer anomalies than `floor` gives."""
    checked = labels[verified & (logits <= np.median(logits))]
    return len(checked) > 0 and bool(bdtr(checked.sum(), len(checked), floor) < VERIFIED_LEVEL)


def _prevalence(
    label_rate: float, false_alarm: Estimate, missed: Estimate, labels: np.ndarray, verified: np.ndarray
) -> Estimate:
    """Solve label rate = false alarm × (1 − prevalence) + (1 − missed) × prevalence, and add the verified rows."""

    def solve(false_alarm: float, missed: float) -> float:
        kept = max(1 - false_alarm - missed, RESOLUTION**2)
        unverified = np.clip((label_rate - false_alarm) / kept, 0, 1)
        return float(np.where(verified, labels, unverified).mean())

    guess = solve(false_alarm.value, missed.value)
    estimate = Estimate.around(guess, solve(false_alarm.high, missed.low), solve(false_alarm.low, missed.high))
    return replace(estimate, unknown_width=min(UNKNOWN_WIDTH, max(guess, RESOLUTION)))  # it matters by its factor
