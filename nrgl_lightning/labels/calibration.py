"""True-label probabilities and flip rates, fitted to held-out noisy labels."""

from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from torch import Tensor

from nrgl_lightning.labels.noise import FlipRates

RATE_BOUNDS = (1e-4, 0.49)
RATE_PRIOR, SLOPE_PRIOR = 4.0, 2.0


@dataclass(frozen=True)
class Calibration:
    """P(anomaly) = σ(slope × logit + intercept), and the noise between that truth and the labels."""

    slope: float = 1.0
    intercept: float = 0.0
    rates: FlipRates = field(default_factory=FlipRates)

    def anomaly(self, logits: Tensor) -> Tensor:
        """The probability that each node truly is an anomaly."""
        return (self.slope * logits.double() + self.intercept).sigmoid()


def calibrate(logits: Tensor, labels: Tensor, verified: Tensor, start: FlipRates) -> Calibration:
    """Maximise the labels' likelihood, with weak priors for little noise and a slope of 1."""
    z, y, noisy = logits.double().numpy(), labels.double().numpy(), (~verified).double().numpy()

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        log_slope, intercept, false_alarm, missed = point
        scaled, kept = np.exp(log_slope) * z, 1 - noisy * (false_alarm + missed)
        p = expit(scaled + intercept)
        q = (noisy * false_alarm + kept * p).clip(1e-9, 1 - 1e-9)
        by_q = (q - y) / (q * (1 - q))
        by_logit = by_q * kept * p * (1 - p)
        value = -np.log(np.where(y, q, 1 - q)).sum() + RATE_PRIOR * (false_alarm + missed) + SLOPE_PRIOR * log_slope**2
        by_rates = RATE_PRIOR + (by_q * noisy) @ np.stack([1 - p, -p], 1)
        return value, np.array([by_logit @ scaled + 2 * SLOPE_PRIOR * log_slope, by_logit.sum(), *by_rates])

    first = [0, 0, *np.clip([start.normal_as_anomaly, start.anomaly_as_normal], 0.01, RATE_BOUNDS[1])]
    log_slope, intercept, *rates = minimize(
        loss, first, jac=True, bounds=[(-5, 5), (-30, 30), *[RATE_BOUNDS] * 2]
    ).x.tolist()
    return Calibration(float(np.exp(log_slope)), intercept, FlipRates(*rates))
