import pytest
import torch

from nrgl_lightning.nn.encoder import StandardEncoder
from nrgl_lightning.nn.paper import PaperNetwork
from tests.helpers import dense, exact_block, random_graph, sampled_block


def built(graph, **settings):
    torch.manual_seed(0)
    network, encoder = PaperNetwork(width=4, **settings), StandardEncoder()
    network.build(encoder, encoder.measure(graph, None, None), 1, 0.0)
    network.attention.weight.data *= 8  # so that edge weights differ widely
    return network, encoder.prepare(graph)


def by_hand(network, x, adjacency):
    """The paper's formulas, with dense matrices and a loop over pairs."""
    size, h, a = len(x), network.discriminator(x), network.attention.weight[0]
    logit = torch.tensor([[float(a @ torch.cat([h[i], h[j]])) for j in range(size)] for i in range(size)]) / 2
    w = ((logit + logit.T) / 2).sigmoid()
    weights = (w, 1 - w) if network.learned_edges else (1, 1)
    embeddings, logits = [], []
    for view, gain in enumerate((1, -network.alpha)):
        weighted = adjacency * weights[view]
        root = torch.diag((1 + weighted.sum(1)) ** -0.5)
        layers = [network.stems[view](x)]
        for _ in range(network.layers):
            layers.append((torch.eye(size) + gain * root @ weighted @ root) @ layers[-1])
        classifier = torch.cat([network.direct.weight[view], network.classifiers[view].flatten()])
        logits.append(torch.cat([x, *layers[1:]], 1) @ classifier + network.direct.bias[view])
        embeddings.append(layers[-1])
    return w, embeddings, torch.stack(logits, 1)


@pytest.mark.parametrize("learned_edges", [True, False])
@pytest.mark.parametrize("layers", [1, 2, 3])
@torch.no_grad()
def test_whole_graph_and_all_neighbour_batch_equal_the_dense_formulas(layers, learned_edges):
    graph = random_graph(seed=layers)
    network, x = built(graph, layers=layers, alpha=0.3)
    network.learned_edges = learned_edges
    adjacency = dense(graph.relations["r0"])
    w, embeddings, logits = by_hand(network, x, adjacency)
    seeds = torch.tensor([3, 11, 0, 3])
    torch.testing.assert_close(network.homophily(exact_block(graph, x)), w[adjacency > 0])
    for block in (exact_block(graph, x, seeds), sampled_block(graph, x, seeds, network.hops)):
        torch.testing.assert_close(network(block)[..., 0], logits[seeds])
        torch.testing.assert_close(list(network.embed(block)), [view[seeds] for view in embeddings])


def test_contrastive_step_reaches_the_discriminator_and_encoders_but_no_classifier():
    graph = random_graph()
    network, x = built(graph)
    low, high = network.embed(sampled_block(graph, x, torch.arange(6), network.hops))
    (low * high).sum().backward()
    reached = {weight for weight in network.parameters() if weight.grad is not None}
    assert reached == set(network.contrastive_parameters())
    assert network.attention.weight.grad.abs().sum() > 0
