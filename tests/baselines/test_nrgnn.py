from copy import deepcopy

import pytest
import torch
import torch.nn.functional as F

from nrgl_lightning.baselines.nrgnn import NRGNN
from tests.baselines.small import (
    FEATURES,
    GRAPH,
    NODES,
    OTHERS,
    TRAIN,
    A,
    X,
    assert_same_with_gradients,
    dense_gcn,
    dense_nearest,
)


@pytest.mark.parametrize("confidence", [0.55, 1.0])
def test_loss_equals_the_dense_formula_with_and_without_pseudo_labels(confidence):
    net = NRGNN(proposals=3, confidence=confidence).network(FEATURES, TRAIN).eval()
    inputs = net.prepare(GRAPH, X)
    z = net.miner.encoder(X, inputs.scene.propagation.times)
    weights = F.threshold(z @ z.T, 0.1, 0) * (1 - A)
    similar = dense_nearest(F.normalize(X), NODES, TRAIN.nodes, 3)
    first = A + weights * torch.maximum(similar, similar.T)
    mined = dense_gcn(net.miner.gcn, X, first)
    targets = mined.detach().softmax(1)
    sure = OTHERS[targets[OTHERS].amax(1) > confidence]
    assert (len(sure) > 0) == (confidence < 1)
    logits = dense_gcn(net.classifier, X, first + weights * dense_nearest(z.detach(), sure, OTHERS, 3))
    expected = sum(F.cross_entropy(output[TRAIN.nodes], TRAIN.labels) for output in (mined, logits))
    expected += 0.03 * inputs.scene.link_loss(z, 50)
    if len(sure):
        expected += F.cross_entropy(logits[sure], targets[sure])
    trained = net.parameter_groups()[0]["params"]
    assert_same_with_gradients(next(net.losses(inputs, TRAIN, 0)), expected, trained)


@torch.no_grad()
def test_pseudo_labels_follow_the_miners_record_and_a_restored_state():
    net = NRGNN(confidence=0.0).network(FEATURES, TRAIN).eval()
    inputs, start = net.prepare(GRAPH, X), deepcopy(net.state_dict())
    initial = net.mined(inputs).targets
    net.miner.gcn.bias[1] = 3
    net.after_validation(inputs, TRAIN)
    raised = net.mined(inputs).targets
    torch.testing.assert_close(raised[:, 1].logit(), initial[:, 1].logit() + 3, atol=1e-3, rtol=0)
    net.miner.gcn.bias[1] = -3  # the same ranking, so no record
    net.after_validation(inputs, TRAIN)
    assert net.mined(inputs).targets.equal(raised)
    net.load_state_dict(start)
    assert net.mined(inputs).targets.equal(initial)
