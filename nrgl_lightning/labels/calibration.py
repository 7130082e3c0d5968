"""From logits to the probability of the true class, fitted to held-out noisy labels."""

from dataclasses import dataclass, field

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor

from nrgl_lightning.labels.noise import FlipRates

SLOPE_PRIOR = 1.0  # the weight of a prior for a slope of 1, which matters only where labels are few
LOG_SLOPE_BOUNDS = (-5, 5)
INTERCEPT_BOUNDS = (-60, 60)
MAX_FLOOR = 0.9
STEPS_PER_LOGIT = 256  # far finer than any calibration can tell apart


@dataclass(frozen=True)
class Calibration:
    """P(anomaly) = floor + (1 − floor) × σ(slope × logit + intercept), and the noise between that and the labels.

    The floor is the share of anomalies among the rows that look normal.
    """

    slope: float = 1.0
    intercept: float = 0.0
    floor: float = 0.0
    rates: FlipRates = field(default_factory=FlipRates)

    def visible(self, logits: Tensor) -> Tensor:
        """The probability that each node is an anomaly of the kind that the model can see."""
        return (self.slope * logits.double() + self.intercept).sigmoid()

    def anomaly(self, logits: Tensor) -> Tensor:
        """The probability that each node truly is an anomaly."""
        return self.floor + (1 - self.floor) * self.visible(logits)


def calibrate(logits: Tensor, labels: Tensor, verified: Tensor, rates: FlipRates) -> Calibration:
    """Maximise the likelihood of `labels` [n], which were flipped at `rates` unless they are `verified`.

    False alarms explain the anomaly labels on normal-looking rows, so with them there is no floor.
    """
    has_floor = rates.normal_as_anomaly == 0
    with torch.inference_mode(False), torch.enable_grad():  # Lightning validates without gradients
        logits, labels, verified, counts = _grouped(logits, labels, verified)
        num_anomalies = max(float(counts @ labels.double()), 1)

        def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
            parameters = torch.tensor(point, requires_grad=True)
            log_slope, intercept, root_floor = parameters
            floor = root_floor**2 * has_floor
            anomaly = floor + (1 - floor) * (log_slope.exp() * logits + intercept).sigmoid()
            exact = FlipRates().likelihood(anomaly, labels)
            likelihood = torch.where(verified, exact, rates.likelihood(anomaly, labels))
            total = (SLOPE_PRIOR * log_slope**2 - counts @ likelihood.log()) / num_anomalies
            return total.item(), torch.autograd.grad(total, parameters)[0].numpy()

        start = [0, 0, (num_anomalies / float(counts.sum()) / 4) ** 0.5]
        bounds = [LOG_SLOPE_BOUNDS, INTERCEPT_BOUNDS, (0, MAX_FLOOR**0.5)]
        log_slope, intercept, root_floor = minimize(loss, start, jac=True, bounds=bounds).x.tolist()
    return Calibration(float(np.exp(log_slope)), intercept, root_floor**2 * has_floor, rates)


def _grouped(logits: Tensor, labels: Tensor, verified: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The distinct rounded logits, labels and marks, with their counts. The fit's cost then ignores the size."""
    keys = 4 * (logits.double() * STEPS_PER_LOGIT).round().long() + 2 * labels + verified
    keys, counts = keys.unique(return_counts=True)
    return (keys >> 2).double() / STEPS_PER_LOGIT, (keys >> 1) & 1, (keys & 1).bool(), counts.double()
