"""What a ranking tells of the two flip rates, from the share of anomaly labels at each rank.

    P(anomaly label | rank) = floor × (1 − p(rank)) + (1 − shortfall) × p(rank)

The shape p rises from 0 to 1. False alarms raise the floor, and so do anomalies that the columns do not show. Missed
anomalies raise the shortfall, and so do normal rows that look risky. So each end is an upper limit of one flip rate.

`limits` hold for any shape. To fit the ends themselves, p is the chance of being a visible anomaly if the scores of
those and of all other rows are two normal distributions, up to any rising transform.

Rows with weights are a sample that favours one label. Counts and certainty are those of the sample, and every rate is
that of the rows that it stands for. The two differ by one odds ratio, as in a case-control study.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import betaincinv, expit, logit, ndtr, softmax

# The grid of curves.
SHORTFALLS = np.sin(np.linspace(0, 1.45, 45)) ** 2  # evenly spaced in standard errors
SEPARATIONS = np.array([0.3, 0.6, 0.9, 1.2, 1.5, 1.9, 2.3, 2.8, 3.4, 4.2, 5.5, 8])  # in standard deviations
NUM_SHARES = 40  # of visible anomalies among all rows
BIN_GROWTH = 1.4  # bins are narrow at the end of the ranking, where rare anomalies are
EVEN_BINS = 12
FISHER_STEPS = 4
IGNORED = 30.0  # a shape this far behind the best in log-likelihood cannot matter
LEAST_RATE = 1e-7  # keeps the logarithms finite

# What counts as evidence.
# The confidence of each single limit. The least of a ranking's limits then holds about 95 times in 100.
LIMIT_LEVEL = 0.995
EVIDENCE = 3.0  # a clear difference in log-likelihood
MOST_LABELS = 200  # A bin's rarer label counts at most this often, since no real ranking has exactly the curve's shape.
PURE = 0.03  # a model's own mistakes can leave this share of contrary labels at an end
# Only these rates are taken for flips. Unseen anomalies often mimic lower ones, and weak columns higher ones.
FLIP_RATES = (1 / 8, 1 / 3)
SEPARATE = 2.8  # standard deviations. Closer classes overlap at both ends, which right labels can explain


@dataclass(frozen=True)
class Ends:
    """The fitted ends of a ranking.

    Args:
        rates: The expected floor and shortfall.
        common: The likeliest rate of both, if they are equal.
        like_flips: Whether the classes separate, and both ends are clearly and equally impure, as under random flips.
    """

    rates: tuple[float, float]
    common: float
    like_flips: bool


@dataclass(frozen=True)
class Ranking:
    """0/1 `labels` [n], ranked by held-out `logits` [n]. Rows with equal logits share their labels evenly.

    A row stands for as many as any `weights` [n] say. Rows with equal `groups` [n] are as certain as one row.

    Example:
        >>> ranking = Ranking(np.arange(2000), np.tile([0, 0, 0, 0, 1], 400) ^ (np.arange(2000) >= 1000))
        >>> ranking.limits().round(2).tolist(), ranking.ends().like_flips
        ([0.24, 0.24], True)
    """

    logits: np.ndarray
    labels: np.ndarray
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None

    def take(self, rows: np.ndarray) -> "Ranking":
        """The ranking of some rows."""
        columns = (self.weights, self.groups)
        return Ranking(self.logits[rows], self.labels[rows], *(None if one is None else one[rows] for one in columns))

    def mean(self, values: np.ndarray) -> float:
        """The weighted mean of `values` [n]."""
        return float(np.average(values, weights=self.weights))

    def limits(self) -> np.ndarray:
        """The most false alarms and the most missed anomalies that the labels allow, as shares of each class.

        No flip rate exceeds the share of contrary labels in any group of rows. So each limit is the least upper
        confidence limit (Clopper and Pearson's) among the groups that reach to its end of the ranking.
        """
        return self._tails[1].min(1)

    def impurities(self) -> np.ndarray:
        """The share of contrary labels in the two groups that set the `limits`."""
        shares, limits = self._tails
        return shares[[0, 1], limits.argmin(1)]

    def ends(self) -> Ends:
        """Fit the curve, over a grid of shapes and shortfalls."""
        shapes, separations = self._likely_shapes()
        floors, log_likelihood = self._fit_floors(shapes, SHORTFALLS)
        weights = softmax(log_likelihood)
        purer = np.minimum(floors, SHORTFALLS)
        common, if_equal = self._fit(shapes, 1 - 2 * shapes, 0.5)
        rivals = max(log_likelihood.max() - EVIDENCE, log_likelihood[purer <= PURE].max() + EVIDENCE)
        are_flips = (separations >= SEPARATE) & (common > FLIP_RATES[0]) & (common < FLIP_RATES[1])
        return Ends(
            rates=(float((weights * floors).sum()), float((weights * SHORTFALLS).sum())),
            common=float(common[if_equal.argmax()]),
            like_flips=bool(if_equal[are_flips].max(initial=-np.inf) > rivals),
        )

    @cached_property
    def _sample(self) -> tuple[np.ndarray | None, float]:
        """What each row counts as, if not 1, and the factor by which the sample raises the odds of an anomaly label.

        The counts of a label's rows sum to Kish's effective number of them. All counts sum to a whole number.
        """
        if self.weights is None and self.groups is None:
            return None, 1.0
        weights = np.ones(len(self.labels)) if self.weights is None else self.weights
        groups = np.arange(len(weights)) if self.groups is None else self.groups
        by_label = [np.bincount(groups, weights * (self.labels == label)) for label in np.unique(self.labels)]
        units = [totals @ totals / totals.sum() for totals in by_label]
        counts = weights / np.where(self.labels, units[-1], units[0])
        return counts * (round(counts.sum()) / counts.sum()), units[0] / units[-1]

    @property
    def _odds_ratio(self) -> float:
        return self._sample[1]

    @cached_property
    def _edges(self) -> np.ndarray:
        """Ranks from 0 to n: growing steps, and then even ones."""
        count = round(self._running_totals[0][-1])
        edges = [0]
        while edges[-1] < count:
            step = max(min(edges[-1] * (BIN_GROWTH - 1), count / EVEN_BINS), 3)
            edges.append(min(edges[-1] + int(step), count))
        return np.array(edges)

    @cached_property
    def _running_totals(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows and the anomaly labels down to each distinct logit."""
        _, place = np.unique(-self.logits, return_inverse=True)
        counts = self._sample[0]
        anomalies = np.bincount(place, self.labels if counts is None else counts * self.labels)
        return np.append(0, np.bincount(place, counts).cumsum()), np.append(0, anomalies.cumsum())

    def _anomalies_above(self, ranks: np.ndarray) -> np.ndarray:
        return np.interp(ranks, *self._running_totals)

    @cached_property
    def _tails(self) -> tuple[np.ndarray, np.ndarray]:
        """The share of contrary labels and its upper limit [2, groups], from the bottom and from the top."""
        sizes = self._edges[1:]
        at_bottom = self._running_totals[1][-1] - self._anomalies_above(sizes[-1] - sizes)
        contrary = np.stack([at_bottom, sizes - self._anomalies_above(sizes)])
        limits = betaincinv(contrary + 1, np.maximum(sizes - contrary, LEAST_RATE), LIMIT_LEVEL)
        ratios = np.array([[1 / self._odds_ratio], [self._odds_ratio]])
        return _odds_times(contrary / sizes, ratios), _odds_times(limits, ratios)

    @cached_property
    def _bins(self) -> tuple[np.ndarray, np.ndarray]:
        """The anomaly labels and the rows between the edges, each bin scaled down to MOST_LABELS."""
        anomalies = np.diff(self._anomalies_above(self._edges))
        sizes = np.diff(self._edges)
        weight = MOST_LABELS / np.minimum(anomalies, sizes - anomalies).clip(min=MOST_LABELS)
        return weight * anomalies, weight * sizes

    def _likely_shapes(self) -> tuple[np.ndarray, np.ndarray]:
        """The shapes [shapes, bins] that could fit, and their separations. A wide search comes before a narrow one."""
        wide = np.linspace(logit(1 / (self._stood_for[-1] + 2)), logit(0.9), NUM_SHARES)
        fits = self._fit_floors(self._shapes(wide), SHORTFALLS[::5])[1].max((1, 2))
        first, last = np.flatnonzero(fits > fits.max() - IGNORED)[[0, -1]]
        shapes = self._shapes(np.linspace(wide[max(first - 1, 0)], wide[min(last + 1, NUM_SHARES - 1)], NUM_SHARES))
        fits = self._fit_floors(shapes, SHORTFALLS[::5])[1].max(2)
        likely = fits > fits.max() - IGNORED
        return shapes[likely], SEPARATIONS[likely.nonzero()[1]]

    @cached_property
    def _stood_for(self) -> np.ndarray:
        """The rows that the sample stands for down to each edge, where an anomaly label counts as it does there."""
        return self._edges + (self._odds_ratio - 1) * (self._edges - self._anomalies_above(self._edges))

    def _shapes(self, log_odds: np.ndarray) -> np.ndarray:
        """The mean of p in each bin, for visible anomalies at each of these `log_odds`: [shares, separations, bins]."""
        ranks = self._stood_for / self._stood_for[-1]
        cuts = np.linspace(SEPARATIONS[-1] + 6, -6, 400)
        others_above = ndtr(-cuts)
        anomalies_above = ndtr(SEPARATIONS[:, None] - cuts)
        found = [
            [np.interp(ranks, share * above + (1 - share) * others_above, share * above) for above in anomalies_above]
            for share in expit(log_odds)
        ]
        return (np.diff(found) / np.diff(ranks)).clip(0, 1)

    def _fit_floors(self, shapes: np.ndarray, shortfalls: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The best floor and its log-likelihood, for `shapes` [..., bins] and `shortfalls`: both [..., shortfalls]."""
        shapes = shapes[..., None, :]
        return self._fit((1 - shortfalls[:, None]) * shapes, 1 - shapes, 1 - shortfalls)

    def _fit(self, base: np.ndarray, slope: np.ndarray, limit: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
        """For the curves `base` + t × `slope` [..., bins]: the best t up to `limit`, and its log-likelihood."""
        anomalies, sizes = self._bins
        ratio = self._odds_ratio
        at_bottom = _odds_times((anomalies[-2:].sum() + 1) / (sizes[-2:].sum() + 2), 1 / ratio)
        best = np.broadcast_to(np.minimum(at_bottom, limit), base.shape[:-1])

        def curve() -> tuple[np.ndarray, np.ndarray]:
            """The share of anomaly labels in the sample, and its derivative by t."""
            rate = (base + best[..., None] * slope).clip(LEAST_RATE, 1 - LEAST_RATE)
            if ratio == 1:
                return rate, slope
            sampled = _odds_times(rate, ratio)
            return sampled, slope * (sampled / rate) ** 2 / ratio

        for _ in range(FISHER_STEPS):
            rate, rise = curve()
            scaled = rise / (rate * (1 - rate))
            step = (scaled @ anomalies - (scaled * rate) @ sizes) / ((scaled * rise) @ sizes + 1)
            best = np.clip(best + step, best / 10, limit)  # from 0, the later steps would be too short
        rate, _ = curve()
        return best, np.log(rate) @ anomalies + np.log1p(-rate) @ (sizes - anomalies)


def _odds_times(share: np.ndarray, ratio: np.ndarray | float) -> np.ndarray:
    """The share whose odds are `ratio` times those of `share`."""
    return ratio * share / (1 + (ratio - 1) * share)
