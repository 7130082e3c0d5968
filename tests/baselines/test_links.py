import torch

from nrgl_lightning.baselines.links import GraphInputs
from tests.baselines.small import GRAPH, NODES, TRAIN, A, N, X, assert_same_with_gradients


def test_link_loss_is_the_expectation_of_the_sampled_one():
    z = torch.randn(N, 4, requires_grad=True)
    pairs, products = torch.ones(N, N).triu(1).bool(), z @ z.T
    edges, non_edges, drawn = products[pairs & (A == 1)], products[pairs & (A == 0)], 6 * N / 2
    expected = N * ((edges - 1).square().sum() + drawn * non_edges.square().mean()) / (len(edges) + drawn)
    assert_same_with_gradients(GraphInputs.of(GRAPH, X, TRAIN).link_loss(z, 6), expected, [z])


def test_training_nodes_are_found_in_a_renumbered_graph():
    scene = GraphInputs.of(GRAPH.subgraph(NODES.flip(0).numpy()), X, TRAIN)
    assert scene.labelled.equal((N - 1 - TRAIN.nodes).flip(0))
