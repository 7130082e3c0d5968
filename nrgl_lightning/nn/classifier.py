"""One view's classifier, for all members of the ensemble at once."""

import torch
from torch import Tensor, nn

from nrgl_lightning.nn.dropout import dropout


class ViewClassifier(nn.Module):
    """A gate per relation on the messages, then a residual layer and a logit. Members share no weights."""

    def __init__(self, members: int, width: int, relations: int, key_width: int, prior: float, dropout: float) -> None:
        super().__init__()
        self.dropout = dropout
        self.gate = nn.Parameter(torch.ones(relations, 1))
        self.mix = nn.Parameter(0.1 * torch.randn(members, relations * (key_width + 1), width))
        self.hidden_weight = nn.Parameter(torch.randn(members, width, width) / width**0.5)
        self.hidden_bias = nn.Parameter(torch.zeros(members, 1, width))
        self.weight = nn.Parameter(0.3 * torch.randn(members, width, 1) / width**0.5)
        self.bias = nn.Parameter(torch.full((members, 1, 1), prior))

    def forward(self, hidden: Tensor, messages: Tensor | None = None) -> Tensor:
        """Logits [n, members] from `hidden` [members, n, width] and `messages` [n, relations, keys + members].

        A member reads only its own opinions, since the others have seen the labels that it holds out.
        """
        if messages is not None:
            members, gated = len(hidden), messages * self.gate
            keys, opinions = gated[..., :-members].flatten(1), gated[..., -members:].permute(2, 0, 1)
            hidden = hidden + torch.cat([keys.expand(members, -1, -1), opinions], 2) @ self.mix
        hidden = dropout(hidden.relu(), self.dropout, self.training)
        hidden = hidden + torch.baddbmm(self.hidden_bias, hidden, self.hidden_weight).relu()
        return torch.baddbmm(self.bias, hidden, self.weight)[..., 0].T
