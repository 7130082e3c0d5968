import torch

from nrgl_lightning.baselines.graphsage import GraphSAGE
from tests.baselines.small import FEATURES, GRAPH, NODES, TRAIN, A, X, assert_same_with_gradients


def test_each_layer_maps_a_node_and_the_mean_of_its_neighbours():
    net, h = GraphSAGE().network(FEATURES, TRAIN), X
    for layer in (net.first, net.second):
        means = torch.stack([h[row.bool()].sum(0) / row.sum().clamp(min=1) for row in A])
        h = layer(torch.cat([h, means], 1)).relu()
    assert_same_with_gradients(net(net.prepare(GRAPH, X), NODES), net.head(h), net.parameters())
