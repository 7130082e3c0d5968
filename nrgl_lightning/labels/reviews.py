"""A model of the true labels, from the given ones and some that were re-checked.

Three logistic regressions read a row's features and a pilot model's held-out logit:

    p = P(fraud)      a = P(labelled fraud | normal)      m = P(labelled normal | fraud)

The given labels of all rows fit p (1 − m) + (1 − p) a. That alone cannot tell the three apart, and the reviews do.
They count through P(answer | given label), so they need no weights: a queue chooses by what is already known.
"""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import scipy
from numpy.typing import ArrayLike
from scipy.special import expit, log_expit, logit

from nrgl_lightning.data.graph import ANOMALY, NORMAL
from nrgl_lightning.data.reviews import Reviews
from nrgl_lightning.labels.noise import NoiseModel
from nrgl_lightning.labels.normal_scores import NormalScores

# Standard deviations of the normal priors, in log-odds, for p, a and m. They were chosen on validation rows.
INTERCEPT_SPREAD = (3.0, 2.0, 2.0)
PILOT_SPREAD = (2.0, 0.5, 0.5)  # per standard deviation of the pilot's logit
FEATURE_SPREAD = (2.0, 1.3, 1.3)  # of all features together
HALF_TRUST = 30  # The priors of both flip rates have half their spread at this many reviews, and none without reviews.

# A linear model is only roughly right, so the given labels count as at most this many rows, or else they would
# outvote the reviews. Where labels of one class are rare, they count as enough rows to hold this many of them.
LABEL_BUDGET = 3000
RARE_LABEL_BUDGET = 200
# At most this many rows of each given label are used, which is several times any budget of reviews.
SAMPLED_ROWS = 10_000
LEAST_RATE = 0.005  # a prior rate of 0 could not be moved by any review
MAX_STEPS = 200  # of L-BFGS, which usually needs under 100
# The penalty per row when the rates are restated. It matters where the pilot adds nothing to the features.
RIDGE = 1e-3


@dataclass(frozen=True)
class ReviewedNoise:
    """Each row's two flip rates, from its features and the held-out logit of its true class. It holds no rows.

    Args:
        inputs: How features are scaled.
        weights: [2 + D, 2] For the log-odds of both rates: the intercept, the logit's weight and the inputs'.
        logit_range: The lowest and the highest logit that the weights were fitted on.
    """

    inputs: NormalScores
    weights: list[list[float]]
    logit_range: list[float]

    def rates(self, features: np.ndarray, logits: np.ndarray) -> np.ndarray:
        """[n, 2]: the chance of a fraud label if the row is normal, and that of a normal label if it is fraud."""
        weights = np.array(self.weights)
        from_logits = np.outer(logits.clip(self.logit_range[0], self.logit_range[1]), weights[1])
        return expit(weights[0] + from_logits + self.inputs.product(features, weights[2:]))

    def posterior(self, features: np.ndarray, logits: np.ndarray, given: np.ndarray) -> np.ndarray:
        """[n]: the probability of fraud, once the `given` label is known too."""
        log_odds = np.column_stack([logits, logit(self.rates(features, logits))])
        return _posterior(log_odds, given)

    def state(self) -> dict[str, Any]:
        """The model as plain values."""
        return asdict(self)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "ReviewedNoise":
        """The inverse of `state`."""
        return cls(**{**state, "inputs": NormalScores(**state["inputs"])})


@dataclass(frozen=True, eq=False)
class Truth:
    """What `fit_truth` finds."""

    posterior: np.ndarray  # [n] the probability of fraud: a soft target. A reviewed row has its answer
    noise: ReviewedNoise


def fit_truth(
    given: np.ndarray,
    pilot_logits: np.ndarray,
    features: np.ndarray,
    reviews: Reviews,
    fallback: NoiseModel,
    fit_weights: ArrayLike | None = None,
) -> Truth:
    """Fit the model by its posterior mode.

    Args:
        given: [n] The given labels, NORMAL or ANOMALY, also where a review contradicts them.
        pilot_logits: [n] Held-out logits of a model that was trained on `given`, without any correction.
        features: [n, F] NaN is an empty cell.
        reviews: Numbered among these rows. Those picked by hand count like the others.
        fallback: The rates of all rows if there are no reviews. The fewer there are, the nearer the rates stay.
        fit_weights: [n] What each given label counts as, if not 1.
    """
    sizes = weights_or_ones(fit_weights, len(given))
    pilot = pilot_logits.astype(np.float64)
    pilot = (pilot - pilot.mean()) / (pilot.std() if np.ptp(pilot) else 1)
    leading = np.column_stack([np.ones(len(given)), pilot])
    inputs = NormalScores.fit(features)
    sample, sample_weights = sample_by_label(given, pilot)
    label_weights = sample_weights * sizes[sample] * _label_weight(given)

    # A reviewed row stands twice: log P(answer | given) = log P(answer, given) − log P(given).
    rows = np.concatenate([sample, reviews.nodes, reviews.nodes])
    row_weights = np.concatenate([label_weights, np.repeat([-1.0, 1.0], len(reviews))])
    design = np.column_stack([leading[rows], inputs.transform(features[rows])])
    centre, spread = _prior(np.average(given, weights=sizes), fallback, len(reviews), len(inputs.sources))
    weights = _posterior_mode(design, given[rows], reviews.answers, row_weights, centre, spread)

    num_leading = leading.shape[1]
    log_odds = leading @ weights[:num_leading] + inputs.product(features, weights[num_leading:])
    posterior = _posterior(log_odds, given)
    posterior[reviews.nodes] = reviews.answers
    noise = _restated(inputs, design[: len(sample), num_leading:], log_odds[sample])
    return Truth(posterior, noise)


def weights_or_ones(weights: ArrayLike | None, count: int) -> np.ndarray:
    """The weights of `count` rows as an array. Without any, each row weighs 1."""
    return np.ones(count) if weights is None else np.asarray(weights)


def sample_by_label(given: np.ndarray, logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Up to SAMPLED_ROWS rows of each label, evenly spaced by their logit, and how many rows each stands for."""
    rows = []
    weights = []
    for label in (NORMAL, ANOMALY):
        members = np.flatnonzero(given == label)
        count = min(len(members), SAMPLED_ROWS)
        step = len(members) / max(count, 1)
        rows.append(members[np.argsort(logits[members])][((np.arange(count) + 0.5) * step).astype(int)])
        weights.append(np.full(count, step))
    return np.concatenate(rows), np.concatenate(weights)


def _label_weight(given: np.ndarray) -> float:
    """What one given label counts for, beside a review."""
    rarer = max(min((given == ANOMALY).sum(), (given == NORMAL).sum()), 1)
    return min(1.0, max(LABEL_BUDGET / len(given), RARE_LABEL_BUDGET / rarer))


def _prior(label_rate: float, fallback: NoiseModel, num_reviews: int, num_inputs: int) -> tuple[np.ndarray, np.ndarray]:
    """The means and standard deviations [2 + D, 3] of the weights."""
    each_input = np.array(FEATURE_SPREAD) / np.sqrt(max(num_inputs, 1))
    spread = np.repeat([INTERCEPT_SPREAD, PILOT_SPREAD, each_input], [1, 1, num_inputs], axis=0)
    spread[:, 1:] *= num_reviews / (num_reviews + HALF_TRUST)
    shares = np.array([label_rate, fallback.normal_as_anomaly, fallback.anomaly_as_normal])
    centre = np.zeros_like(spread)
    centre[0] = logit(shares.clip(LEAST_RATE, 1 - LEAST_RATE))
    return centre, spread


def _posterior_mode(
    design: np.ndarray,
    given: np.ndarray,
    answers: np.ndarray,
    row_weights: np.ndarray,
    centre: np.ndarray,
    spread: np.ndarray,
) -> np.ndarray:
    """The weights [columns of `design`, 3]. The `answers` are those of the last rows."""
    answered = np.arange(len(given) - len(answers), len(given))

    def loss(standardised: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds = design @ (centre + spread * standardised.reshape(spread.shape))
        joint = _log_joint(log_odds, given)
        joint[answered, 1 - answers] = -np.inf
        likelihood = np.logaddexp(*joint.T)
        truth = np.exp(joint[:, ANOMALY] - likelihood)
        fraud, false_alarm, missed = expit(log_odds).T
        errors = np.column_stack([fraud - truth, (1 - truth) * (false_alarm - given), truth * (missed - 1 + given)])
        gradient = spread * (design.T @ (row_weights[:, None] * errors))
        return standardised @ standardised / 2 - row_weights @ likelihood, standardised + gradient.ravel()

    best = scipy.optimize.minimize(
        loss, np.zeros(spread.size), jac=True, method="L-BFGS-B", options={"maxiter": MAX_STEPS}
    )
    return centre + spread * best.x.reshape(spread.shape)


def _log_joint(log_odds: np.ndarray, given: np.ndarray) -> np.ndarray:
    """log P(true class, given label) [n, 2], from the `log_odds` [n, 3] of p, a and m."""
    fraud, false_alarm, missed = log_odds.T
    sign = np.where(given == ANOMALY, 1, -1)
    return np.column_stack(
        [log_expit(-fraud) + log_expit(sign * false_alarm), log_expit(fraud) + log_expit(-sign * missed)]
    )


def _posterior(log_odds: np.ndarray, given: np.ndarray) -> np.ndarray:
    joint = _log_joint(log_odds, given)
    return expit(joint[:, ANOMALY] - joint[:, NORMAL])


def class_rates(posterior: np.ndarray, given: np.ndarray, weights: ArrayLike | None = None) -> tuple[float, float]:
    """The two flip rates of the labels `given` [n], from each row's `posterior` and any `weights`."""
    sizes = weights_or_ones(weights, len(given))
    normal, fraud = sizes * (1 - posterior), sizes * posterior
    false_alarm = normal[given == ANOMALY].sum() / max(normal.sum(), 1)
    missed = fraud[given == NORMAL].sum() / max(fraud.sum(), 1)
    return float(false_alarm), float(missed)


def _restated(inputs: NormalScores, scaled: np.ndarray, log_odds: np.ndarray) -> ReviewedNoise:
    """The rates as a function of the log-odds of p in place of the pilot's, so that the pilot need not be kept."""
    logits = log_odds[:, 0]
    design = np.column_stack([np.ones(len(logits)), logits, scaled])
    penalty = np.diag([0, *[RIDGE * len(logits)] * (design.shape[1] - 1)])
    weights = np.linalg.solve(design.T @ design + penalty, design.T @ log_odds[:, 1:])
    return ReviewedNoise(inputs, weights.tolist(), [float(logits.min()), float(logits.max())])
