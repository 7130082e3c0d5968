"""What NRGNN and RTGNN share: a graph with added links, the link loss, and a GCN over weighted links."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.sparse import csr_array, triu
from torch import Tensor, nn

from nrgl_lightning.baselines.layers import glorot
from nrgl_lightning.baselines.matrices import adjacency, normalised, with_loops
from nrgl_lightning.baselines.sparse import Operator, Pattern, Sparse
from nrgl_lightning.data.graph import Graph
from nrgl_lightning.data.splits import Split
from nrgl_lightning.nn.dropout import dropout


@dataclass
class GraphInputs:
    """A graph as given, and which of its nodes train. Row i of a matrix is what i receives."""

    x: Tensor
    matrix: csr_array  # A
    edges: Sparse  # A, on the device of x
    pairs: Pattern  # each edge once
    propagation: Sparse  # D^-1/2 (A + I) D^-1/2
    labelled: Tensor  # the training nodes
    unlabelled: Tensor  # all others

    @classmethod
    def of(cls, graph: Graph, x: Tensor, train: Split) -> "GraphInputs":
        """Training nodes are found by id, since a temporal split numbers each of its graphs anew."""
        matrix = adjacency(graph)
        edges = Sparse.of(matrix, x.device)
        propagation = Sparse.of(normalised(with_loops(matrix)), x.device)
        pairs = Pattern.of(triu(matrix, format="csr"), x.device)
        trains = torch.from_numpy(np.isin(graph.ids, train.graph.ids[train.nodes.numpy()])).to(x.device)
        return cls(x, matrix, edges, pairs, propagation, trains.nonzero()[:, 0], (~trains).nonzero()[:, 0])

    def without_edges(self, links: csr_array) -> Pattern:
        """The `links` that are not edges of the graph already."""
        return Pattern.of(links.sign() > self.matrix, self.x.device)

    def augmented(self, *proposed: Operator) -> Operator:
        """D^-1/2 (A + I + W) D^-1/2, where W sums the proposed links and D holds the weight received."""

        def total(h: Tensor) -> Tensor:
            return sum((operator(h) for operator in (self.edges.times, *proposed)), h)

        scale = total(self.x.new_ones(len(self.x), 1)).rsqrt()
        return lambda h: scale * total(scale * h)

    def link_loss(self, z: Tensor, negatives: int) -> Tensor:
        """N times the mean squared error of z_i · z_j, over the edges and `negatives` N / 2 random non-edges.

        The non-edges' error is its exact expectation, which needs no draws: Σ_ij (z_i · z_j)² = ‖ZᵀZ‖².
        """
        linked = self.pairs.dots(z, z)
        all_pairs = ((z.T @ z).square().sum() - z.square().sum(1).square().sum()) / 2
        non_edges = len(z) * (len(z) - 1) / 2 - len(linked)
        drawn = min(negatives * len(z) / 2, non_edges)
        error = (linked - 1).square().sum() + (all_pairs - linked.square().sum()) * (drawn / max(non_edges, 1))
        return len(z) * error / (len(linked) + drawn)


class WeightedGCN(nn.Module):
    """The classic two-layer GCN. Its `copies` have separate weights, and share each sparse product."""

    def __init__(self, features: int, hidden: int, outputs: int, rate: float = 0.0, copies: int = 1) -> None:
        super().__init__()
        self.first = nn.ModuleList(glorot(features, hidden) for _ in range(copies))
        self.second = nn.ModuleList(glorot(hidden, outputs, bias=False) for _ in range(copies))
        self.bias = nn.Parameter(torch.zeros(copies * outputs))
        self.rate = rate

    def forward(self, x: Tensor, propagate: Operator) -> Tensor:
        """The copies' outputs side by side: [N, copies × outputs]."""
        x = propagate(x)
        outputs = [
            second(dropout(first(x).relu_(), self.rate, self.training))
            for first, second in zip(self.first, self.second, strict=True)
        ]
        return propagate(torch.cat(outputs, 1)) + self.bias
