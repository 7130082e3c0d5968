import torch.nn.functional as F

from nrgl_lightning.baselines.gcn import GCN
from tests.baselines.small import EYE, FEATURES, GRAPH, TRAIN, A, X, assert_same_with_gradients, symmetric


def test_loss_equals_the_dense_formula_with_anomalies_weighted_up():
    net, p = GCN().network(FEATURES, TRAIN), symmetric(A + EYE)
    logits = net.head(net.second(p @ net.first(p @ X).relu()).relu())[TRAIN.nodes]
    expected = F.cross_entropy(logits, TRAIN.labels, weight=X.new_tensor([1, 7 / 3]))
    assert_same_with_gradients(next(net.losses(net.prepare(GRAPH, X), TRAIN, 0)), expected, net.parameters())
