"""The weighted sampler of training nodes."""

import torch
from torch import Tensor

from nrgl_lightning.metrics import weighted
from nrgl_lightning.utils.seeding import stream

LEAST_RISK = 1e-9


def seed_probability(
    degree: Tensor, classes: Tensor, sample_weight: Tensor, strength: float = 1.0, row_weights: Tensor | None = None
) -> Tensor:
    """P(i) ∝ ξ_i × (√(1 + degree_i) / frequency of i's class) ^ `strength`, in float64. `sample_weight` is ξ.

    A row is drawn as often as all the rows that any `row_weights` let it stand for.
    """
    frequency = torch.bincount(classes, row_weights, minlength=2)[classes]
    weight = weighted(sample_weight, row_weights) * ((1 + degree).double().sqrt() / frequency) ** strength
    return weight / weight.sum()


def towards_hard_normals(probability: Tensor, classes: Tensor, risk: Tensor) -> Tensor:
    """The chances with half of the normal rows' share dealt out by their `risk`.

    In a large log, the normal rows that look like fraud are so few that even draws would hardly ever meet them.
    """
    normal = probability * (classes == 0)
    by_risk = normal * risk.double().clamp(min=LEAST_RISK)
    return probability + (by_risk * normal.sum() / by_risk.sum() - normal).nan_to_num() / 2


def representative(weights: Tensor | None) -> Tensor | slice:
    """Rows that, without their `weights`, look like all that they stand for. Their number is Kish's effective one."""
    if weights is None:
        return slice(None)
    return draw(weights, round(float(weights.sum() ** 2 / (weights @ weights))), stream(0, "representative"))


def draw(probability: Tensor, count: int, generator: torch.Generator) -> Tensor:
    """Draw `count` indices with replacement, in random order.

    The draws are systematic: i comes count × P(i) times, rounded up or down at random. Independent draws
    would repeat some wrong labels by chance, and the model would learn those.
    """
    cumulative = probability.double().cumsum(0)
    offset = torch.rand(1, dtype=torch.float64, generator=generator)
    points = (torch.randperm(count, generator=generator) + offset) / count * cumulative[-1]
    return torch.searchsorted(cumulative, points, right=True).clamp(max=len(probability) - 1)
