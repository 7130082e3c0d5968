"""Features of any scale as inputs of a linear model."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from nrgl_lightning.data.rounding import without_last_digits

LEVELS = ndtr(np.linspace(-3, 3, 13))  # half a standard deviation apart, so that the tails keep their detail
CHUNK_ROWS = 50_000  # bounds the memory of a transformed matrix


@dataclass(frozen=True)
class NormalScores:
    """Maps each column to about a standard normal distribution, by its ranks.

    An empty cell gets 0. Each column that had empty cells adds an input that marks them.

    Args:
        knots: For each column, a few rising values.
        scores: The score at each knot. It is linear in between, and constant beyond either end.
        empty_shares: For each column, the share of empty cells.
    """

    knots: list[list[float]]
    scores: list[list[float]]
    empty_shares: list[float]

    @classmethod
    def fit(cls, features: np.ndarray) -> "NormalScores":
        """Learn from `features` [n, F]."""
        curves = [_curve(column) for column in features.T]
        empty_shares = [float(np.isnan(column).mean()) for column in features.T]
        return cls([knots for knots, _ in curves], [scores for _, scores in curves], empty_shares)

    @property
    def sources(self) -> np.ndarray:
        """The column that each of the D inputs comes from."""
        return np.concatenate([np.arange(len(self.knots)), np.flatnonzero(self.empty_shares)])

    def transform(self, features: np.ndarray) -> np.ndarray:
        """The centred inputs [n, D] for `features` [n, F]."""
        inputs = np.empty((len(features), len(self.sources)), order="F")
        for index, (knots, scores) in enumerate(zip(self.knots, self.scores, strict=True)):
            column = features[:, index]
            inputs[:, index] = np.where(np.isnan(column), 0, np.interp(column, knots, scores))
        gapped = np.flatnonzero(self.empty_shares)
        # Doubled, a column that is half empty has a variance of 1 too.
        inputs[:, len(self.knots) :] = 2 * (np.isnan(features[:, gapped]) - np.array(self.empty_shares)[gapped])
        return inputs

    def product(self, features: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """`transform(features) @ weights`, in bounded memory."""
        return np.concatenate([self.transform(chunk) @ weights for chunk in _chunks(features)])


def _chunks(features: np.ndarray) -> Iterator[np.ndarray]:
    for start in range(0, max(len(features), 1), CHUNK_ROWS):
        yield features[start : start + CHUNK_ROWS]


def _curve(column: np.ndarray) -> tuple[list[float], list[float]]:
    """Knots, and the normal quantiles of their mid-ranks less the column's mean score."""
    known = np.sort(column[np.isfinite(column)])
    if not len(known):
        return [0.0], [0.0]
    knots = np.unique(without_last_digits(np.quantile(known, LEVELS, method="inverted_cdf")))
    ranks = (np.searchsorted(known, knots) + np.searchsorted(known, knots, side="right")) / (2 * len(known))
    scores = ndtri(ranks.clip(LEVELS[0], LEVELS[-1]))
    return knots.tolist(), (scores - np.interp(known, knots, scores).mean()).tolist()
