from dataclasses import replace

import numpy as np
import pytest
import torch

from nrgl_lightning.data.adjacency import Adjacency
from nrgl_lightning.sampling.neighbours import NeighbourSampler
from tests.helpers import CPU, exact_block, random_graph, sampled_block


def hub_graph():
    graph = random_graph(300, 400)
    spokes = Adjacency.from_edges(np.repeat([0, 1], 150), np.tile(np.arange(100, 250), 2), 300, "test")
    return replace(graph, relations={**graph.relations, "spokes": spokes})


def test_each_pick_is_a_distinct_real_edge_and_fan_out_holds():
    graph = hub_graph()
    tree = NeighbourSampler(graph, [4, 2], CPU).sample(torch.arange(300), 3, torch.Generator().manual_seed(0))
    picks = {}
    for parent, relation, child in zip(
        tree.parent.tolist(), tree.relation.tolist(), tree.nodes[300:].tolist(), strict=True
    ):
        picks.setdefault((parent, relation), []).append(child)
    for position in range(tree.sizes[2]):
        for relation, edges in enumerate(graph.relations.values()):
            real, picked = set(edges.of(tree.nodes[position])), picks.get((position, relation), [])
            assert set(picked) <= real
            assert len(set(picked)) == len(picked) == min(len(real), 4 if position < 300 else 2)


def test_every_neighbour_of_a_hub_is_equally_likely():
    graph = hub_graph().with_relations(["spokes"])
    tree = NeighbourSampler(graph, [7], CPU).sample(torch.zeros(20_000).long(), 1, torch.Generator().manual_seed(0))
    share = torch.bincount(tree.nodes[20_000:])[100:] / 20_000
    torch.testing.assert_close(share, torch.full((150,), 7 / 150), atol=0.006, rtol=0)


def test_sampled_sums_average_to_the_exact_ones():
    graph, seeds, draws = hub_graph(), torch.tensor([0, 1, 5, 120, 299]), 4000
    x = torch.from_numpy(graph.x).float() + 1

    def weighted_sums(block):
        h = block.map_nodes(lambda rows: rows, 1)
        return block.seeds(block.sum(block.dot(h, h, torch.ones(2, 3) / 3, 0).sigmoid(), h, 0))

    sampled = weighted_sums(sampled_block(graph, x, seeds.repeat(draws), 1, [3])).view(draws, 5, 2, 3)
    assert sampled.std(0).max() > 10
    torch.testing.assert_close(sampled.mean(0), weighted_sums(exact_block(graph, x, seeds)), rtol=0.04, atol=0.1)


@pytest.mark.parametrize("hops", [0, 1, 3])
@pytest.mark.parametrize("count", [1, 4, 9])
def test_the_part_of_the_first_seeds_is_their_own_sample(hops, count):
    sampler, seeds = NeighbourSampler(random_graph(40, 30), [1000], CPU), torch.tensor([7, 0, 7, 39, 2, 11, 5, 30, 21])
    part = vars(sampler.sample(seeds, hops, torch.Generator()).first(count))
    torch.testing.assert_close(part, vars(sampler.sample(seeds[:count], hops, torch.Generator())))
