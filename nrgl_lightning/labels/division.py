"""Dividing the training labels into clean, confident and remaining sets."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

CLEAN, CONFIDENT, REMAINING = 0, 1, 2
SET_NAMES = ("clean", "confident", "remaining")
REMAINING_TRUST = 0.5


@dataclass(frozen=True)
class Division:
    """What each training node teaches in the next epoch."""

    sets: Tensor  # [n] CLEAN, CONFIDENT or REMAINING
    targets: Tensor  # [n] 0 or 1
    trust: Tensor  # [n] the weight ξ

    @classmethod
    def all_clean(cls, labels: Tensor) -> "Division":
        return cls(torch.full_like(labels, CLEAN), labels, torch.ones(len(labels), device=labels.device))


def divide(
    logits: Tensor, labels: Tensor, verified: Tensor, percentile: float, confidence: float
) -> Division:
    """Divide the given `labels` [n] by the two views' `logits` [n, 2]. Verified labels are always clean.

    - Clean: the mutual loss −log P_ho(y) − log P_he(y) is at most its `percentile` quantile, or its mean.
    - Confident: not clean, both views predict the other class z, and μ = √(P_ho(z) P_he(z)) exceeds
      `confidence`. The target becomes z, with weight μ.
    - Remaining: the rest, which keep their label at half weight.
    """
    margin = logits.double() * (2 * labels[:, None] - 1)
    mutual = -logsigmoid(margin).sum(1)
    clean = verified | (mutual <= torch.maximum(quantile(mutual, percentile), mutual.mean()))
    mu = logsigmoid(-margin).mean(1).exp().float()
    confident = ~clean & (margin < 0).all(1) & (mu > confidence)
    return Division(
        sets=torch.where(clean, CLEAN, torch.where(confident, CONFIDENT, REMAINING)),
        targets=labels ^ confident,
        trust=torch.where(clean, 1.0, torch.where(confident, mu, REMAINING_TRUST)),
    )


def quantile(values: Tensor, level: float) -> Tensor:
    """The smallest of `values` that has at least a share `level` of them at or below it."""
    return values.kthvalue(max(math.ceil(level * len(values)), 1)).values
