"""GraphSAGE (Hamilton, Ying and Leskovec, NeurIPS 2017), with the mean of all neighbours."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from nrgl_lightning.baselines.matrices import adjacency, row_normalised
from nrgl_lightning.baselines.sparse import Sparse
from nrgl_lightning.baselines.training import BaselineNetwork, NetworkMethod
from nrgl_lightning.data.graph import Graph
from nrgl_lightning.data.splits import Split


@dataclass(kw_only=True)
class GraphSAGE(NetworkMethod):
    """Two layers that map a node and its neighbours' mean separately, and a linear head.

    Args:
        hidden: The width of both layers.
    """

    hidden: int = 32

    def network(self, features: int, train: Split) -> "GraphSAGENetwork":
        return GraphSAGENetwork(features, self.hidden)


class GraphSAGENetwork(BaselineNetwork[tuple[Sparse, Tensor]]):
    """Each layer is ReLU([H, D^-1 A H] W + b)."""

    def __init__(self, features: int, hidden: int) -> None:
        super().__init__()
        self.first = nn.Linear(2 * features, hidden)
        self.second = nn.Linear(2 * hidden, hidden)
        self.head = nn.Linear(hidden, 2)

    def prepare(self, graph: Graph, x: Tensor) -> tuple[Sparse, Tensor]:
        mean = Sparse.of(row_normalised(adjacency(graph)), x.device)
        return mean, torch.cat([x, mean.times(x)], 1)

    def forward(self, inputs: tuple[Sparse, Tensor], nodes: Tensor) -> Tensor:
        mean, joined = inputs
        h = self.first(joined).relu_()
        joined = torch.cat([h.index_select(0, nodes), mean.times(h).index_select(0, nodes)], 1)
        return self.head(self.second(joined).relu_())
