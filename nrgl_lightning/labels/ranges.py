"""What reviews with known chances say about all rows, with ranges that rest on no model.

Rows are grouped by what is known of all of them, such as the given label. A group's frauds are those that its
reviews found, plus its unreviewed rows times a weighted share of frauds (Hájek's estimator). A better model makes
the groups purer and the ranges narrower. A useless one leaves them valid.

The ranges come from a Bayesian bootstrap of that share. For each end of a range, one imagined review that speaks
for that end is added, at the group's largest weight. With equal weights this is the Clopper–Pearson interval, so a
count of zero still gives a range that holds (Fay and Feuer 1997).
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from nrgl_lightning.data.graph import ANOMALY
from nrgl_lightning.data.reviews import Reviews
from nrgl_lightning.labels.estimates import REVIEWED, Estimate, NoiseEstimate
from nrgl_lightning.labels.queue import queue_shares
from nrgl_lightning.labels.reviews import weights_or_ones

TAIL = 0.05  # on either side of a 90% range
DRAWS = 4000  # they put an end of a range within about 3% of a standard error

# What `reviews_needed` plans for.
POWER = 0.8
PLANNED_LEVEL = 0.01  # the significance that one of the test's many comparisons must reach
PLANNED_RATE = 0.3  # Reviews are planned for at least this share of missed frauds, since biased labels can look clean.
DESIGN_EFFECT = 1.5  # the variance that a queue's unequal weights add
ROUNDING = 50  # reviews. The figure is a guide


@dataclass(frozen=True, eq=False)
class _Count:
    """A number of rows, such as the frauds in a group: the best guess, and draws [DRAWS] for either end of a range."""

    value: float
    low: np.ndarray
    high: np.ndarray

    def __add__(self, other: "_Count") -> "_Count":
        return _Count(self.value + other.value, self.low + other.low, self.high + other.high)

    def rest_of(self, num_rows: float) -> "_Count":
        """The count of the other rows."""
        return _Count(num_rows - self.value, num_rows - self.high, num_rows - self.low)


def noise_ranges(given: np.ndarray, reviews: Reviews, weights: ArrayLike | None = None) -> NoiseEstimate | None:
    """The prevalence and both flip rates of the labels `given` [n], or None if no review was drawn at random.

    A row stands for as many as any `weights` [n] say.
    """
    if not reviews.drawn.any():
        return None
    rng = np.random.default_rng(0)
    sizes = weights_or_ones(weights, len(given))
    labelled = given == ANOMALY
    caught = _count(labelled, given, sizes, reviews, rng)
    missed = _count(~labelled, given, sizes, reviews, rng)
    false_alarms = caught.rest_of(sizes[labelled].sum())
    cleared = missed.rest_of(sizes[~labelled].sum())
    frauds = caught + missed
    return NoiseEstimate(
        normal_as_anomaly=_share(false_alarms, cleared),
        anomaly_as_normal=_share(missed, caught),
        prevalence=_share(frauds, frauds.rest_of(sizes.sum())),
        basis=REVIEWED,
    )


def alert_ranges(
    flagged: np.ndarray, given: np.ndarray, reviews: Reviews, weights: ArrayLike | None = None
) -> tuple[Estimate, Estimate] | None:
    """The true precision and recall of `flagged` [n], or None if no review was drawn at random.

    A row's flag must not have been learned from that row's review.
    """
    if not reviews.drawn.any():
        return None
    rng = np.random.default_rng(0)
    sizes = weights_or_ones(weights, len(given))
    hits = _count(flagged, given, sizes, reviews, rng)
    misses = _count(~flagged, given, sizes, reviews, rng)
    return _share(hits, hits.rest_of(sizes[flagged].sum())), _share(hits, misses)


def reviews_needed(scores: np.ndarray, given: np.ndarray, suspicion: np.ndarray) -> int:
    """The size of a queue that would test whether labels are wrong at random. The arguments are `draw_queue`'s.

    It has the power POWER against a flip rate that runs evenly from 0 to twice its mean ρ, along some direction in
    the features. A review of that class then adds ρ / (3 (1 − ρ)) to the expected χ².
    """
    labelled = given == ANOMALY
    fraud = np.where(np.isnan(suspicion), scores, np.where(labelled, 1 - suspicion, suspicion))
    in_queue = queue_shares(scores, given, suspicion) @ fraud
    false_alarm = (1 - fraud) @ labelled / max((1 - fraud).sum(), 1)
    rates = np.array([min(false_alarm, PLANNED_RATE), PLANNED_RATE])
    per_review = np.array([1 - in_queue, in_queue]) @ (rates / (3 * (1 - rates))) / DESIGN_EFFECT
    wanted = (ndtri(1 - PLANNED_LEVEL / 2) + ndtri(POWER)) ** 2
    needed = wanted / max(per_review, wanted / len(given))
    return min(ROUNDING * math.ceil(needed / ROUNDING), len(given))


def _count(
    rows: np.ndarray, given: np.ndarray, sizes: np.ndarray, reviews: Reviews, rng: np.random.Generator
) -> _Count:
    """The frauds among the mask `rows`, summed over the given labels. Each row counts as `sizes` [n] says."""
    total = _Count(0.0, np.zeros(DRAWS), np.zeros(DRAWS))
    for label in np.unique(given[rows]):
        group = rows & (given == label)
        total += _count_group(group, sizes, reviews.take(group[reviews.nodes]), float(label == ANOMALY), rng)
    return total


def _count_group(
    group: np.ndarray, sizes: np.ndarray, reviews: Reviews, default_share: float, rng: np.random.Generator
) -> _Count:
    """The frauds in one group. `default_share` is the guess if no review stands for any unreviewed row."""
    found = sizes[reviews.nodes] @ reviews.answers
    others = sizes[np.setdiff1d(np.flatnonzero(group), reviews.nodes, assume_unique=True)]
    unreviewed = others.sum()
    sample = reviews.take(reviews.chances < 1)
    if not len(sample):
        return _Count(found + default_share * unreviewed, np.full(DRAWS, found), np.full(DRAWS, found + unreviewed))
    weights = sizes[sample.nodes] * (1 / sample.chances - 1)  # the unreviewed rows that each review stands for
    frauds = _resampled_sum(weights[sample.answers == ANOMALY], rng)
    total = frauds + _resampled_sum(weights[sample.answers != ANOMALY], rng)
    imagined = weights.max() * rng.exponential(size=DRAWS)
    mean_size = unreviewed / max(len(others), 1)
    low = mean_size * rng.binomial(len(others), frauds / (total + imagined))
    high = mean_size * rng.binomial(len(others), (frauds + imagined) / (total + imagined))
    return _Count(found + unreviewed * np.average(sample.answers, weights=weights), found + low, found + high)


def _resampled_sum(weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draws of Σ weight × Exp(1), from the gamma distribution with the same mean and variance."""
    if not len(weights):
        return np.zeros(DRAWS)
    scale = weights @ weights / weights.sum()
    return rng.gamma(weights.sum() / scale, scale, DRAWS)


def _share(part: _Count, rest: _Count) -> Estimate:
    """part / (part + rest). A share of nothing may be anything."""

    def ratio(top: np.ndarray, other: np.ndarray, of_nothing: float) -> np.ndarray:
        return np.divide(top, top + other, out=np.full(DRAWS, of_nothing), where=top + other > 0)

    low = np.quantile(ratio(part.low, rest.high, 0.0), TAIL)
    high = np.quantile(ratio(part.high, rest.low, 1.0), 1 - TAIL)
    total = part.value + rest.value
    return Estimate.around(part.value / total if total else 0.0, low, high)
