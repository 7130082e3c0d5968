"""A test of whether wrong labels depend on the features.

If labels are wrong at random, then within a true class no function of the features predicts which are wrong. The
reviews give the true classes. The other rows only suggest where to look, so the test holds whatever the pilot is.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy
from scipy.special import ndtr

from nrgl_lightning.data.graph import ANOMALY, NORMAL
from nrgl_lightning.data.reviews import Reviews
from nrgl_lightning.labels.normal_scores import NormalScores
from nrgl_lightning.labels.reviews import sample_by_label

LEVEL = 0.1  # The test's significance level: how often errors at random may be taken to depend on the features.
COLUMN_SHARE = 0.3  # The single columns get this share of LEVEL. The two summaries have more power, and get the rest.
RIDGE = 0.02  # per row; it steadies the linear summary among correlated columns
NAMING_Z = 2.0  # once there is a dependence, a column is named from this many standard errors
MAX_NAMED = 3
MIN_CLASS_REVIEWS = 10  # below this, z is far from normal


@dataclass(frozen=True)
class Dependence:
    """The result of `noise_dependence`.

    Args:
        p_value: Under errors at random, corrected for all comparisons.
        columns: If it is significant, the columns that go with wrong labels, the clearest first. There may be none.
    """

    p_value: float
    columns: tuple[str, ...] = ()

    @property
    def found(self) -> bool:
        """Whether the reviews show that errors depend on the features."""
        return self.p_value < LEVEL


def noise_dependence(
    given: np.ndarray, pilot_logits: np.ndarray, features: np.ndarray, names: Sequence[str], reviews: Reviews
) -> Dependence | None:
    """Compare right and wrong labels by each column, by the pilot's logit and by a linear fit of the given labels.

    The arguments are those of `fit_truth`. The pilot must have seen no review. The result is None if too few
    reviews were drawn at random.
    """
    drawn = reviews.take(reviews.drawn)
    classes = [drawn.take(drawn.answers == label) for label in (NORMAL, ANOMALY)]
    classes = [members for members in classes if len(members) >= MIN_CLASS_REVIEWS]
    if not classes:
        return None
    inputs = NormalScores.fit(features)
    direction = _linear_fit(given, pilot_logits, features, inputs, drawn)
    by_class = []
    for members in classes:
        wrong = given[members.nodes] != members.answers
        if wrong.any() and not wrong.all():
            scaled = inputs.transform(features[members.nodes])
            values = np.column_stack([pilot_logits[members.nodes], scaled @ direction, scaled])
            by_class.append(_z_scores(wrong, scipy.stats.rankdata(values, axis=0), 1 / members.chances))
    if not by_class:
        return Dependence(1.0)

    summaries, columns = np.split(np.abs(by_class), [2], axis=1)
    p_value = min(_bonferroni(summaries) / (1 - COLUMN_SHARE), _bonferroni(columns) / COLUMN_SHARE, 1.0)
    if p_value >= LEVEL:
        return Dependence(p_value)
    strength = columns.max(0)
    clear = [names[inputs.sources[index]] for index in np.argsort(-strength) if strength[index] > NAMING_Z]
    return Dependence(p_value, tuple(dict.fromkeys(clear))[:MAX_NAMED])


def _linear_fit(
    given: np.ndarray, logits: np.ndarray, features: np.ndarray, inputs: NormalScores, drawn: Reviews
) -> np.ndarray:
    """The weights [D] of a ridge regression of the given labels, on rows that the test does not use."""
    others = np.delete(np.arange(len(given)), drawn.nodes)
    if not len(others):
        return np.zeros(len(inputs.sources))
    sample, weights = sample_by_label(given[others], logits[others])
    scaled = inputs.transform(features[others[sample]])
    weighted = scaled.T * (weights / weights.sum())
    centred = given[others[sample]] - given[others].mean()
    return np.linalg.solve(weighted @ scaled + RIDGE * np.eye(scaled.shape[1]), weighted @ centred)


def _z_scores(wrong: np.ndarray, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted covariance of `wrong` [m] with each column of `values` [m, C], over its standard error.

    That is the sandwich error or, if larger, the error under independence. A small sample often lacks the rows with
    the largest weights, and the sandwich alone is then too small.
    """
    residuals = weights * (wrong - np.average(wrong, weights=weights))
    centred = values - np.average(values, axis=0, weights=weights)
    terms = residuals[:, None] * centred
    if_independent = np.linalg.norm(residuals) * np.sqrt(np.average(centred**2, axis=0, weights=weights))
    error = np.maximum(np.linalg.norm(terms, axis=0), if_independent)
    return np.divide(terms.sum(0), error, out=np.zeros(len(error)), where=np.ptp(values, axis=0) > 0)


def _bonferroni(z: np.ndarray) -> float:
    """The two-sided p-value of the largest of several |z|."""
    return float(2 * ndtr(-z.max()) * z.size) if z.size else 1.0
