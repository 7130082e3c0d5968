"""FRAUDRE (Zhang et al., ICDM 2021): neighbour means and differences, mixed over relations."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from scipy.sparse import csr_array, vstack
from torch import Tensor, nn

from nrgl_lightning.baselines.layers import glorot
from nrgl_lightning.baselines.matrices import row_normalised, with_loops
from nrgl_lightning.baselines.sparse import Sparse
from nrgl_lightning.baselines.training import BaselineNetwork, NetworkMethod
from nrgl_lightning.data.graph import Graph
from nrgl_lightning.data.splits import Split


@dataclass(kw_only=True)
class FRAUDRE(NetworkMethod):
    """Layers without weight matrices, and a loss that allows for the rarer class.

    Args:
        hidden: The width of the first block and of the head. Each of the two layers doubles it.
        neighbours: The most neighbours that a node keeps in one relation. It counts as one of its own.
        batch_size: Training nodes per step.
    """

    hidden: int = 64
    neighbours: int = 10
    batch_size: int = 100
    learning_rate: float = 1e-3
    weight_decay: float = 1e-4
    max_epochs: int = 61
    patience: int | None = None

    def network(self, features: int, train: Split) -> "FRAUDRENetwork":
        return FRAUDRENetwork(features, max(len(train.graph.relations), 1), self)


class FRAUDRENetwork(BaselineNetwork[tuple[csr_array, Tensor]]):
    """A layer gives Σ_r softmax(mixing)_r ⊙ [m_r, h − m_r], for relation r's neighbour mean m_r."""

    def __init__(self, features: int, relations: int, settings: FRAUDRE) -> None:
        super().__init__()
        self.settings = settings
        self.relations = relations
        hidden = settings.hidden
        self.encoder = nn.Linear(features, hidden)
        tables = (torch.empty(relations, width) for width in (2 * hidden, 4 * hidden))
        self.mixing = nn.ParameterList(map(nn.init.xavier_uniform_, tables))
        self.head = nn.Sequential(
            glorot(7 * hidden, hidden, bias=False), nn.LeakyReLU(0.3), glorot(hidden, 2, bias=False)
        )

    def prepare(self, graph: Graph, x: Tensor) -> tuple[csr_array, Tensor]:
        """The relations' averaging matrices, one below the other: [relations × N, N]."""
        relations = graph.relations.values() or [graph.all_edges()]
        links = vstack([with_loops(edges.matrix()) for edges in relations], format="csr")
        return row_normalised(sample_rows(links, self.settings.neighbours)), x

    def forward(self, inputs: tuple[csr_array, Tensor], nodes: Tensor) -> Tensor:
        return self.head(torch.cat(self._blocks(*inputs, nodes.cpu().numpy(), len(self.mixing)), 1))

    def losses(self, inputs: tuple[csr_array, Tensor], train: Split, epoch: int) -> Iterator[Tensor]:
        log_prior = (train.labels.bincount() / len(train)).log()
        for rows in torch.randperm(len(train)).split(self.settings.batch_size):
            yield F.cross_entropy(self(inputs, train.nodes[rows]) + log_prior, train.labels[rows])

    def _blocks(self, means: csr_array, x: Tensor, nodes: np.ndarray, depth: int) -> list[Tensor]:
        """Blocks 0 to `depth` of `nodes`, computed from just the nodes within reach."""
        if depth == 0:
            return [self.encoder(x[nodes]).relu_()]
        rows = means[(np.arange(self.relations)[:, None] * len(x) + nodes).ravel()]
        reach, position = np.unique(np.concatenate([nodes, rows.indices]), return_inverse=True)
        own = torch.from_numpy(position[: len(nodes)]).to(x.device)
        neighbours = position[len(nodes) :]
        below = self._blocks(means, x, reach, depth - 1)
        local = csr_array((rows.data, neighbours, rows.indptr), shape=(rows.shape[0], len(reach)))
        mean = Sparse.of(local, x.device).times(below[-1]).unflatten(0, (self.relations, -1))
        blocks = [block.index_select(0, own) for block in below]
        messages = torch.cat([mean, blocks[-1] - mean], 2)
        return [*blocks, (messages * self.mixing[depth - 1].softmax(0)[:, None]).sum(0)]


def sample_rows(matrix: csr_array, count: int) -> csr_array:
    """Keep at most `count` entries of each row, chosen at random."""
    rows = matrix.tocoo().row
    shuffled = np.argsort(rows + torch.rand(len(rows), dtype=torch.float64).numpy() / 2)
    kept = shuffled[np.arange(len(rows)) - matrix.indptr[rows] < count]
    return csr_array((matrix.data[kept], (rows[kept], matrix.indices[kept])), shape=matrix.shape)
