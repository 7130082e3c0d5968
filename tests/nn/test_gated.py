import pytest
import torch
from torch.nn import functional
from torch.utils._python_dispatch import TorchDispatchMode

from nrgl_lightning.labels.noise import FlipRates
from nrgl_lightning.nn.binned import BinnedEncoder
from nrgl_lightning.nn.gated import GatedNetwork
from nrgl_lightning.nn.losses import contrastive_loss, label_loss
from nrgl_lightning.nn.paper import PaperNetwork
from tests.helpers import exact_block, random_graph, sampled_block

GRAPH = random_graph(30, 50, relations=2)


def built(network, graph=GRAPH):
    torch.manual_seed(0)
    encoder, labels = BinnedEncoder(), torch.from_numpy(graph.labels).long()
    network.build(encoder, encoder.measure(graph, torch.arange(30), labels), len(graph.relations), -1.0)
    for weight in network.parameters():
        weight.data += 0.05 * torch.randn_like(weight)
    return network.eval(), encoder.prepare(graph)


@torch.no_grad()
def test_whole_graph_and_all_neighbour_batch_equal_a_loop_over_nodes():
    network, x = built(GatedNetwork(members=3, width=4, key_width=2))
    keys, hidden = network.key(network.encoder.light(x)).tanh(), network.encoder(x).view(30, 3, 4).transpose(0, 1)
    opinions = (network.low(hidden) + 1) / 2
    values, anomaly = torch.cat([keys, opinions], 1), network.low(hidden).mean(1).sigmoid()
    low, high, errors = torch.zeros(30, 2, 5), torch.zeros(30, 2, 5), torch.zeros(30, 2)
    for r, edges in enumerate(GRAPH.relations.values()):
        for i in range(30):
            for j in edges.of(i):
                w = ((network.likeness[r, :2] * keys[i] * keys[j]).sum() + network.likeness[r, 2]).sigmoid()
                alike = anomaly[i] * anomaly[j] + (1 - anomaly[i]) * (1 - anomaly[j])
                low[i, r] += w * values[j] / len(edges.of(i))
                high[i, r] += (functional.pad(keys[i], (0, 3)) - (1 - w) * values[j]) / len(edges.of(i))
                errors[i, r] += functional.binary_cross_entropy(w, alike) / len(edges.of(i))
    expected, seeds = (
        torch.stack([network.low(hidden, low), network.high(hidden, high)], 1),
        torch.tensor([29, 4, 7, 4]),
    )
    whole = exact_block(GRAPH, x, seeds)
    torch.testing.assert_close(network(whole), expected[seeds])
    logits, edge_loss = network.learn(sampled_block(GRAPH, x, seeds, 1, memory=whole.node_cache))
    torch.testing.assert_close(logits, expected[seeds])
    torch.testing.assert_close(edge_loss, errors[seeds].mean())


def test_a_member_learns_nothing_from_another_members_loss_or_opinion():
    network, x = built(GatedNetwork(members=3, width=4))
    memory = torch.randn(30, 3, requires_grad=True)
    network(sampled_block(GRAPH, x, torch.arange(30), 1, memory=memory))[..., 0].sum().backward()
    encoder = network.encoder
    for gradient in (memory.grad.T, encoder.weight.grad.movedim(2, 0), network.low.mix.grad, network.high.weight.grad):
        assert gradient[0].any()
        assert not gradient[1:].any()
    assert network.key.weight.grad is network.likeness.grad is None


@pytest.mark.parametrize("label_gates", [False, True])
def test_the_label_loss_may_reach_the_gates_but_never_the_keys(label_gates):
    network, x = built(GatedNetwork(label_gates=label_gates))
    network.learn(sampled_block(GRAPH, x, torch.arange(30), 1, memory=torch.randn(30, 5)))[0].sum().backward()
    assert network.key.weight.grad is None
    assert network.likeness.grad.any() if label_gates else network.likeness.grad is None


@pytest.mark.parametrize("kind", [GatedNetwork, PaperNetwork])
def test_no_step_reads_a_value_back_to_the_host(kind):
    class Operators(TorchDispatchMode):
        seen = frozenset()

        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            self.seen |= {function.overloadpacket.__name__}
            return function(*args, **(kwargs or {}))

    graph = GRAPH.merged()
    network, x = built(kind(), graph)
    block = sampled_block(graph, x, torch.arange(8), network.hops, memory=torch.zeros(30, network.memory_width))
    with Operators() as operators:
        logits, edge_loss = network.train().learn(block)
        loss = label_loss(logits, torch.ones(8, 1), torch.ones(8, network.members), FlipRates(*torch.zeros(2, 8, 1)))
        (loss + edge_loss + contrastive_loss(*network.embed(block))).backward()
    assert "index_add" in operators.seen
    assert not operators.seen & {"_local_scalar_dense", "nonzero", "masked_select", "repeat_interleave", "_unique2"}
