"""The default network on a log."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from nrgl_lightning.data.graph import Graph
from nrgl_lightning.nn.classifier import ViewClassifier, projection_head
from nrgl_lightning.nn.encoder import Encoder, Statistics
from nrgl_lightning.nn.events import EVENT_WIDTH, EventBlock
from nrgl_lightning.nn.network import Network
from nrgl_lightning.utils.arrays import ranges

EVENT_INPUTS = {"gap": [0], "amount": [1], "label": [2, 3]}  # their places in a link's events
INPUT_SCALE = (1 / 3, 1 / 2, 2, 1)  # brings each near a spread of 1; known frauds are rare, and count more
MESSAGE_WIDTH = EVENT_WIDTH + 1
MAX_MEASURED_LINKS = 100_000


class EventNetwork(Network):
    """Two views of each entity's past events, read by an ensemble. `GatedNetwork` turns into this on a log.

    - A link from event i to an earlier event j of the same entity has e_ij = [time gap, amount of i against j,
      j known as fraud, j known as normal, 1].
    - Its gate on relation r is w_ij = σ(a_r · e_ij).
    - Low-pass: mean_j w_ij e_ij. High-pass: mean_j (1 − w_ij) e_ij. Both per relation.
    - Each view's classifier adds its messages to the event's own encoding, which holds the history features.

    It reads nothing of an earlier event but its time, amount and label, so one row can be scored in constant time.
    """

    hops = 1
    reads_neighbours = False
    reads_events = True
    centre: Tensor
    scale: Tensor

    def __init__(self, members: int, width: int, dropout: float, event_inputs: Sequence[str]) -> None:
        super().__init__()
        self.members = members
        self.width = width
        self.dropout = dropout
        self.event_inputs = event_inputs

    def measure(self, graph: Graph) -> Statistics:
        """The typical time between linked events, so that the unit of time does not matter."""
        assert graph.log is not None
        gaps = [np.ones(1)]
        if graph.excerpt:
            rows = np.arange(graph.num_nodes)[:: 1 + graph.num_nodes // MAX_MEASURED_LINKS]
            own = graph.excerpt.take(rows).links
            counts = own.stop - own.start
            gaps.append(
                graph.log.ticks[rows].repeat(counts.sum(1)) - own.log.ticks[ranges(own.start.ravel(), counts.ravel())]
            )
        for edges in graph.relations.values():
            links = np.linspace(0, len(edges.indices), min(len(edges.indices), MAX_MEASURED_LINKS), False, dtype=int)
            later = np.searchsorted(edges.indptr, links, "right") - 1
            gaps.append(np.abs(graph.log.ticks[later] - graph.log.ticks[edges.indices[links]]))
        return {"typical_log_gap": torch.tensor(np.log(np.median(np.concatenate(gaps)).clip(min=1)))}

    def build(self, encoder: Encoder, statistics: Statistics, num_relations: int, prior: float) -> None:
        hidden = self.members * self.width
        encoder.build(statistics, self.members, self.width)
        self.encoder = encoder
        self.widen = nn.Identity() if encoder.width == hidden else nn.Linear(encoder.width, hidden)
        used = torch.zeros(EVENT_WIDTH)
        used[[place for name in self.event_inputs for place in EVENT_INPUTS[name]]] = 1
        centre = functional.pad(statistics["typical_log_gap"].float()[None], (0, EVENT_WIDTH - 1))
        self.register_buffer("centre", centre, persistent=False)
        self.register_buffer("scale", used * torch.tensor(INPUT_SCALE), persistent=False)
        self.gate = nn.Parameter(torch.zeros(num_relations, MESSAGE_WIDTH))
        with torch.no_grad():
            self.gate[:, EVENT_INPUTS["gap"]] = -2.0  # at first, the low-pass view holds the recent events
        sizes = (self.members, self.width, num_relations, MESSAGE_WIDTH, 0)
        self.low = ViewClassifier(*sizes, prior, self.dropout)
        self.high = ViewClassifier(*sizes, prior, self.dropout)
        self.projection = projection_head(num_relations * MESSAGE_WIDTH + 1)

    def homophily(self, block: EventBlock) -> Tensor:  # type: ignore[override]
        return block.map_links(lambda events, relation: self._weight(self._scaled(events), relation))

    def embed(self, block: EventBlock) -> tuple[Tensor, Tensor]:  # type: ignore[override]
        low, high = (functional.pad(view.flatten(1), (0, 1), value=1) for view in self._messages(block))
        return self.projection(low), self.projection(high)

    def contrastive_parameters(self) -> Iterator[nn.Parameter]:
        return chain([self.gate], self.projection.parameters())

    def forward(self, block: EventBlock) -> Tensor:  # type: ignore[override]
        return block.map_seeds(self._classify, *self._messages(block))

    def decide(self, views: Tensor) -> Tensor:
        return views.mean(1)

    def _scaled(self, events: Tensor) -> Tensor:
        return functional.pad((events - self.centre) * self.scale, (0, 1), value=1)

    def _weight(self, scaled: Tensor, relation: Tensor) -> Tensor:
        return (scaled * self.gate[relation]).sum(1).sigmoid()

    def _messages(self, block: EventBlock) -> tuple[Tensor, ...]:
        """The low-pass and high-pass messages [seeds, relations, MESSAGE_WIDTH]."""

        def both_views(events: Tensor, relation: Tensor) -> Tensor:
            scaled = self._scaled(events)
            low, high = self.view_weights(self._weight(scaled, relation))
            return torch.cat([low[:, None] * scaled, high[:, None] * scaled], 1)

        return block.pool_links(both_views).chunk(2, dim=2)

    def _classify(self, x: Tensor, low: Tensor, high: Tensor) -> Tensor:
        hidden = self.widen(self.encoder(x)).view(len(x), self.members, self.width).transpose(0, 1)
        return torch.stack([self.low(hidden, low), self.high(hidden, high)], 1)
