import pytest
import torch

from nrgl_lightning.sampling.seeds import draw, seed_probability


@pytest.mark.parametrize("strength", [1, 0.5])
def test_seed_frequencies_match_the_formula(strength):
    degree, classes, trust = torch.tensor([0, 3, 8, 15]), torch.tensor([0, 0, 0, 1]), torch.tensor([1, 0.5, 1, 0.8])
    weights = trust * torch.tensor([1 / 3, 2 / 3, 3 / 3, 4 / 1]) ** strength
    probability, generator = seed_probability(degree, classes, trust, strength), torch.Generator().manual_seed(0)
    drawn = torch.stack([draw(probability, 3, generator) for _ in range(4000)])
    for position in drawn.T:
        torch.testing.assert_close(position.bincount() / 4000, weights / weights.sum(), atol=0.025, rtol=0)


def test_light_nodes_get_their_share_among_millions():
    weights = torch.cat([torch.ones(2_000_000), torch.full((2_000_000,), 0.05)])
    drawn = draw(weights / weights.sum(), 50_000, torch.Generator().manual_seed(0))
    assert float((drawn >= 2_000_000).double().mean()) == pytest.approx(0.05 / 1.05, abs=1e-3)
