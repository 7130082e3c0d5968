"""Exact scoring: every neighbour, layer by layer, in chunks that the ranks share out."""

import warnings
from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from nrgl_lightning.data.graph import Graph
from nrgl_lightning.nn.block import RowWise
from nrgl_lightning.nn.events import Events, PerLink
from nrgl_lightning.utils.process_group import ProcessGroup

CHUNK_NODES = 2048
SUMMED_COLUMNS = 8  # in float64, a row of them fills one cache line


class FullGraphBlock:
    """A whole graph, as a `Block` without gradients.

    Node tensors have a row for every node. Edge tensors hold only this rank's chunks of edges. Sums run in
    float64, so that neither the order of the rows nor a hub's size disturbs a score.
    """

    def __init__(
        self,
        graph: Graph,
        features: Tensor,
        seeds: Tensor,
        device: torch.device,
        ranks: ProcessGroup,
        events: Events | None = None,
    ) -> None:
        self.graph = graph
        self.features = features
        self.device = device
        self.ranks = ranks
        self.events = events
        self.seed_nodes = seeds.to(device)
        self.node_cache = torch.zeros(graph.num_nodes, 0)

    @cached_property
    def num_edges(self) -> int:
        return sum(len(indices) for *_, indices in self._chunks())

    @cached_property
    def seed_degree(self) -> Tensor:
        degrees = np.array(list(self.graph.degrees().values()), np.float32)
        return self.seeds(torch.from_numpy(degrees.reshape(-1, self.graph.num_nodes).T).to(self.device))

    def map_seeds(self, function: Callable[..., Tensor], *extras: Tensor) -> Tensor:
        return self._map(function, self.seed_nodes.to(self.features.device), *extras)

    def recall(self, function: RowWise) -> Tensor:
        self.node_cache = self.map_nodes(function, 0)
        return self.node_cache

    def map_nodes(self, function: RowWise, hops: int) -> Tensor:
        return self._map(function, torch.arange(len(self.features), device=self.features.device))

    def seeds(self, h: Tensor) -> Tensor:
        return h.index_select(0, self.seed_nodes)

    def dot(self, left: Tensor, right: Tensor, gain: Tensor, hops: int) -> Tensor:
        result = left.new_zeros(self.num_edges)
        for relation, rows, edges, matrix in self._matrices(result, left.dtype):
            scaled = left[rows] * gain[relation]
            result[edges] = torch.sparse.sampled_addmm(matrix, scaled, right.T, beta=0).values()
        return result

    def add(self, h: Tensor, hops: int) -> Tensor:
        pair = torch.stack([h, torch.ones_like(h)], 1)
        return self.dot(pair, pair.flip(1), h.new_ones(len(self.graph.relations), 2), hops)

    def sum(self, weight: Tensor, h: Tensor, hops: int) -> Tensor:
        result = h.new_zeros(len(h), len(self.graph.relations), h.shape[1])
        for start in range(0, h.shape[1], SUMMED_COLUMNS):
            columns = slice(start, start + SUMMED_COLUMNS)
            precise = h[:, columns].to(torch.float64, memory_format=torch.contiguous_format)
            for relation, rows, _, matrix in self._matrices(weight, torch.float64):
                result[rows, relation, columns] = matrix @ precise
            del precise
        return self.ranks.total(result)

    def degree(self, weight: Tensor, hops: int) -> Tensor:
        return self.sum(weight, weight.new_ones(self.graph.num_nodes, 1), hops)[..., 0]

    def map_links(self, function: PerLink) -> Tensor:
        assert self.events is not None
        values = [torch.zeros(0, device=self.device)]
        for relation, rows, indptr, indices in self._chunks():
            later = rows.start + torch.repeat_interleave(indptr.diff().long())
            events = self.events.between(later, indices.long()).to(self.device)
            values.append(function(events, torch.tensor([relation], device=self.device)))
        return torch.cat(values)

    def pool_links(self, function: PerLink) -> Tensor:
        assert self.events is not None
        edges = list(self.graph.relations.values())
        seeds = self.seed_nodes.cpu().numpy()
        parts = (seeds[start : start + CHUNK_NODES] for start in range(0, max(len(seeds), 1), CHUNK_NODES))
        return torch.cat([self.events.pooled(function, edges, rows, self.device) for rows in parts])

    def _map(self, function: Callable[..., Tensor], nodes: Tensor, *extras: Tensor) -> Tensor:
        def apply(rows: slice) -> Tensor:
            x = self.features.index_select(0, nodes[rows]).to(self.device)
            return function(x, *(extra[rows] for extra in extras))

        if len(nodes) <= CHUNK_NODES and self.ranks.count == 1:
            return apply(slice(None))
        sample = apply(slice(1))
        result = sample.new_zeros(len(nodes), *sample.shape[1:])
        for start in range(self.ranks.rank * CHUNK_NODES, len(nodes), self.ranks.count * CHUNK_NODES):
            rows = slice(start, start + CHUNK_NODES)
            result[rows] = apply(rows)
        return self.ranks.total(result)

    def _chunks(self) -> Iterator[tuple[int, slice, Tensor, Tensor]]:
        """This rank's share of the rows of each relation."""
        turn = 0
        for relation, edges in enumerate(self.graph.relations.values()):
            for rows, indptr, indices in edges.chunks():
                if len(indices) and turn % self.ranks.count == self.ranks.rank:
                    yield relation, rows, torch.from_numpy(indptr), torch.from_numpy(indices)
                turn += 1

    def _matrices(self, values: Tensor, dtype: torch.dtype) -> Iterator[tuple[int, slice, slice, Tensor]]:
        """Each chunk's relation, rows, place in an edge tensor, and sparse matrix of `values`."""
        start = 0
        for relation, rows, indptr, indices in self._chunks():
            edges = slice(start, start + len(indices))
            start = edges.stop
            places = indptr.to(self.device), indices.to(self.device)
            yield relation, rows, edges, csr_tensor(*places, values[edges].to(dtype), self.graph.num_nodes)


def csr_tensor(indptr: Tensor, indices: Tensor, values: Tensor, columns: int) -> Tensor:
    with warnings.catch_warnings(action="ignore"):  # torch announces that CSR is in beta
        return torch.sparse_csr_tensor(indptr, indices, values, (len(indptr) - 1, columns), check_invariants=False)
