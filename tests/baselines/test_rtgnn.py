from math import log

import pytest
import torch
import torch.nn.functional as F
from scipy.sparse import csr_array

from nrgl_lightning.baselines.rtgnn import RTGNN, neighbour_divergence
from nrgl_lightning.baselines.sparse import Sparse
from tests.baselines.small import (
    FEATURES,
    GRAPH,
    OTHERS,
    TRAIN,
    A,
    N,
    X,
    assert_same_with_gradients,
    dense_gcn,
    dense_nearest,
)


@pytest.fixture
def net():
    return RTGNN(proposals=3).network(FEATURES, TRAIN).eval()


def peers(*anomaly_probabilities):
    anomaly = torch.tensor(anomaly_probabilities)
    return torch.stack([1 - anomaly, anomaly], 2).log()


def two_way_kl(p, r):
    return (p - r) * log(p / r * (1 - r) / (1 - p))


def test_peers_share_a_graph_with_links_between_training_nodes_and_the_others(net):
    log_p, z, _ = net(*net.prepare(GRAPH, X))
    unit = F.normalize(X)
    sent = dense_nearest(unit, TRAIN.nodes, OTHERS, 3) + dense_nearest(unit, OTHERS, TRAIN.nodes, 3)
    links = A + (1 - A) * sent.T * F.threshold(z @ z.T, 0.05, 0)
    expected = torch.stack([dense_gcn(net.peers, X, links, copy) for copy in range(2)], 1).log_softmax(2)
    assert_same_with_gradients(log_p, expected, net.parameters())


def test_labels_are_divided_into_clean_corrected_and_doubtful(net):
    log_p, labels = peers(*[(0.1, 0.1)] * 3, (0.9, 0.9), (0.99, 0.4)), torch.zeros(5, dtype=torch.long)
    clean, doubtful = -3 * log(0.9 * 0.9), -log(0.01 * 0.6)
    corrected = 0.81**0.25 * -log(0.9 * 0.9)
    expected = (clean + corrected + 0.1 * doubtful + 0.1 * two_way_kl(0.99, 0.4)) / 5
    assert float(net.supervised_loss(log_p, labels, 0.5)) == pytest.approx(expected, rel=1e-4)
    undivided = (clean - log(0.1 * 0.1) + doubtful) / 5
    assert float(net.supervised_loss(log_p, labels, 0)) == pytest.approx(undivided, rel=1e-4)


def test_only_sure_and_agreeing_peers_give_a_pseudo_label(net):
    log_p = peers((0.99, 0.96), (0.9, 0.9), (0.99, 0.01))
    expected = -log(0.99 * 0.96) + 0.1 * two_way_kl(0.99, 0.96)
    assert float(net.pseudo_loss(log_p)) == pytest.approx(expected, rel=1e-4)
    assert net.pseudo_loss(log_p[1:]) == 0


def test_neighbour_divergence_equals_a_mean_over_links():
    logits, links = torch.randn(N, 2, 2, requires_grad=True), (torch.rand(N, N) < 0.2).float()
    log_p = logits.log_softmax(2)
    receiver, sender = links[TRAIN.nodes].nonzero().T
    expected = F.kl_div(log_p[TRAIN.nodes[receiver]], log_p[sender].detach().exp(), reduction="batchmean")
    found = neighbour_divergence(log_p, [Sparse.of(csr_array(links.numpy()), links.device)], TRAIN.nodes)
    assert_same_with_gradients(found, expected, [logits])
