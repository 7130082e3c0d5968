"""How long an encoder keeps its look-up tables."""

from copy import deepcopy
from unittest.mock import patch

import pytest
import torch

from nrgl_lightning import Ensemble
from nrgl_lightning.nn.binned import BinnedEncoder
from tests.helpers import ROOT, random_graph
from tests.stand_ins import silent_lerp


@pytest.fixture
def encoder():
    graph = random_graph()
    encoder = BinnedEncoder()
    encoder.build(encoder.measure(graph, torch.arange(12), torch.from_numpy(graph.labels)), 2, 4)
    return encoder.eval().requires_grad_(False)


@pytest.fixture
def x(encoder):
    return encoder.prepare(random_graph())


def test_a_copy_of_a_frozen_encoder_follows_weights_that_change_without_a_trace(encoder, x):
    encoder.freeze()
    copy = deepcopy(encoder)
    before = copy(x)
    silent_lerp([copy.bias], [copy.bias + 2], 0.5)
    torch.testing.assert_close(copy(x), before + 1)


def test_loading_and_moving_end_the_freeze(encoder, x):
    encoder.freeze()
    before = encoder(x)
    encoder.load_state_dict(encoder.state_dict() | {"bias": encoder.bias + 1})
    torch.testing.assert_close(encoder(x), before + 1)
    encoder.freeze()
    encoder.to("meta")
    assert encoder._frozen is None


def test_a_trained_model_makes_its_tables_once():
    ensemble = Ensemble.load(ROOT / "checkpoints/demo.ckpt")
    with patch.object(BinnedEncoder, "_make_tables", autospec=True, side_effect=BinnedEncoder._make_tables) as make:
        assert torch.equal(ensemble.score("demo"), ensemble.score("demo"))
    assert make.call_count == 1
