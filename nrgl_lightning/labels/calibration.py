"""Fitting the calibration to out-of-fold logits and noisy labels."""

import math

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor

from nrgl_lightning.labels.decision import Calibration, between_ends
from nrgl_lightning.labels.noise import LEAST_LOG_LIKELIHOOD, FlipRates

SLOPE_PRIOR = 1.0  # the weight of a prior for a slope of 1, which matters only where labels are few
LOG_SLOPE_BOUNDS = (-5, 5)
INTERCEPT_BOUNDS = (-60, 60)
MAX_END = 0.9  # of the floor and of the shortfall
START_END = 0.25  # the shortfall, and the floor as a share of the rate of anomaly labels
STEPS_PER_LOGIT = 64  # far finer than any calibration can tell apart
STEPS_PER_RATE = 32  # rows whose flip rates are this close share their mean


def calibrate(logits: Tensor, targets: Tensor, rates: FlipRates) -> Calibration:
    """Maximise the likelihood of `targets` [n], which were flipped at `rates`."""
    with torch.inference_mode(False), torch.enable_grad():  # Lightning validates without gradients
        logits, targets, rates, counts = _grouped(logits, targets, rates)
        num_anomalies = max(float(counts @ targets), 1)

        def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
            parameters = torch.tensor(point, requires_grad=True)
            log_slope, intercept, root_floor, root_shortfall = parameters
            log_odds = between_ends(log_slope.exp() * logits + intercept, root_floor**2, root_shortfall**2)
            anomaly = rates.log_likelihood(log_odds, torch.ones_like(targets)).clamp(min=LEAST_LOG_LIKELIHOOD)
            normal = rates.log_likelihood(log_odds, torch.zeros_like(targets)).clamp(min=LEAST_LOG_LIKELIHOOD)
            log_likelihood = counts @ torch.lerp(normal, anomaly, targets)
            total = (SLOPE_PRIOR * log_slope**2 - log_likelihood) / num_anomalies
            return total.item(), torch.autograd.grad(total, parameters)[0].numpy()

        start = [0, 0, math.sqrt(START_END * num_anomalies / float(counts.sum())), math.sqrt(START_END)]
        bounds = [LOG_SLOPE_BOUNDS, INTERCEPT_BOUNDS, *[(0, math.sqrt(MAX_END))] * 2]
        log_slope, intercept, root_floor, root_shortfall = minimize(loss, start, jac=True, bounds=bounds).x.tolist()
    return Calibration(math.exp(log_slope), intercept, root_floor**2, root_shortfall**2)


def _grouped(logits: Tensor, targets: Tensor, rates: FlipRates) -> tuple[Tensor, Tensor, FlipRates, Tensor]:
    """The means and the count of each group of rows with like logits and rates. A fit then ignores the size."""
    keys = (logits.double() * STEPS_PER_LOGIT).round().long()
    for rate in (rates.normal_as_anomaly, rates.anomaly_as_normal):
        keys = keys * (STEPS_PER_RATE + 1) + (rate * STEPS_PER_RATE).ceil().long()
    _, group, counts = keys.unique(return_inverse=True, return_counts=True)

    def mean(values: Tensor) -> Tensor:
        return torch.bincount(group, values.double()) / counts

    mean_rates = FlipRates(mean(rates.normal_as_anomaly), mean(rates.anomaly_as_normal))
    return mean(logits), mean(targets), mean_rates, counts.double()
