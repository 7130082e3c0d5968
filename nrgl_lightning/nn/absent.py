"""What stands in for the network under `--model.network none`."""

import torch
from torch import Tensor, nn

from nrgl_lightning.data.graph import Graph
from nrgl_lightning.nn.block import Block
from nrgl_lightning.nn.encoder import Encoder, Statistics
from nrgl_lightning.nn.network import Network


class NoNetwork(Network):
    """One constant logit, which is never blended. With it, a Trainer's loops, ranks and checkpoints work as always.

    Args:
        members: The number of folds.
    """

    hops = 0
    reads_neighbours = False

    def __init__(self, members: int = 5) -> None:
        super().__init__()
        self.members = members

    def build(self, encoder: Encoder, statistics: Statistics, num_relations: int, prior: float) -> None:
        self.encoder = encoder
        self.logit = nn.Parameter(torch.tensor(prior))

    def forward(self, block: Block) -> Tensor:
        return block.map_seeds(lambda x: self.logit.expand(len(x), 2, self.members))

    def decide(self, views: Tensor) -> Tensor:
        return views.mean(1)


class NoEncoder(Encoder):
    """Reads nothing."""

    def measure(self, graph: Graph, nodes: Tensor, labels: Tensor) -> Statistics:
        return {}

    def prepare(self, graph: Graph) -> Tensor:
        return torch.zeros(graph.num_nodes, 1)
