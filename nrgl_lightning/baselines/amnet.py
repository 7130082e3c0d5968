"""AMNet (Chai et al., IJCAI 2022): each node attends to two learned frequency filters."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from nrgl_lightning.baselines.layers import bernstein, polynomial_filters
from nrgl_lightning.baselines.matrices import adjacency, normalised
from nrgl_lightning.baselines.sparse import Sparse
from nrgl_lightning.baselines.training import BaselineNetwork, NetworkMethod, anomaly_probability
from nrgl_lightning.data.graph import Graph
from nrgl_lightning.data.splits import Split
from nrgl_lightning.nn.dropout import dropout


@dataclass(kw_only=True)
class AMNet(NetworkMethod):
    """Two Bernstein filters mixed by attention. The defaults are the published ones for YelpChi.

    Args:
        hidden: The width of the encoder and the attention.
        order: The filters' degree.
        dropout: The rate before the head.
        steering_weight: The weight of the loss that sends normal nodes to one filter, anomalies to the other.
        filter_learning_rate: The rate for the filters' coefficients, which have no weight decay.
    """

    hidden: int = 64
    order: int = 5
    dropout: float = 0.3
    steering_weight: float = 1.0
    filter_learning_rate: float = 0.05
    learning_rate: float = 5e-4
    weight_decay: float = 1e-5
    max_epochs: int = 2000
    patience: int | None = 200
    validate_every: int = 10

    def network(self, features: int, train: Split) -> "AMNetNetwork":
        return AMNetNetwork(features, self)


class AMNetNetwork(BaselineNetwork[tuple[Sparse, Tensor]]):
    """Filter f is Σ_k sigmoid(w_fk) C(M, k) S^k (I − S)^(M − k), for S = L / 2."""

    def __init__(self, features: int, settings: AMNet) -> None:
        super().__init__()
        self.settings = settings
        hidden = settings.hidden
        self.encoder = nn.Sequential(nn.Linear(features, hidden), nn.ReLU(True), nn.Linear(hidden, hidden))
        self.filters = nn.Parameter(torch.zeros(2, settings.order + 1))
        self.basis = nn.Buffer(bernstein(settings.order))
        self.key = nn.Linear(hidden, hidden)
        self.query = nn.Linear(hidden, hidden)
        self.head = nn.Linear(hidden, 2)

    def prepare(self, graph: Graph, x: Tensor) -> tuple[Sparse, Tensor]:
        return Sparse.of(normalised(adjacency(graph)), x.device), x

    def forward(self, inputs: tuple[Sparse, Tensor], nodes: Tensor) -> tuple[Tensor, Tensor]:
        """Logits [n, 2], and the attention [n] on filter 1. Filter 0 has the rest."""
        propagation, x = inputs
        h = self.encoder(x)
        coefficients = self.filters.sigmoid() @ self.basis
        z0, z1 = polynomial_filters(coefficients, propagation.times, h, nodes)
        query = self.query(h.index_select(0, nodes)).tanh_()
        attention = ((self.key(z1).tanh_() - self.key(z0).tanh_()) * query).sum(1).sigmoid()
        mixed = torch.lerp(z0, z1, attention[:, None])
        return self.head(dropout(mixed, self.settings.dropout, self.training)), attention

    def losses(self, inputs: tuple[Sparse, Tensor], train: Split, epoch: int) -> Iterator[Tensor]:
        logits, attention = self(inputs, train.nodes)
        steering = steering_loss(attention, train.labels)
        yield F.cross_entropy(logits, train.labels) + self.settings.steering_weight * steering

    def scores(self, inputs: tuple[Sparse, Tensor], nodes: Tensor) -> Tensor:
        return anomaly_probability(self(inputs, nodes)[0])

    def parameter_groups(self) -> list[dict[str, Any]]:
        others = [parameter for parameter in self.parameters() if parameter is not self.filters]
        filters = {"params": [self.filters], "lr": self.settings.filter_learning_rate, "weight_decay": 0.0}
        return [{"params": others}, filters]


def steering_loss(attention: Tensor, labels: Tensor) -> Tensor:
    """By how much nodes prefer the other class's filter: the sum of each class's mean."""
    excess = ((2 * attention - 1) * (1 - 2 * labels)).relu()
    return (excess / labels.bincount()[labels]).sum()
