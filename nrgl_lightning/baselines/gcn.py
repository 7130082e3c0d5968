"""GCN (Kipf and Welling, ICLR 2017), in the form that GADBench trains."""

from dataclasses import dataclass

from torch import Tensor, nn

from nrgl_lightning.baselines.layers import glorot
from nrgl_lightning.baselines.matrices import adjacency, normalised, with_loops
from nrgl_lightning.baselines.sparse import Sparse
from nrgl_lightning.baselines.training import BaselineNetwork, NetworkMethod
from nrgl_lightning.data.graph import Graph
from nrgl_lightning.data.splits import Split


@dataclass(kw_only=True)
class GCN(NetworkMethod):
    """Two graph convolutions and a linear head.

    Args:
        hidden: The width of both convolutions.
    """

    hidden: int = 32

    def network(self, features: int, train: Split) -> "GCNNetwork":
        return GCNNetwork(features, self.hidden)


class GCNNetwork(BaselineNetwork[tuple[Sparse, Tensor]]):
    """Each layer is ReLU(P H W + b), with P = D^-1/2 (A + I) D^-1/2."""

    def __init__(self, features: int, hidden: int) -> None:
        super().__init__()
        self.first = glorot(features, hidden)
        self.second = glorot(hidden, hidden)
        self.head = nn.Linear(hidden, 2)

    def prepare(self, graph: Graph, x: Tensor) -> tuple[Sparse, Tensor]:
        propagation = Sparse.of(normalised(with_loops(adjacency(graph))), x.device)
        return propagation, propagation.times(x)

    def forward(self, inputs: tuple[Sparse, Tensor], nodes: Tensor) -> Tensor:
        propagation, propagated = inputs
        h = propagation.times(self.first(propagated).relu_())
        return self.head(self.second(h.index_select(0, nodes)).relu_())
