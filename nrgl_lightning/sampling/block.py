"""A sampled tree, as a `Block`."""

from collections.abc import Callable
from functools import cached_property

import torch
from torch import Tensor

from nrgl_lightning.nn.block import RowWise
from nrgl_lightning.sampling.neighbours import SampledSubgraph


class SampledBlock:
    """Sums over a node's sampled neighbours are scaled by degree over sample size, so they are unbiased."""

    def __init__(self, tree: SampledSubgraph, features: Tensor, memory: Tensor, device: torch.device) -> None:
        self.x, self.memory = (
            rows.index_select(0, tree.nodes.to(rows.device)).to(device, non_blocking=True)
            for rows in (features, memory)
        )
        self.sizes, self.num_seeds, self.num_relations = tree.sizes, tree.sizes[0], tree.num_relations
        self.parent, self.relation, self.scale = (
            values.to(device, non_blocking=True) for values in (tree.parent, tree.relation, tree.scale)
        )
        self.slot = self.parent * self.num_relations + self.relation

    @cached_property
    def seed_degree(self) -> Tensor:
        return self.degree(torch.ones_like(self.scale), 0)

    def map_seeds(self, function: Callable[..., Tensor], *extras: Tensor) -> Tensor:
        return function(self.seeds(self.x), *extras)

    def recall(self, function: RowWise) -> Tensor:
        return self.memory

    def map_nodes(self, function: RowWise, hops: int) -> Tensor:
        return function(self.x[: self.sizes[hops]])

    def seeds(self, h: Tensor) -> Tensor:
        return h[: self.num_seeds]

    def dot(self, left: Tensor, right: Tensor, gain: Tensor, hops: int) -> Tensor:
        children = self._children(right, hops)
        scaled = (left[: self.sizes[hops], None] * gain).flatten(0, 1)
        return (scaled.index_select(0, self.slot[: len(children)]) * children).sum(1)

    def add(self, h: Tensor, hops: int) -> Tensor:
        children = self._children(h, hops)
        return h.index_select(0, self.parent[: len(children)]) + children

    def sum(self, weight: Tensor, h: Tensor, hops: int) -> Tensor:
        children = self._children(h, hops)
        edges = len(children)
        messages = (weight[:edges] * self.scale[:edges])[:, None] * children
        total = messages.new_zeros(self.sizes[hops] * self.num_relations, h.shape[1])
        total = total.index_add(0, self.slot[:edges], messages)
        return total.view(self.sizes[hops], self.num_relations, h.shape[1])

    def degree(self, weight: Tensor, hops: int) -> Tensor:
        edges, shape = self.sizes[hops + 1] - self.num_seeds, (self.sizes[hops], self.num_relations)
        scaled = weight[:edges] * self.scale[:edges]
        return scaled.new_zeros(shape).flatten().index_add(0, self.slot[:edges], scaled).view(shape)

    def _children(self, h: Tensor, hops: int) -> Tensor:
        return h[self.num_seeds : self.sizes[hops + 1]]
