import torch

from nrgl_lightning.baselines.bwgnn import BWGNN
from tests.baselines.small import EYE, FEATURES, GRAPH, NODES, TRAIN, A, X, assert_same_with_gradients, symmetric


def test_filters_are_the_beta_wavelets():
    net, s = BWGNN().network(FEATURES, TRAIN), (EYE - symmetric(A + EYE)) / 2
    wavelets = [3 * (EYE - s) @ (EYE - s), 6 * s @ (EYE - s), 3 * s @ s]
    expected = net.head(torch.cat([wavelet @ net.encoder(X) for wavelet in wavelets], 1))
    assert_same_with_gradients(net(net.prepare(GRAPH, X), NODES), expected, net.parameters())
