"""BWGNN (Tang, Li, Gao and Li, ICML 2022): a bank of fixed Beta wavelets."""

from dataclasses import dataclass

from torch import Tensor, nn

from nrgl_lightning.baselines.layers import bernstein, polynomial_filters
from nrgl_lightning.baselines.matrices import adjacency, normalised, with_loops
from nrgl_lightning.baselines.sparse import Sparse
from nrgl_lightning.baselines.training import BaselineNetwork, NetworkMethod
from nrgl_lightning.data.graph import Graph
from nrgl_lightning.data.splits import Split


@dataclass(kw_only=True)
class BWGNN(NetworkMethod):
    """An encoder, band-pass filters side by side, and a two-layer head.

    Args:
        hidden: The width of the encoder and the head.
        order: The filters' degree. There are `order + 1` of them.
    """

    hidden: int = 64
    order: int = 2
    max_epochs: int = 100
    patience: int | None = None
    validate_every: int = 2

    def network(self, features: int, train: Split) -> "BWGNNNetwork":
        return BWGNNNetwork(features, self.hidden, self.order)


class BWGNNNetwork(BaselineNetwork[tuple[Sparse, Tensor]]):
    """Filter i of order d is S^i (I − S)^(d − i) / Beta(i + 1, d + 1 − i), for S = L / 2."""

    def __init__(self, features: int, hidden: int, order: int) -> None:
        super().__init__()
        relu = nn.ReLU(inplace=True)
        self.encoder = nn.Sequential(nn.Linear(features, hidden), relu, nn.Linear(hidden, hidden), relu)
        self.head = nn.Sequential(nn.Linear((order + 1) * hidden, hidden), relu, nn.Linear(hidden, 2))
        self.wavelets = nn.Buffer((order + 1) * bernstein(order))

    def prepare(self, graph: Graph, x: Tensor) -> tuple[Sparse, Tensor]:
        return Sparse.of(normalised(with_loops(adjacency(graph))), x.device), x

    def forward(self, inputs: tuple[Sparse, Tensor], nodes: Tensor) -> Tensor:
        propagation, x = inputs
        bands = polynomial_filters(self.wavelets, propagation.times, self.encoder(x), nodes)
        return self.head(bands.transpose(0, 1).flatten(1))
