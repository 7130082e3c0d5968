"""The two losses, usable without a trainer."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from nrgl_lightning.labels.noise import FlipRates


def contrastive_loss(low: Tensor, high: Tensor, temperature: float = 0.5) -> Tensor:
    """NT-Xent between two views [B, d] of the same nodes.

    Each embedding's positive is its node's other view, and all other embeddings are its negatives:
    the mean over the 2B embeddings z of −log(exp(cos(z, z⁺) / τ) / Σ_(z' ≠ z) exp(cos(z, z') / τ)).
    """
    z = functional.normalize(torch.cat([low, high]).float(), dim=1)
    itself = torch.diag(z.new_full((len(z),), -torch.inf))
    others = torch.addmm(itself, z, z.T, alpha=1 / temperature).float().exp_().sum(1)  # τ bounds the exponent
    return others.log().mean() - (z[: len(low)] * z[len(low) :]).sum(1).mean() / temperature


def label_loss(logits: Tensor, targets: Tensor, weights: Tensor, rates: FlipRates, preference: float = 1.0) -> Tensor:
    """Weighted cross-entropy of the labels that the predictions would give, once flipped by noise.

    Args:
        logits: [B, views, members], for the true class.
        targets: [B, members], in [0, 1].
        weights: [B, members]. The loss is the mean of weight × cross-entropy.
        rates: [B, members]. With zeros this is plain cross-entropy.
        preference: How many times as likely an anomaly label is to be drawn. The predicted odds of that label are
            multiplied by it, as in a case-control study, so that the logits stay those of all rows.
    """
    log_likelihood = rates[:, None].log_likelihood(logits.float(), targets[:, None])
    if preference != 1:
        anomaly = rates[:, None].log_likelihood(logits.float(), targets.new_ones(())).exp()
        log_likelihood = log_likelihood + targets[:, None] * math.log(preference) - ((preference - 1) * anomaly).log1p()
    return -(weights[:, None] * log_likelihood).mean()
