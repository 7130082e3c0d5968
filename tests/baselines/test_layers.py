import pytest
import torch

from nrgl_lightning.baselines.layers import dropout


@pytest.mark.parametrize("rate", [0.3, 0.5])
def test_dropout_zeroes_its_share_and_rescales_the_rest(rate):
    x = torch.ones(20_001, 5)
    dropped = dropout(x, rate, training=True)
    assert dropped.unique().tolist() == pytest.approx([0, 1 / (1 - rate)])
    lanes = (dropped.flatten()[:-1].view(-1, 4) == 0).float()
    assert lanes.mean(0).tolist() == pytest.approx([rate] * 4, abs=0.01)
    assert dropout(x, rate, training=False).equal(x)
