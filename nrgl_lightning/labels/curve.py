"""How the share of anomaly labels falls from the top of a ranking to its bottom.

The curve is q(rank) = floor + (top − floor) × p(rank). The shape p is the chance of being a visible anomaly, if the
scores of those and of all other rows are two normal distributions, up to any rising transform. So the fit depends on
the ranking alone, and not on how a model scales its logits.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import entr, expit, logit, ndtr

TOPS = np.linspace(1, 0.06, 48)  # the values of `top` that are tried, 0.02 apart
SEPARATIONS = np.array([0.3, 0.6, 0.9, 1.2, 1.5, 1.9, 2.3, 2.8, 3.4, 4.2, 5.5, 8])  # in standard deviations
NUM_SHARES = 40  # the visible shares that are tried, before the search narrows to the likely ones
LARGEST_SHARE = 0.9
BIN_GROWTH = 1.4  # bins are narrow at the top, where rare anomalies are
EVEN_BINS = 12
UNLIKELY = 30.0  # a shape that falls this far behind the best in log-likelihood is not looked at closer
FLOOR_STEPS = 3  # of Fisher scoring, from a start that is already close
LEAST_RATE = 1e-7  # keeps the logarithms finite

# No real ranking follows the shape exactly. So more labels of the rarer kind than this count only as this many.
MOST_EVIDENCE = 2000


@dataclass(frozen=True)
class CurveFits:
    """Many curves, each with the floor that suits it best. All arrays have one value per curve."""

    log_likelihood: np.ndarray  # less that of a flat curve
    top: np.ndarray  # the share of anomaly labels among sure anomalies
    floor: np.ndarray  # and among the rows that look normal
    floor_error: np.ndarray  # its standard error
    separation: np.ndarray  # between the visible anomalies and the other rows, in standard deviations

    def within(self, margin: float) -> "CurveFits":
        """The curves whose log-likelihood is within `margin` of the best."""
        kept = self.log_likelihood > self.log_likelihood.max() - margin
        return CurveFits(**{name: values[kept] for name, values in vars(self).items()})


def fit_curves(logits: np.ndarray, labels: np.ndarray) -> CurveFits:
    """Fit curves over a grid of visible shares, separations and tops to `labels` [n], ranked by `logits` [n]."""
    edges = _bin_edges(len(labels))
    positives = np.diff(_positives_above(logits, labels, edges))
    rarer = min(labels.sum(), len(labels) - labels.sum())
    weight = min(1.0, MOST_EVIDENCE / max(rarer, 1))
    counts = (weight * positives, weight * np.diff(edges))

    log_odds = np.linspace(logit(1 / (len(labels) + 2)), logit(LARGEST_SHARE), NUM_SHARES)
    coarse = _fit(_shapes(expit(log_odds), edges), TOPS[::4], *counts)
    by_share = coarse.log_likelihood.reshape(NUM_SHARES, -1).max(1)
    likely = np.flatnonzero(by_share > by_share.max() - UNLIKELY)
    first = log_odds[max(likely[0] - 1, 0)]
    last = log_odds[min(likely[-1] + 1, NUM_SHARES - 1)]
    return _fit(_shapes(expit(np.linspace(first, last, NUM_SHARES)), edges), TOPS, *counts)


def _bin_edges(num_rows: int) -> np.ndarray:
    """Ranks from 0 to `num_rows`: growing steps from the top, then even ones."""
    edges = [0]
    while edges[-1] < num_rows:
        growing = edges[-1] * (BIN_GROWTH - 1)
        step = max(min(growing, num_rows / EVEN_BINS), 3)
        edges.append(min(edges[-1] + int(step), num_rows))
    return np.array(edges)


def _positives_above(logits: np.ndarray, labels: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """The number of anomaly labels above each of `ranks`. Rows with equal logits share their labels evenly."""
    _, group, size = np.unique(-logits, return_inverse=True, return_counts=True)
    rows_so_far = np.append(0, size.cumsum())
    positives_so_far = np.append(0, np.bincount(group, labels).cumsum())
    return np.interp(ranks, rows_so_far, positives_so_far)


def _shapes(shares: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The mean of p in each bin, for each visible share and separation: [shares × separations, bins]."""
    cuts = np.linspace(SEPARATIONS[-1] + 6, -6, 400)
    ranks = edges / edges[-1]
    others_above = ndtr(-cuts)
    anomalies_above = ndtr(SEPARATIONS[:, None] - cuts)
    found = [
        np.interp(ranks, share * above + (1 - share) * others_above, share * above)
        for share in shares
        for above in anomalies_above
    ]
    return (np.diff(found) / np.diff(ranks)).clip(0, 1)


def _fit(shapes: np.ndarray, tops: np.ndarray, positives: np.ndarray, sizes: np.ndarray) -> CurveFits:
    """The best floor for each of `shapes` [S, bins] and `tops` [T]. The results are flat, from [S, T]."""
    label_rate = positives.sum() / sizes.sum()
    rest = (1 - shapes)[:, None]
    visible = tops[:, None] * shapes[:, None]
    floor = (positives.sum() - visible @ sizes) / (rest @ sizes)
    bottom_rate = positives[-1] / sizes[-1]
    floor = np.maximum(floor, bottom_rate / 2)  # from 0, the steps would be too short
    for _ in range(FLOOR_STEPS):
        floor = floor.clip(LEAST_RATE, tops)
        rate = (visible + floor[..., None] * rest).clip(LEAST_RATE, 1 - LEAST_RATE)
        scaled = rest / (rate * (1 - rate))
        information = (scaled * rest) @ sizes
        floor = floor + (scaled @ positives - (scaled * rate) @ sizes) / information
    floor = floor.clip(0, tops)
    rate = (visible + floor[..., None] * rest).clip(LEAST_RATE, 1 - LEAST_RATE)
    log_likelihood = np.log(rate) @ positives + np.log1p(-rate) @ (sizes - positives)
    log_likelihood += sizes.sum() * (entr(label_rate) + entr(1 - label_rate))
    separation = np.resize(SEPARATIONS, len(shapes))
    per_curve = np.broadcast_arrays(log_likelihood, tops, floor, information**-0.5, separation[:, None])
    return CurveFits(*(values.ravel() for values in per_curve))
