"""Dividing the training labels into clean, confident and remaining sets."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import softplus

from nrgl_lightning.labels.noise import FlipRates

CLEAN, CONFIDENT, REMAINING = 0, 1, 2
SET_NAMES = ("clean", "confident", "remaining")
REMAINING_TRUST = 0.5


@dataclass(frozen=True)
class Division:
    """What each training node teaches each member in the next epoch. All are [n, members], or [n, 1] for all."""

    sets: Tensor  # CLEAN, CONFIDENT or REMAINING
    targets: Tensor  # in [0, 1]
    trust: Tensor  # the weight ξ

    @classmethod
    def all_clean(cls, labels: Tensor) -> "Division":
        return cls(torch.full((len(labels), 1), CLEAN), labels[:, None].float(), torch.ones(len(labels), 1))

    @classmethod
    def join(cls, members: Sequence["Division"]) -> "Division":
        return cls(*(torch.cat([vars(member)[name] for member in members], 1) for name in vars(members[0])))


def divide(
    logits: Tensor, labels: Tensor, verified: Tensor, percentile: float, confidence: float, rates: FlipRates | None
) -> Division:
    """Divide the given `labels` [n] by the two views' `logits` [n, 2]. Verified labels are always clean.

    - Clean: the mutual loss −log P_ho(y) − log P_he(y) is at most its `percentile` quantile, or its mean.
    - Confident: not clean, both views predict the other class z, and μ = √(P_ho(z) P_he(z)) exceeds
      `confidence`. The target becomes z, with weight μ.
    - Remaining: the rest, which keep their label at half weight.

    That is the paper's rule. Given the flip `rates`, three changes protect the rare class: the quantile and
    mean are taken within each given class, P(z) also weighs the given label, and a new target is only μ sure.
    """
    against = logits.double() * (1 - 2 * labels[:, None])
    mutual, clean = softplus(against).sum(1), verified.clone()
    groups = labels if rates else torch.zeros_like(labels)
    for members in (groups == group for group in groups.unique()):
        losses = mutual[members]
        clean[members] |= losses <= torch.maximum(quantile(losses, percentile), losses.mean())
    other = rates.wrong(logits.double().sigmoid(), labels[:, None]) if rates else against.sigmoid()
    mu = other.prod(1).sqrt().float()
    confident = ~clean & (other > 0.5).all(1) & (mu > confidence)
    return Division(
        sets=torch.where(clean, CLEAN, torch.where(confident, CONFIDENT, REMAINING)).to(torch.int8)[:, None],
        targets=(labels - confident * (mu if rates else 1.0)).abs()[:, None],
        trust=torch.where(clean, 1.0, torch.where(confident, mu, REMAINING_TRUST))[:, None],
    )


def quantile(values: Tensor, level: float) -> Tensor:
    """The smallest of `values` that has at least a share `level` of them at or below it."""
    return values.kthvalue(max(math.ceil(level * len(values)), 1)).values
