"""Judging plain out-of-fold logits, from any model: how good they are, and what to decide from them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from itertools import permutations

import numpy as np
import torch
from torch import Tensor

from nrgl_lightning.data.splits import Split
from nrgl_lightning.labels.calibration import calibrate
from nrgl_lightning.labels.decision import Calibration, blend
from nrgl_lightning.labels.estimates import KnownErrors, NoiseEstimate, estimate_noise
from nrgl_lightning.labels.groups import NO_GROUPS, RowGroups
from nrgl_lightning.labels.noise import LEAST_LIKELIHOOD, NoiseModel, is_mature, ranking_of
from nrgl_lightning.metrics import weighted

BLEND_STEPS = 20  # the weights that are tried are twentieths
# The penalty, in nats, on the squared distance from equal influence. It matters where labels are few.
BLEND_PRIOR = 6.0
LEAST_SPREAD = 1e-6  # Stands in for the spread of a member whose logits are all equal.


@dataclass(frozen=True)
class Predictions:
    """Given labels, and a model's out-of-fold logits [n] for their nodes."""

    logits: Tensor
    labels: Split

    def __getitem__(self, rows: slice | Tensor) -> "Predictions":
        return Predictions(self.logits[rows], self.labels.take(rows))

    def log_likelihood(self, noise: NoiseModel) -> float:
        """The log-probability of all labels, allowing for `noise`."""
        each = noise.rates(self.labels).log_likelihood(self.logits.double(), self.labels.targets)
        return float(weighted(each.clamp(min=math.log(LEAST_LIKELIHOOD)), self.labels.fit_weights).sum())

    def calibrated_log_likelihood(self) -> float:
        """The log-probability of all labels once the logits are calibrated to them, so that only the ranking counts."""
        as_given = NoiseModel()
        return Predictions(self.calibrate(as_given).log_odds(self.logits), self.labels).log_likelihood(as_given)

    def estimate_noise(self, known: KnownErrors, groups: RowGroups = NO_GROUPS) -> NoiseEstimate:
        """How many labels are wrong, of those whose reports have had time to come.

        Copies of a row count once. All rows of a person count, but are only as certain as one.
        """
        mature = is_mature(self.labels)
        if groups.copies is not None:
            mature &= groups.copies[self.labels.nodes] == self.labels.nodes
        labels = self.labels.take(mature)
        return estimate_noise(ranking_of(self.logits[mature], labels, groups.persons), labels.verified.numpy(), known)

    def calibrate(self, noise: NoiseModel) -> Calibration:
        """The calibration under which the labels are likeliest."""
        return calibrate(self.logits, self.labels.targets, noise.rates(self.labels), self.labels.fit_weights)


def blend_weights(by_member: Mapping[str, Tensor], labels: Split) -> dict[str, float]:
    """The members' weights, which sum to 1, under which `labels` are likeliest. A weight may be 0.

    Every blend is judged once it is calibrated. Else a timid member would win weight for merely damping a bold one.
    """
    spreads = torch.stack([_spread(logits, labels) for logits in by_member.values()]).clamp(min=LEAST_SPREAD)

    def as_weights(steps: tuple[int, ...]) -> dict[str, float]:
        return {name: count / sum(steps) for name, count in zip(by_member, steps, strict=True)}

    @cache
    def log_posterior(steps: tuple[int, ...]) -> float:
        influence = torch.tensor(steps) * spreads
        prior = -BLEND_PRIOR * float((influence / influence.sum() - 1 / len(steps)).square().sum())
        return prior + Predictions(blend(by_member, as_weights(steps)), labels).calibrated_log_likelihood()

    # Start from the best of an even blend and each member alone, then move one step at a time while that helps.
    unit = np.eye(len(by_member), dtype=int)
    even = np.bincount(np.arange(BLEND_STEPS) % len(unit), minlength=len(unit))
    steps = max((tuple(start.tolist()) for start in (even, *BLEND_STEPS * unit)), key=log_posterior)
    while True:
        moves = [tuple((steps + up - down).tolist()) for up, down in permutations(unit, 2)]
        best = max([steps, *(move for move in moves if min(move) >= 0)], key=log_posterior)
        if best == steps:
            return as_weights(steps)
        steps = best


def _spread(logits: Tensor, labels: Split) -> Tensor:
    """The weighted standard deviation of `logits` [n]."""
    weights = labels.fit_weights
    return logits.double().std() if weights is None else logits.double().cov(aweights=weights).sqrt()
