"""The weighted sampler of training nodes."""

import torch
from torch import Tensor


def seed_probability(degree: Tensor, classes: Tensor, sample_weight: Tensor, strength: float = 1.0) -> Tensor:
    """P(i) ∝ ξ_i × (√(1 + degree_i) / frequency of i's class) ^ `strength`, in float64. `sample_weight` is ξ."""
    frequency = torch.bincount(classes, minlength=2)[classes]
    weight = sample_weight * ((1 + degree).double().sqrt() / frequency) ** strength
    return weight / weight.sum()


def draw(probability: Tensor, count: int, generator: torch.Generator) -> Tensor:
    """Draw `count` indices with replacement, in random order.

    The draws are systematic: i comes count × P(i) times, rounded up or down at random. Independent draws
    would repeat some wrong labels by chance, and the model would learn those.
    """
    cumulative = probability.double().cumsum(0)
    offset = torch.rand(1, dtype=torch.float64, generator=generator)
    points = (torch.randperm(count, generator=generator) + offset) / count * cumulative[-1]
    return torch.searchsorted(cumulative, points, right=True).clamp(max=len(probability) - 1)
