"""The baseline for speed: the same model, run on the whole graph for each mini-batch."""

from collections.abc import Callable
from functools import cached_property

import torch
from torch import Tensor

from nrgl_lightning.baselines.sparse import Pattern, Sparse
from nrgl_lightning.data.adjacency import Adjacency
from nrgl_lightning.module import NRGL
from nrgl_lightning.nn.block import Block, RowWise
from nrgl_lightning.sampling.loaders import Batch


class WholeGraphBlock:
    """A graph of one relation, with gradients, on the CPU. Sums are CSR products, forward and backward."""

    def __init__(self, edges: Adjacency, features: Tensor) -> None:
        self.x = features
        self.seed_nodes = torch.arange(0)
        self.pattern = Pattern.of(edges.matrix(), features.device)
        self.degrees = torch.from_numpy(edges.degree)
        self.target = torch.from_numpy(edges.indices).long()
        self.source = torch.repeat_interleave(self.degrees)

    @property
    def seed_degree(self) -> Tensor:
        return self.seeds(self.degrees)[:, None]

    def map_seeds(self, function: Callable[..., Tensor], *extras: Tensor) -> Tensor:
        return function(self.seeds(self.x), *extras)

    def map_nodes(self, function: RowWise, hops: int = 0) -> Tensor:
        return function(self.x)

    recall = map_nodes

    def seeds(self, h: Tensor) -> Tensor:
        return h.index_select(0, self.seed_nodes)

    def dot(self, left: Tensor, right: Tensor, gain: Tensor, hops: int) -> Tensor:
        return ((left * gain).index_select(0, self.source) * right.index_select(0, self.target)).sum(1)

    def add(self, h: Tensor, hops: int) -> Tensor:
        return h.index_select(0, self.source) + h.index_select(0, self.target)

    def sum(self, weight: Tensor, h: Tensor, hops: int) -> Tensor:
        return _Symmetric(self.pattern, weight.contiguous()).times(h)[:, None]

    def degree(self, weight: Tensor, hops: int) -> Tensor:
        return weight.new_zeros(len(self.x)).index_add(0, self.source, weight)[:, None]


class _Symmetric(Sparse):
    """Edge weights are the same both ways, so the backward pass needs no transposing."""

    @property
    def transpose(self) -> Sparse:
        return self


class WholeGraphNRGL(NRGL):
    """For networks that merge the relations, as the paper's does."""

    @property
    def hops(self) -> int:
        return 0

    @cached_property
    def whole(self) -> WholeGraphBlock:
        (edges,) = self._inputs.graph.relations.values()
        return WholeGraphBlock(edges, self._inputs.features)

    def batch_block(self, batch: Batch, node_cache: Tensor) -> Block:
        self.whole.seed_nodes = batch.subgraph.nodes
        return self.whole
