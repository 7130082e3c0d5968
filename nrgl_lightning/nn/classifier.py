"""One view's classifier, for all folds at once, and the head of the contrastive loss."""

import torch
from torch import Tensor, nn

from nrgl_lightning.nn.dropout import dropout

MIX_SCALE = 0.1  # of the first weights on the messages, so that a node's own columns lead at first
OUTPUT_SCALE = 0.3  # so that the first logits are near the prior
PROJECTION_WIDTHS = (32, 16)


class ViewClassifier(nn.Module):
    """A gate per relation on the messages, then a residual layer and a logit. Members share no weights.

    Args:
        members: The number of classifiers, one per fold.
        width: The hidden width of each.
        relations: The number of relations.
        shared_width: The width of the part of a message that all members read.
        own_width: 1 if a message ends in one value for each member, else 0.
        prior: The logit to start from.
        dropout: The share of hidden units that is dropped in training.
    """

    def __init__(
        self, members: int, width: int, relations: int, shared_width: int, own_width: int, prior: float, dropout: float
    ) -> None:
        super().__init__()
        self.dropout = dropout
        self.shared_width = shared_width
        self.gate = nn.Parameter(torch.ones(relations, 1))
        self.mix = nn.Parameter(MIX_SCALE * torch.randn(members, relations * (shared_width + own_width), width))
        self.hidden_weight = nn.Parameter(torch.randn(members, width, width) / width**0.5)
        self.hidden_bias = nn.Parameter(torch.zeros(members, 1, width))
        self.weight = nn.Parameter(OUTPUT_SCALE * torch.randn(members, width, 1) / width**0.5)
        self.bias = nn.Parameter(torch.full((members, 1, 1), prior))

    def forward(self, hidden: Tensor, messages: Tensor | None = None) -> Tensor:
        """Logits [n, members] from `hidden` [members, n, width] and `messages` [n, relations, message width].

        A member reads only its own part of a message, since the others have seen the labels that it holds out.
        """
        if messages is not None:
            gated = messages * self.gate
            read = gated[..., : self.shared_width].flatten(1).expand(len(hidden), -1, -1)
            if gated.shape[2] > self.shared_width:
                read = torch.cat([read, gated[..., self.shared_width :].permute(2, 0, 1)], 2)
            hidden = torch.baddbmm(hidden, read, self.mix)
        hidden = hidden.relu()
        if self.training:  # drawing a mask for each member would take a tenth of the step
            hidden = hidden * dropout(torch.ones_like(hidden[:1]), self.dropout, training=True)
        hidden = torch.bmm(hidden, self.hidden_weight).add_(self.hidden_bias).relu_() + hidden
        return ((hidden * self.weight.mT).sum(2) + self.bias[:, 0]).T  # a matrix product with one column is slower


def projection_head(width: int) -> nn.Module:
    """The small network through which embeddings of this `width` are contrasted."""
    hidden, output = PROJECTION_WIDTHS
    return nn.Sequential(nn.Linear(width, hidden), nn.ReLU(), nn.Linear(hidden, output))
