"""A sampled subgraph, as a `Block`."""

from collections.abc import Callable
from functools import cached_property

import torch
from torch import Tensor

from nrgl_lightning.nn.block import RowWise
from nrgl_lightning.nn.events import Events, PerLink
from nrgl_lightning.sampling.neighbours import SampledSubgraph


class SampledBlock:
    """Sums over a node's sampled neighbours are scaled by degree over sample size, so they are unbiased."""

    def __init__(
        self,
        subgraph: SampledSubgraph,
        features: Tensor,
        node_cache: Tensor,
        device: torch.device,
        events: Events | None = None,
    ) -> None:
        def rows_of(values: Tensor) -> Tensor:
            return values.index_select(0, subgraph.nodes.to(values.device)).to(device, non_blocking=True)

        self.subgraph = subgraph
        self.events = events
        self.x = rows_of(features)
        self.node_cache = rows_of(node_cache)
        self.sizes = subgraph.sizes
        self.num_seeds = subgraph.sizes[0]
        self.num_relations = subgraph.num_relations
        self.parent = subgraph.parent.to(device, non_blocking=True)
        self.relation = subgraph.relation.to(device, non_blocking=True)
        self.scale = subgraph.scale.to(device, non_blocking=True)
        self.slot = self.parent * self.num_relations + self.relation

    @cached_property
    def seed_degree(self) -> Tensor:
        return self.degree(torch.ones_like(self.scale), 0)

    def map_seeds(self, function: Callable[..., Tensor], *extras: Tensor) -> Tensor:
        return function(self.seeds(self.x), *extras)

    def recall(self, function: RowWise) -> Tensor:
        return self.node_cache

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
        edges = self.sizes[hops + 1] - self.num_seeds
        shape = (self.sizes[hops], self.num_relations)
        scaled = weight[:edges] * self.scale[:edges]
        return scaled.new_zeros(shape).flatten().index_add(0, self.slot[:edges], scaled).view(shape)

    def map_links(self, function: PerLink) -> Tensor:
        return function(self._link_events, self.relation)

    def pool_links(self, function: PerLink) -> Tensor:
        if self.events and self.events.links:  # an excerpt has no edges to sample, so all its links count
            return self.events.pooled(function, (), self.subgraph.nodes[: self.num_seeds].cpu().numpy(), self.x.device)
        values = function(self._link_events, self.relation)
        padded = torch.cat([values.new_zeros(self.num_seeds, values.shape[1]), values])
        return self.sum(torch.ones_like(self.scale), padded, 0) / self.seed_degree.clamp(min=1)[..., None]

    @cached_property
    def _link_events(self) -> Tensor:
        assert self.events is not None
        nodes = self.subgraph.nodes.cpu()
        return self.events.between(nodes[self.subgraph.parent.cpu()], nodes[self.num_seeds :]).to(self.x.device)

    def _children(self, h: Tensor, hops: int) -> Tensor:
        return h[self.num_seeds : self.sizes[hops + 1]]
