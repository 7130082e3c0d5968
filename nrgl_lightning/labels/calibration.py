"""True-label probabilities and flip rates, fitted to held-out noisy labels."""

from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from torch import Tensor

from nrgl_lightning.labels.noise import FlipRates

RATE_BOUNDS = (1e-4, 0.49)
RATE_PRIOR, SLOPE_PRIOR = 2.0, 1.0
LIKE_RATES = 0.03  # the scale of the prior's difference between the two rates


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
    """Maximise the labels' likelihood, with weak priors for little noise and for a slope of 1.

    Where no node is surely an anomaly, the labels hardly show how many anomalies were missed. So the more false
    alarms there are, the more a third prior expects the two rates to be alike. Its tails are heavy, so that
    good evidence overrules it. Nor may the fit call all misses mere uncertainty: it keeps half of the rate in
    `start`, which the top of the ranking shows, less the false alarms.
    """
    z, y, noisy = logits.double().numpy(), labels.double().numpy(), (~verified).double().numpy()
    pull = min(25 * start.normal_as_anomaly, 3)

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        log_slope, intercept, false_alarm, missed = point
        scaled, kept = np.exp(log_slope) * z, 1 - noisy * (false_alarm + missed)
        p, gap = expit(scaled + intercept), (missed - false_alarm) / LIKE_RATES
        q = (noisy * false_alarm + kept * p).clip(1e-9, 1 - 1e-9)
        priors = RATE_PRIOR * (false_alarm + missed) + SLOPE_PRIOR * log_slope**2 + pull * np.log1p(gap**2)
        by_q, by_gap = (q - y) / (q * (1 - q)), 2 * pull * gap / (1 + gap**2) / LIKE_RATES
        by_logit = by_q * kept * p * (1 - p)
        by_rates = RATE_PRIOR + (by_q * noisy) @ np.stack([1 - p, -p], 1) + [-by_gap, by_gap]
        gradient = [by_logit @ scaled + 2 * SLOPE_PRIOR * log_slope, by_logit.sum(), *by_rates]
        return priors - np.log(np.where(y, q, 1 - q)).sum(), np.array(gradient)

    rates = np.clip([start.normal_as_anomaly, start.anomaly_as_normal], 0.01, RATE_BOUNDS[1])
    fewest = max(start.anomaly_as_normal / 2 - start.normal_as_anomaly, RATE_BOUNDS[0])
    bounds = [(-5, 5), (-30, 30), RATE_BOUNDS, (fewest, RATE_BOUNDS[1])]
    fits = (minimize(loss, [0, 0, rates[0], missed], jac=True, bounds=bounds) for missed in rates)
    log_slope, intercept, *fitted = min(fits, key=lambda fit: fit.fun).x.tolist()
    return Calibration(float(np.exp(log_slope)), intercept, FlipRates(*fitted))
