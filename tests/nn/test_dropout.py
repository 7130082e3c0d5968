import pytest
import torch

from nrgl_lightning.nn.dropout import dropout


@pytest.mark.parametrize("rate", [0.3, 0.5])
def test_dropout_zeroes_its_share_and_rescales_the_rest(rate):
    torch.manual_seed(0)
    x = torch.ones(20_000, 5)
    dropped = dropout(x, rate, training=True)
    assert dropped.unique().tolist() == pytest.approx([0, 1 / (1 - rate)])
    assert float((dropped == 0).float().mean()) == pytest.approx(rate, abs=0.01)
    assert dropout(x, rate, training=False).equal(x)
