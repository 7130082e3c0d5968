from math import comb

import torch
import torch.nn.functional as F

from nrgl_lightning.baselines.amnet import AMNet
from tests.baselines.small import EYE, FEATURES, GRAPH, TRAIN, A, X, assert_same_with_gradients, symmetric


def test_loss_equals_dense_filters_with_attention_and_steering():
    net = AMNet(steering_weight=0.7).network(FEATURES, TRAIN).eval()
    torch.nn.init.normal_(net.filters)
    s, h = (EYE - symmetric(A)) / 2, net.encoder(X)
    basis = [comb(5, k) * s.matrix_power(k) @ (EYE - s).matrix_power(5 - k) for k in range(6)]
    z = torch.einsum("fk,kij,jd->fid", net.filters.sigmoid(), torch.stack(basis), h)
    attention = (net.key(z).tanh() * net.query(h).tanh()).sum(2).softmax(0)
    logits = net.head((attention[..., None] * z).sum(0))[TRAIN.nodes]
    gap = (attention[1] - attention[0])[TRAIN.nodes]
    steering = gap[TRAIN.labels == 0].relu().mean() + (-gap[TRAIN.labels == 1]).relu().mean()
    expected = F.cross_entropy(logits, TRAIN.labels) + 0.7 * steering
    assert_same_with_gradients(next(net.losses(net.prepare(GRAPH, X), TRAIN, 0)), expected, net.parameters())
