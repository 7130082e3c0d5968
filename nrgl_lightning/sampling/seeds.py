"""The weighted sampler of training nodes."""

import torch
from torch import Tensor


def seed_probability(degree: Tensor, targets: Tensor, trust: Tensor) -> Tensor:
    """P(i) ∝ √(1 + degree_i) × ξ_i / frequency of i's target class, in float64. `trust` is ξ."""
    frequency = torch.bincount(targets, minlength=2)[targets]
    weight = (1 + degree).double().sqrt() * trust / frequency
    return weight / weight.sum()


def draw(cumulative: Tensor, count: int, generator: torch.Generator) -> Tensor:
    """Draw `count` indices with replacement, given the float64 cumulative sum of their probabilities."""
    uniform = torch.rand(count, dtype=torch.float64, device=cumulative.device, generator=generator)
    return torch.searchsorted(cumulative, uniform * cumulative[-1], right=True)
