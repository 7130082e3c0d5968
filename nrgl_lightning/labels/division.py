"""Dividing the training labels into clean, confident and remaining sets."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import softplus

from nrgl_lightning.data.splits import Split
from nrgl_lightning.labels.noise import FlipRates

CLEAN = 0
CONFIDENT = 1
REMAINING = 2
SET_NAMES = ("clean", "confident", "remaining")
REMAINING_WEIGHT = 0.5


@dataclass(frozen=True)
class Division:
    """What each training node teaches each fold's model in the next epoch. All are [n, folds], or [n, 1] for all."""

    sets: Tensor  # CLEAN, CONFIDENT or REMAINING
    targets: Tensor  # in [0, 1]
    sample_weight: Tensor  # the weight ξ

    @classmethod
    def all_clean(cls, labels: Split) -> "Division":
        """The division before the first epoch."""
        shape = (len(labels), 1)
        return cls(torch.full(shape, CLEAN), labels.targets[:, None].float(), torch.ones(shape))

    @classmethod
    def join(cls, folds: Sequence["Division"]) -> "Division":
        """The divisions of several folds, side by side."""
        return cls(*(torch.cat([vars(fold)[name] for fold in folds], 1) for name in vars(folds[0])))

    @property
    def classes(self) -> Tensor:
        """[n]: the class that each node mostly teaches."""
        return (self.targets.mean(1) > 0.5).long()

    def figures(self, true_labels: Tensor | None = None) -> dict[str, float]:
        """Each set's size and, given `true_labels` [n], the share of its targets that are right, over the folds."""
        figures = {}
        for index, name in enumerate(SET_NAMES):
            inside = self.sets == index
            figures[f"size/{name}"] = float(inside.sum()) / inside.shape[1]
            if true_labels is not None:
                right = (self.targets > 0.5) == true_labels[:, None]
                figures[f"accuracy/{name}"] = float(right[inside].double().mean())
        return figures


def divide(logits: Tensor, labels: Split, percentile: float, confidence: float, rates: FlipRates | None) -> Division:
    """Divide the given `labels` [n] by the two views' `logits` [n, 2]. Verified and reviewed ones are clean.

    - Clean: the mutual loss −log P_ho(y) − log P_he(y) is at most its `percentile` quantile, or its mean.
    - Confident: not clean, both views predict the other class z, and μ = √(P_ho(z) P_he(z)) exceeds
      `confidence`. The target becomes z, with weight μ.
    - Remaining: the rest, which keep their label at half weight.

    That is the paper's rule. Given the flip `rates`, three changes protect the rare class: the quantile and
    mean are taken within each given class, P(z) also weighs the given label, and a new target is only μ sure.
    """
    given = labels.labels
    against = logits.double() * (1 - 2 * given[:, None])
    mutual_loss = softplus(against).sum(1)
    clean = labels.verified | labels.corrected
    groups = given if rates else torch.zeros_like(given)
    for group in groups.unique():
        losses = mutual_loss[groups == group]
        clean[groups == group] |= losses <= torch.maximum(quantile(losses, percentile), losses.mean())

    other_class = rates[:, None].wrong(logits.double(), given[:, None]) if rates else against.sigmoid()
    mu = other_class.prod(1).sqrt().float()
    confident = ~clean & (other_class > 0.5).all(1) & (mu > confidence)
    sets = torch.where(clean, CLEAN, torch.where(confident, CONFIDENT, REMAINING))
    targets = (labels.targets.float() - confident * (mu if rates else 1.0)).abs()
    sample_weight = torch.where(clean, 1.0, torch.where(confident, mu, REMAINING_WEIGHT))
    return Division(sets.to(torch.int8)[:, None], targets[:, None], sample_weight[:, None])


def quantile(values: Tensor, level: float) -> Tensor:
    """The smallest of `values` that has at least a share `level` of them at or below it."""
    return values.kthvalue(max(math.ceil(level * len(values)), 1)).values
