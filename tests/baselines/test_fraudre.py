import numpy as np
import pytest
import torch
import torch.nn.functional as F
from scipy.sparse import csr_array

from nrgl_lightning.baselines.fraudre import FRAUDRE, sample_rows
from tests.baselines.small import EYE, FEATURES, GRAPH, RELATIONS, TRAIN, X, assert_same_with_gradients


def test_a_batch_equals_the_dense_formula_and_only_the_loss_is_shifted():
    net = FRAUDRE().network(FEATURES, TRAIN)
    inputs, blocks = net.prepare(GRAPH, X), [net.encoder(X).relu()]
    for table in net.mixing:
        means = [F.normalize(relation + EYE, p=1) @ blocks[-1] for relation in RELATIONS]
        messages = [torch.cat([mean, blocks[-1] - mean], 1) for mean in means]
        blocks.append(sum(map(torch.mul, table.softmax(0), messages)))
    logits = net.head(torch.cat(blocks, 1))[TRAIN.nodes]
    expected = F.cross_entropy(logits + torch.tensor([0.7, 0.3]).log(), TRAIN.labels)
    assert_same_with_gradients(next(net.losses(inputs, TRAIN, 0)), expected, net.parameters())
    torch.testing.assert_close(net.scores(inputs, TRAIN.nodes).float(), logits.softmax(1)[:, 1])


def test_long_rows_are_sampled_evenly_and_short_ones_kept():
    matrix = np.tile([[1, 1, 1, 1, 0], [0, 0, 0, 0, 1]], (2000, 1))
    sampled = sample_rows(csr_array(matrix), 2).toarray()
    assert (sampled[::2].sum(1) == 2).all()
    assert sampled[::2].mean(0) == pytest.approx([0.5, 0.5, 0.5, 0.5, 0], abs=0.04)
    assert (sampled[1::2] == matrix[1::2]).all()
