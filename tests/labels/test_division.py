import math

import pytest
import torch

from nrgl_lightning.labels.division import CLEAN, CONFIDENT, REMAINING, divide
from nrgl_lightning.labels.noise import NoiseModel
from tests.helpers import labelled


def divided(logits, labels, verified, percentile, confidence, noise):
    part = labelled(labels, verified)
    return divide(logits, part, percentile, confidence, noise and noise.rates(part))


def sample(seed, count=300):
    generator = torch.Generator().manual_seed(seed)
    logits = 3 * torch.randn(count, 1, generator=generator) + torch.randn(count, 2, generator=generator)
    return logits, torch.randint(2, (count,), generator=generator), torch.zeros(count, dtype=torch.bool)


@pytest.mark.parametrize(("seed", "level"), [(0, 0.9), (1, 0.7), (2, 0.5)])
def test_division_equals_the_papers_rule_node_by_node(seed, level):
    logits, labels, verified = sample(seed)
    given = [
        [p if y else 1 - p for p in row] for row, y in zip(logits.double().sigmoid().tolist(), labels, strict=True)
    ]
    losses = [-math.log(low) - math.log(high) for low, high in given]
    limit = max(sorted(losses)[math.ceil(level * 300) - 1], sum(losses) / 300)
    expected = []
    for loss, (low, high), label in zip(losses, given, labels.tolist(), strict=True):
        mu = math.sqrt((1 - low) * (1 - high))
        if loss <= limit:
            expected.append((CLEAN, label, 1))
        elif low < 0.5 and high < 0.5 and mu > 0.985:
            expected.append((CONFIDENT, 1 - label, mu))
        else:
            expected.append((REMAINING, label, 0.5))
    found = divided(logits, labels, verified, level, 0.985, None)
    assert len(found.sets.unique()) == 3
    torch.testing.assert_close(torch.cat([found.sets, found.targets, found.sample_weight], 1), torch.tensor(expected))


def test_with_flip_rates_the_rare_class_keeps_its_share_and_its_labels():
    labels = (torch.arange(200) < 20).long()
    logits, verified = torch.linspace(-3, -5, 200)[:, None].expand(-1, 2), torch.zeros(200, dtype=torch.bool)
    assert (divided(logits, labels, verified, 0.8, 0.9, None).targets == 0).all()
    found = divided(logits, labels, verified, 0.8, 0.9, NoiseModel(0.0, 0.3))
    assert (found.sets[:20] == CLEAN).sum() == 16
    assert torch.equal(found.targets[:, 0], labels.float())


def test_a_correction_under_known_rates_is_the_posterior():
    logits, labels = torch.tensor([[0.0, 0.0], [-2.0, -2.0]]), torch.tensor([1, 1])
    found = divided(logits, labels, torch.tensor([False, False]), 0.5, 0.6, NoiseModel(0.3, 0.2))
    p = 1 / (1 + math.e**2)
    assert found.sets[:, 0].tolist() == [CLEAN, CONFIDENT]
    assert float(found.targets[1]) == pytest.approx(0.8 * p / (0.8 * p + 0.3 * (1 - p)))


@pytest.mark.parametrize("rates", [None, NoiseModel(0.3, 0.3)])
def test_verified_labels_are_never_changed_or_weighed_down(rates):
    logits, labels, _ = sample(0)
    found = divided(logits, labels, torch.arange(300) < 150, 0.5, 0.5, rates)
    assert (found.sets[150:] == CONFIDENT).any()
    assert torch.equal(found.targets[:150, 0], labels[:150].float())
    assert (found.sample_weight[:150] == 1).all()
