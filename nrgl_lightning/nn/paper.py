"""The network as published."""

from collections.abc import Iterator
from functools import partial
from itertools import chain

import torch
from torch import Tensor, nn

from nrgl_lightning.errors import require
from nrgl_lightning.nn.block import Block
from nrgl_lightning.nn.encoder import Encoder, Statistics
from nrgl_lightning.nn.filters import Filter
from nrgl_lightning.nn.network import Network


class PaperNetwork(Network):
    """The paper's two views.

    - w_ij = σ(a·[h_i ‖ h_j] / √d), with h = MLP(x) and the logit averaged over both orders.
    - Low-pass: H_l = (I + Ã_w) H_(l−1). High-pass: H_l = (I − α Ã_(1−w)) H_(l−1). Each has H_0 = MLP(X).
    - Each view has a linear classifier over [X ‖ H_1 ‖ … ‖ H_L]. The low-pass view scores.
    """

    merges_relations = True

    def __init__(self, width: int = 32, layers: int = 2, alpha: float = 0.1) -> None:
        """
        Args:
            width: The width d of the hidden vectors.
            layers: The number L of filter steps.
            alpha: The strength of the high-pass filter.
        """
        super().__init__()
        for name, size in {"width": width, "layers": layers}.items():
            require(size >= 1, f"model.network.{name}", size, "1 or more")
        self.width = width
        self.layers = layers
        self.alpha = alpha
        self.hops = layers + 1  # the outermost hop gives only the weighted degrees of the one before

    def build(self, encoder: Encoder, statistics: Statistics, num_relations: int, prior: float) -> None:
        encoder.build(statistics, 1, self.width)
        self.encoder = encoder
        self.discriminator, *stems = (
            nn.Sequential(nn.Linear(encoder.light_width, self.width), nn.ReLU(inplace=True)) for _ in range(3)
        )
        self.attention = nn.Linear(2 * self.width, 1, bias=False)
        self.stems = nn.ModuleList(stems)
        self.classifiers = nn.ParameterList(
            nn.Linear(self.width, self.layers, bias=False).weight for _ in range(2)
        )  # per view, the classifier's weights on H_1 … H_L
        self.direct = nn.Linear(encoder.width, 2)  # and its weights on X

    def homophily(self, block: Block) -> Tensor:
        a = self.attention.weight.view(2, self.width).mean(0) / self.width**0.5
        half = block.map_nodes(lambda x: (self.discriminator(self.encoder.light(x)) @ a).float(), self.hops)
        return block.add(half, self.layers).sigmoid()

    def embed(self, block: Block) -> tuple[Tensor, Tensor]:
        views = []
        for view, step in enumerate(self._filters(block)):
            h = block.map_nodes(partial(self._stem, view), self.layers)
            for hops in reversed(range(self.layers)):
                h = step(h, hops)
            views.append(block.seeds(h))
        return views[0], views[1]

    def contrastive_parameters(self) -> Iterator[nn.Parameter]:
        return chain(self.discriminator.parameters(), self.attention.parameters(), self.stems.parameters())

    def forward(self, block: Block) -> Tensor:
        # The filter F is linear, so Σ_l F^l H_0 c_l = F(H_0 c_1 + F(H_0 c_2 + …)): only scalars cross edges.
        views = []
        for view, step in enumerate(self._filters(block)):
            terms = block.map_nodes(partial(self._terms, view), self.layers)
            total = step(terms[:, -1:], self.layers - 1)
            for hops in reversed(range(self.layers - 1)):
                total = step(total + terms[: len(total), hops, None], hops)
            views.append(block.seeds(total))
        return (torch.cat(views, 1) + block.map_seeds(lambda x: self.direct(self.encoder(x))))[..., None]

    def decide(self, views: Tensor) -> Tensor:
        return views[:, 0]

    def _filters(self, block: Block) -> list[Filter]:
        low, high = self.view_weights(self.homophily(block))
        return [Filter(block, low, 1.0, self.layers), Filter(block, high, -self.alpha, self.layers)]

    def _stem(self, view: int, x: Tensor) -> Tensor:
        return self.stems[view](self.encoder.light(x))

    def _terms(self, view: int, x: Tensor) -> Tensor:
        return self._stem(view, x) @ self.classifiers[view].T
