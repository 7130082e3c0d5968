"""The default network."""

from collections.abc import Iterator, Sequence
from inspect import isfunction
from itertools import chain

import torch
from torch import Tensor, nn
from torch.nn import functional

from nrgl_lightning.errors import require
from nrgl_lightning.nn.block import Block
from nrgl_lightning.nn.classifier import ViewClassifier, projection_head
from nrgl_lightning.nn.encoder import Encoder, Statistics
from nrgl_lightning.nn.event_network import EVENT_INPUTS, EventNetwork
from nrgl_lightning.nn.network import Network

WIDTH = 64
LOG_WIDTH = 32
FIRST_LIKENESS = 0.5  # positive, so that at first like keys give a high weight
LOGIT_SCALE = 2  # A self-logit is divided by this before it is sent, so that it is about as large as a key.


class GatedNetwork(Network):
    """Two views of one hop, with a gate per relation, read by an ensemble.

    - Each node has a short key k = tanh(W x). On relation r, w_ij = σ(Σ_d a_rd k_id k_jd + b_r): symmetric,
      and able to say "these two are alike".
    - Neighbours send v_j = [k_j ‖ o_j], where the self-logit o_j is each member's logit for j without messages.
    - Low-pass: mean_j w_ij v_j. High-pass: [k_i ‖ 0] − mean_j (1 − w_ij) v_j. Both per relation.
    - Each view's classifier adds its gated messages to the node's own encoding. The mean of both scores.
    """

    hops = 1

    def __init__(
        self,
        members: int = 5,
        width: int | None = None,
        key_width: int = 8,
        dropout: float = 0.25,
        edge_loss: float = 1.0,
        event_inputs: Sequence[str] = tuple(EVENT_INPUTS),
        label_gates: bool = False,
    ) -> None:
        """
        Args:
            members: The number of classifiers, each of which holds one fold out. `--model.folds` overrules it.
            width: Each classifier's hidden width. Default: 64, or 32 on a log.
            key_width: The width of the keys that edges compare and carry.
            dropout: The share of hidden units that is dropped in training.
            edge_loss: The weight of the loss that teaches w from the logits at an edge's ends.
            event_inputs: On a log, what the gates read of an earlier event: any of gap, amount and label.
            label_gates: Let the label loss train a_r and b_r too. On a log, it always trains the gates.
        """
        super().__init__()
        for name, size in {"members": members, "width": width, "key_width": key_width}.items():
            require(size is None or size >= 1, f"model.network.{name}", size, "1 or more")
        require(0 <= dropout < 1, "model.network.dropout", dropout, "a share from 0 to below 1")
        known = set(event_inputs) <= set(EVENT_INPUTS)
        require(known, "model.network.event_inputs", event_inputs, f"a list of any of {', '.join(EVENT_INPUTS)}")
        self.members = members
        self.memory_width = members
        self.width = width or WIDTH
        self.log_width = width or LOG_WIDTH
        self.key_width = key_width
        self.dropout = dropout
        self.edge_loss = edge_loss
        self.event_inputs = event_inputs
        self.label_gates = label_gates

    def for_logs(self) -> Network:
        """An `EventNetwork`. A subclass that changes what is computed stays as it is written."""
        methods = [name for name in dir(GatedNetwork) if name != "__init__" and isfunction(getattr(GatedNetwork, name))]
        if any(getattr(type(self), name) is not getattr(GatedNetwork, name) for name in methods):
            return self
        return EventNetwork(self.members, self.log_width, self.dropout, self.event_inputs)

    def build(self, encoder: Encoder, statistics: Statistics, num_relations: int, prior: float) -> None:
        hidden = self.members * self.width
        encoder.build(statistics, self.members, self.width)
        self.encoder = encoder
        self.prior = prior
        self.widen = nn.Identity() if encoder.width == hidden else nn.Linear(encoder.width, hidden)
        self.key = nn.Linear(encoder.light_width, self.key_width)
        gains = torch.full((num_relations, self.key_width), FIRST_LIKENESS)
        self.likeness = nn.Parameter(functional.pad(gains, (0, 1)))  # a_r, and then b_r
        sizes = (self.members, self.width, num_relations, self.key_width, 1)
        self.low = ViewClassifier(*sizes, prior, self.dropout)
        self.high = ViewClassifier(*sizes, prior, self.dropout)
        self.projection = projection_head(num_relations * self.key_width + 1)

    def homophily(self, block: Block) -> Tensor:
        return self._edge_logits(block, self._keys(block)).sigmoid()

    def embed(self, block: Block) -> tuple[Tensor, Tensor]:
        keys = self._keys(block)
        messages = self._messages(*self._gather(block, keys, self._edge_logits(block, keys).sigmoid(), keys))
        low, high = (self.projection(functional.pad(view.flatten(1), (0, 1), value=1)) for view in messages)
        return low, high

    def contrastive_parameters(self) -> Iterator[nn.Parameter]:
        return chain(self.key.parameters(), [self.likeness], self.projection.parameters())

    def forward(self, block: Block) -> Tensor:
        keys = self._keys(block).detach()
        homophily = self._edge_logits(block, keys).detach().sigmoid_()
        return self._logits(block, keys, block.recall(self._self_logit), homophily)

    def learn(self, block: Block) -> tuple[Tensor, Tensor]:
        keys = self._keys(block)
        self_logits = block.recall(self._self_logit)
        edge_logits = self._edge_logits(block, keys)
        # Members share the keys, so labels would leak through them into other folds.
        gates = self._edge_logits(block, keys.detach()) if self.label_gates else edge_logits.detach()
        logits = self._logits(block, keys.detach(), self_logits, gates.sigmoid())
        anomaly = (LOGIT_SCALE * self_logits.mean(1, keepdim=True) + self.prior).sigmoid()
        classes = torch.cat([anomaly, 1 - anomaly], 1)
        alike = block.dot(classes, classes, classes.new_ones(len(self.likeness), 2), 0)
        errors = functional.binary_cross_entropy_with_logits(edge_logits, alike, reduction="none")
        per_relation = block.seeds(block.degree(errors, 0)) / block.seed_degree.clamp(min=1)
        return logits, self.edge_loss * per_relation.sum() / max(per_relation.numel(), 1)

    def decide(self, views: Tensor) -> Tensor:
        return views.mean(1)

    def _logits(self, block: Block, keys: Tensor, self_logits: Tensor, homophily: Tensor) -> Tensor:
        gathered = self._gather(block, keys, homophily, torch.cat([keys, self_logits], 1))
        return block.map_seeds(self._classify, *gathered)

    def _keys(self, block: Block) -> Tensor:
        return block.map_nodes(lambda x: self.key(self.encoder.light(x)).float().tanh(), 1)

    def _edge_logits(self, block: Block, keys: Tensor) -> Tensor:
        with_bias = functional.pad(keys, (0, 1), value=1)
        return block.dot(with_bias, with_bias, self.likeness, 0)

    def _gather(self, block: Block, keys: Tensor, homophily: Tensor, values: Tensor) -> list[Tensor]:
        """For each seed: its key, its degrees, and its neighbours' `values` summed in each view."""
        sums = [block.seeds(block.sum(weight, values, 0)) for weight in self.view_weights(homophily)]
        return [block.seeds(keys), block.seed_degree[..., None], *sums]

    def _messages(self, key: Tensor, degree: Tensor, like: Tensor, unlike: Tensor) -> tuple[Tensor, Tensor]:
        """The low-pass and high-pass messages [seeds, relations, width of the values]."""
        own = functional.pad(key, (0, like.shape[2] - key.shape[1]))
        count = degree.clamp(min=1)
        return like / count, own[:, None] * (degree > 0) - unlike / count

    def _encode(self, x: Tensor) -> Tensor:
        return self.widen(self.encoder(x)).view(len(x), self.members, self.width).transpose(0, 1)

    def _self_logit(self, x: Tensor) -> Tensor:
        return (self.low(self._encode(x)) - self.prior) / LOGIT_SCALE

    def _classify(self, x: Tensor, *gathered: Tensor) -> Tensor:
        hidden = self._encode(x)
        low, high = self._messages(*gathered)
        return torch.stack([self.low(hidden, low), self.high(hidden, high)], 1)
