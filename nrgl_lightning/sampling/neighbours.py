"""The neighbour sampler: vectorised torch over CSR, at a cost that ignores the graph's size."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor

from nrgl_lightning.data.graph import Graph


@dataclass
class SampledSubgraph:
    """Seeds and their sampled neighbours, hop after hop. A node that is reached twice appears twice.

    Every position after the seeds has one edge, to the position it was reached from: edge e joins
    position `sizes[0] + e` to position `parent[e]`.
    """

    nodes: Tensor  # [P] node numbers in the graph
    sizes: list[int]  # sizes[h] positions lie within h hops
    parent: Tensor  # [P - sizes[0]]
    relation: Tensor  # [P - sizes[0]]
    scale: Tensor  # [P - sizes[0]] the parent's degree over its sample size, in that relation
    num_relations: int

    def first(self, count: int) -> "SampledSubgraph":
        """The part that was reached from the first `count` seeds."""
        num_seeds = self.sizes[0]
        is_kept = torch.arange(len(self.nodes), device=self.nodes.device) < count
        for start, stop in pairwise(self.sizes):
            is_kept[start:stop] = is_kept.index_select(0, self.parent[start - num_seeds : stop - num_seeds])
        kept = is_kept.nonzero()[:, 0]
        place = is_kept.cumsum(0) - 1
        edges = kept[count:] - num_seeds
        parent, relation, scale = (values.index_select(0, edges) for values in (self.parent, self.relation, self.scale))
        sizes = [int(place[size - 1]) + 1 for size in self.sizes]
        return SampledSubgraph(self.nodes[kept], sizes, place[parent], relation, scale, self.num_relations)


class NeighbourSampler:
    """Samples up to `fan_out[h]` neighbours per node and relation at hop h, each as likely as any other."""

    def __init__(self, graph: Graph, fan_out: Sequence[int], device: torch.device) -> None:
        self.fan_out = fan_out
        self.relations = [
            (torch.from_numpy(edges.indptr).to(device), torch.from_numpy(edges.indices).to(device))
            for edges in graph.relations.values()
        ]

    def sample(self, seeds: Tensor, hops: int, generator: torch.Generator) -> SampledSubgraph:
        """Grow a tree `hops` deep. Hops beyond the end of `fan_out` repeat its last value."""
        frontier = seeds
        nodes = [seeds]
        sizes = [len(seeds)]
        parents = [seeds[:0]]
        relations = [seeds[:0]]
        scales = [seeds[:0].float()]
        for hop in range(hops):
            limit = self.fan_out[min(hop, len(self.fan_out) - 1)]
            reached = [seeds[:0]]
            for relation, (indptr, indices) in enumerate(self.relations):
                owner, edge, scale = _pick(indptr, frontier, limit, generator)
                reached.append(indices.index_select(0, edge))
                parents.append(owner + (sizes[-1] - len(frontier)))
                relations.append(torch.full_like(owner, relation))
                scales.append(scale)
            frontier = torch.cat(reached)
            nodes.append(frontier)
            sizes.append(sizes[-1] + len(frontier))
        parent, kind, scale = map(torch.cat, (parents, relations, scales))
        return SampledSubgraph(torch.cat(nodes), sizes, parent, kind, scale, len(self.relations))


def _pick(indptr: Tensor, nodes: Tensor, limit: int, generator: torch.Generator) -> tuple[Tensor, ...]:
    """Systematic sampling without replacement: evenly spaced edges from a random start.

    With k of d edges to pick and a start u uniform on 0..d-1, pick t is (u + t·d) // k. That takes each edge
    with probability k / d, and all of them when k = d.
    """
    first = indptr.index_select(0, nodes)
    degree = indptr.index_select(0, nodes + 1) - first
    count = degree.clamp(max=limit)
    start = torch.rand(len(nodes), dtype=torch.float64, device=nodes.device, generator=generator) * degree
    owner = torch.repeat_interleave(count)
    first, d, k, u, before = (
        values.index_select(0, owner) for values in (first, degree, count, start.long(), count.cumsum(0) - count)
    )
    t = torch.arange(len(owner), device=nodes.device) - before
    return owner, first + (u + t * d).div(k, rounding_mode="trunc"), d / k
