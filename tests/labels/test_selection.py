import pytest
import torch

from nrgl_lightning.labels.noise import FlipRates, NoiseModel
from nrgl_lightning.labels.selection import Predictions, blend_weights
from tests.helpers import labelled, noisy


def test_the_chance_that_a_label_is_wrong_follows_bayes_rule():
    rates = FlipRates(torch.tensor(0.1), torch.tensor(0.3))
    wrong = rates.wrong(torch.tensor([0.2, 0.2]).logit(), torch.tensor([1, 0]))
    assert wrong.tolist() == pytest.approx([0.08 / (0.08 + 0.14), 0.06 / (0.06 + 0.72)])


def test_a_young_rows_silence_counts_as_missed_and_a_verified_label_as_certain():
    maturity = torch.tensor([1.0, 0.25, 0.25], dtype=torch.float64)
    part = labelled(torch.zeros(3).long(), torch.tensor([False, False, True]), maturity=maturity)
    assert NoiseModel(0, 0.2).rates(part).anomaly_as_normal.tolist() == pytest.approx([0.2, 0.8, 0])


def test_the_blend_favours_the_better_member():
    logits, _, given = noisy((0.1, 0.1))
    good = 1.5 * logits - 1.7
    useless = -1.7 + torch.randn(len(good), generator=torch.Generator().manual_seed(1))
    weights = blend_weights({"good": good, "useless": useless}, labelled(given))
    assert weights["useless"] < 0.16
    assert sum(weights.values()) == pytest.approx(1)


@pytest.mark.parametrize("useless", ["noise", "constant", "contrary"])
def test_a_useless_member_gets_no_weight_at_all(useless):
    logits, _, given = noisy((0.1, 0.1))
    noise = 3 * torch.randn(len(logits), generator=torch.Generator().manual_seed(1))
    other = {"noise": noise, "constant": torch.zeros(len(logits)), "contrary": noise - logits}[useless]
    assert blend_weights({"useless": other, "good": logits}, labelled(given)) == {"useless": 0, "good": 1}


def test_members_that_err_apart_share_the_weight():
    first, true, _ = noisy((0, 0), separation=1.5)
    second = 2 * (torch.randn(len(true), generator=torch.Generator().manual_seed(1)) + 1.5 * true) - 3
    weights = blend_weights({"first": first, "second": second}, labelled(true))
    assert weights == pytest.approx({"first": 0.5, "second": 0.5}, abs=0.06)


def test_a_bold_model_is_judged_by_its_ranking_once_calibrated():
    generator = torch.Generator().manual_seed(0)
    logits = 2 * torch.randn(5000, generator=generator) - 2
    labels = labelled((torch.rand(5000, generator=generator) < 0.2 + 0.6 * logits.sigmoid()).long())
    noise = NoiseModel(0.2, 0.2)
    bold = Predictions(5 * logits, labels)
    blurred = Predictions(logits + torch.randn(5000, generator=generator), labels)
    assert bold.log_likelihood(noise) < blurred.log_likelihood(noise)
    assert bold.calibrated_log_likelihood() > blurred.calibrated_log_likelihood()
    assert bold.calibrated_log_likelihood() == pytest.approx(Predictions(logits, labels).log_likelihood(noise), abs=3)


@pytest.mark.parametrize(("false_alarm", "missed"), [(0, 0), (0, 0.8), (0.1, 0), (0.3, 0.2)])
def test_the_posterior_follows_bayes_rule(false_alarm, missed):
    logits = torch.linspace(-9, 9, 20, dtype=torch.float64)
    labels = torch.arange(20) % 2
    anomaly = logits.sigmoid() * torch.where(labels == 1, 1 - missed, missed)
    normal = (-logits).sigmoid() * torch.where(labels == 1, false_alarm, 1 - false_alarm)
    rates = NoiseModel(false_alarm, missed).rates(labelled(labels))
    torch.testing.assert_close(rates.posterior(logits, labels.double()), anomaly / (anomaly + normal))


def test_a_target_without_noise_is_its_own_posterior():
    targets = torch.tensor([0, 0.2, 0.5, 0.9, 1])
    torch.testing.assert_close(FlipRates(torch.zeros(5), torch.zeros(5)).posterior(torch.ones(5), targets), targets)
