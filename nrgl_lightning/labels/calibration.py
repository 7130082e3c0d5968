"""Flip rates and true-label probabilities, estimated from held-out noisy labels alone."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import expit
from torch import Tensor

MAX_RATE = 0.49


@dataclass(frozen=True)
class Calibration:
    """P(anomaly) = σ(slope × logit + intercept), and how often each class gets the other's label."""

    slope: float = 1.0
    intercept: float = 0.0
    normal_as_anomaly: float = 0.0
    anomaly_as_normal: float = 0.0

    def anomaly(self, logits: Tensor) -> Tensor:
        """The probability that a node truly is an anomaly."""
        return (self.slope * logits.double() + self.intercept).sigmoid()

    def observed(self, anomaly: Tensor) -> Tensor:
        """The probability that a node is labelled an anomaly, from the probability that it is one."""
        return self.normal_as_anomaly + (1 - self.normal_as_anomaly - self.anomaly_as_normal) * anomaly

    def posterior(self, anomaly: Tensor, labels: Tensor) -> Tensor:
        """The probability of an anomaly once the given label is known too."""
        if_anomaly = torch.where(labels == 1, 1 - self.anomaly_as_normal, self.anomaly_as_normal)
        if_normal = torch.where(labels == 1, self.normal_as_anomaly, 1 - self.normal_as_anomaly)
        return anomaly * if_anomaly / (anomaly * if_anomaly + (1 - anomaly) * if_normal)


def calibrate(logits: Tensor, labels: Tensor) -> Calibration:
    z, y = logits.double().numpy(), labels.double().numpy()
    mean, spread = z.mean(), z.std() + 1e-9
    z = (z - mean) / spread

    def loss(t: np.ndarray) -> tuple[float, np.ndarray]:
        a, b, e0, e1 = t
        p = expit(a * z + b)
        q = e0 + (1 - e0 - e1) * p
        g = (q - y) / (q * (1 - q))
        u = g * (1 - e0 - e1) * p * (1 - p)
        value = -(y * np.log(q) + (1 - y) * np.log(1 - q)).sum() + 2 * (e0 + e1) + 0.02 * a * a
        return value, np.array([u @ z + 0.04 * a, u.sum(), g @ (1 - p) + 2, 2 - g @ p])

    bounds = [(0, 30), (-40, 40), (1e-4, MAX_RATE), (1e-4, MAX_RATE)]
    a, b, e0, e1 = minimize(loss, [2, -2, 0.1, 0.1], jac=True, bounds=bounds).x.tolist()
    return Calibration(float(a / spread), float(b - a * mean / spread), e0, e1)
