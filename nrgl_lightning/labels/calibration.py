"""Fitting the calibration to out-of-fold logits and noisy labels."""

import math

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from torch import Tensor

from nrgl_lightning.labels.decision import Calibration
from nrgl_lightning.labels.estimates import LEAST_KEPT
from nrgl_lightning.labels.noise import LEAST_LIKELIHOOD, FlipRates
from nrgl_lightning.metrics import weighted

SLOPE_PRIOR = 1.0  # the weight of a prior for a slope of 1, which matters only where labels are few
SHORTFALL_PRIOR = 4.0  # The weight of a prior for no shortfall, since a few rows at the top must not cap all scores.
LOG_SLOPE_BOUNDS = (-5, 5)
INTERCEPT_BOUNDS = (-60, 60)
MAX_END = 0.9  # Neither the floor nor the shortfall may exceed this.
START_END = 0.25  # The fit starts with this shortfall, and with a floor of this share of the rate of anomaly labels.
STEPS_PER_LOGIT = 64  # far finer than any calibration can tell apart
STEPS_PER_RATE = 32  # rows whose flip rates are this close share their mean


def calibrate(logits: Tensor, targets: Tensor, rates: FlipRates, weights: Tensor | None = None) -> Calibration:
    """Maximise the likelihood of `targets` [n], which were flipped at `rates`. Each counts by any `weights` [n]."""
    x, share, false_alarm, missed, counts = _grouped(logits, targets, rates, weights)
    kept = np.maximum(1 - false_alarm - missed, LEAST_KEPT)
    num_anomalies = max(counts @ share, 1)

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        log_slope, intercept, root_floor, root_shortfall = point
        scaled = math.exp(log_slope) * x
        visible = expit(scaled + intercept)
        rest, reach = 1 - root_floor**2, 1 - root_shortfall**2
        score = 1 - rest * (1 - reach * visible)
        anomaly = false_alarm + kept * score + LEAST_LIKELIHOOD
        normal = missed + kept * (1 - score) + LEAST_LIKELIHOOD
        log_likelihood = counts @ (share * np.log(anomaly) + (1 - share) * np.log(normal))

        by_score = counts * kept * (share / anomaly - (1 - share) / normal)
        by_logit = by_score * rest * reach * visible * (1 - visible)
        gradient = [
            by_logit @ scaled - 2 * SLOPE_PRIOR * log_slope,
            by_logit.sum(),
            2 * root_floor * by_score @ (1 - reach * visible),
            -2 * root_shortfall * (rest * by_score @ visible + SHORTFALL_PRIOR / reach),
        ]
        log_prior = SHORTFALL_PRIOR * math.log(reach) - SLOPE_PRIOR * log_slope**2
        return -(log_prior + log_likelihood) / num_anomalies, -np.array(gradient) / num_anomalies

    start = [0, 0, math.sqrt(START_END * num_anomalies / counts.sum()), math.sqrt(START_END)]
    bounds = [LOG_SLOPE_BOUNDS, INTERCEPT_BOUNDS, *[(0, math.sqrt(MAX_END))] * 2]
    log_slope, intercept, root_floor, root_shortfall = minimize(loss, start, jac=True, bounds=bounds).x.tolist()
    return Calibration(math.exp(log_slope), intercept, root_floor**2, root_shortfall**2)


def _grouped(logits: Tensor, targets: Tensor, rates: FlipRates, weights: Tensor | None) -> list[np.ndarray]:
    """For each group of rows with like logits and rates: its mean logit, target and two rates, and its count.

    A fit then takes the same time at any size.
    """
    keys = (logits.double() * STEPS_PER_LOGIT).round().long()
    for rate in (rates.normal_as_anomaly, rates.anomaly_as_normal):
        keys = keys * (STEPS_PER_RATE + 1) + (rate * STEPS_PER_RATE).ceil().long()
    _, group = np.unique(keys.numpy(), return_inverse=True)
    counts = np.bincount(group, weights)
    columns = (logits, targets, rates.normal_as_anomaly, rates.anomaly_as_normal)
    return [*(np.bincount(group, weighted(values, weights).numpy()) / counts for values in columns), counts]
