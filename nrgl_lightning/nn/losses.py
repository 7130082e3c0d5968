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
    similarity = (z / temperature @ z.T).float()
    similarity.diagonal().fill_(-torch.inf)
    return functional.cross_entropy(similarity, torch.arange(len(z), device=z.device).roll(len(low)))


def label_loss(logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """The mean over nodes and views of ξ × cross-entropy, for `logits` [B, views] and ξ = `weights` [B]."""
    return (weights[:, None] * functional.softplus(logits.float() * (1 - 2 * targets[:, None]))).mean()
