"""The look-up tables that an encoder keeps between rows follow its weights."""

from copy import deepcopy

import pytest
import torch

from nrgl_lightning.nn.binned import BinnedEncoder
from tests.helpers import random_graph

CHANGES = {
    "loaded": lambda encoder: encoder.load_state_dict({k: 2 * v for k, v in encoder.state_dict().items()}),
    "averaged": lambda encoder: torch._foreach_lerp_([encoder.gate.detach()], [encoder.gate + 0.1], 0.5),
    "replaced": lambda encoder: setattr(encoder.bias, "data", encoder.bias + 1),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_frozen_encoder_notices_new_weights(change):
    graph = random_graph()
    encoder = BinnedEncoder()
    encoder.build(encoder.measure(graph, torch.arange(12), torch.from_numpy(graph.labels)), 2, 4)
    x = encoder.eval().requires_grad_(False).prepare(graph)
    before = encoder(x)
    CHANGES[change](encoder)
    assert not torch.equal(encoder(x), before)
    assert torch.equal(encoder(x), deepcopy(encoder).requires_grad_()(x))
