"""The two losses, usable without a trainer."""

import torch
from torch import Tensor
from torch.nn import functional


def contrastive_loss(low: Tensor, high: Tensor, temperature: float = 0.5) -> Tensor:
    """NT-Xent between two views [B, d] of the same nodes.

    Each embedding's positive is its node's other view, and all other embeddings are its negatives:
    the mean over the 2B embeddings z of −log(exp(cos(z, z⁺) / τ) / Σ_(z' ≠ z) exp(cos(z, z') / τ)).
    """
    z = functional.normalize(torch.cat([low, high]).float(), dim=1)
    itself = torch.diag(z.new_full((len(z),), -torch.inf))
    others = torch.addmm(itself, z, z.T, alpha=1 / temperature).float().exp_().sum(1)  # τ bounds the exponent
    return others.log().mean() - (z[: len(low)] * z[len(low) :]).sum(1).mean() / temperature


def label_loss(logits: Tensor, targets: Tensor, weights: Tensor, flips: Tensor) -> Tensor:
    """Weighted cross-entropy of the labels that the predictions would give, once flipped by noise.

    Args:
        logits: [B, views, members], for the true class.
        targets: [B, members], in [0, 1].
        weights: [B, members]. The loss is the mean of weight × cross-entropy.
        flips: [B, members, 2]: the chance that the target says anomaly for a normal node, and the reverse.
            With zeros this is plain cross-entropy.
    """
    false_alarm, missed = flips[:, None].unbind(3)
    kept, logits, targets = (1 - false_alarm - missed).log(), logits.float(), targets[:, None]
    anomaly = torch.logaddexp(false_alarm.log(), kept + functional.logsigmoid(logits))
    normal = torch.logaddexp(missed.log(), kept + functional.logsigmoid(-logits))
    return -(weights[:, None] * (targets * anomaly + (1 - targets) * normal)).mean()
