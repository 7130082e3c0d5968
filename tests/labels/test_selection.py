import pytest
import torch

from nrgl_lightning.labels.noise import FlipRates
from nrgl_lightning.labels.selection import Judged, Selection, select_through_noise
from nrgl_lightning.metrics import best_threshold, calibration_error, macro_f1


def noisy(rates, count=30_000):
    """Distorted logits, the true labels behind them, and labels flipped at `rates`."""
    generator = torch.Generator().manual_seed(0)
    true = (torch.rand(count, generator=generator) < 0.15).long()
    logits = 2 * (torch.randn(count, generator=generator) + 3 * true) - 3
    return logits, true, true ^ (torch.rand(count, generator=generator) < torch.tensor(rates)[true])


@pytest.mark.parametrize("rates", [(0, 0), (0.1, 0.1), (0.3, 0.3), (0, 0.3), (0.2, 0), (0.1, 0.35)])
def test_rates_prevalence_probabilities_and_threshold_are_recovered_from_noisy_labels(rates):
    logits, true, given = noisy(rates)
    found = select_through_noise(0, Judged(logits, given, torch.zeros_like(given).bool()))
    scores = found.calibration.anomaly(logits)
    assert tuple(vars(found.calibration.rates).values()) == pytest.approx(rates, abs=0.03)
    assert found.prevalence == pytest.approx(0.15, abs=0.015)
    assert calibration_error(scores, true) < 0.02
    assert macro_f1(scores >= found.threshold, true) > macro_f1(scores >= best_threshold(scores, true), true) - 0.005


def test_verified_labels_do_not_dilute_the_rates():
    logits, true, given = noisy((0.3, 0.3))
    verified = torch.arange(len(true)) % 2 == 0
    found = select_through_noise(0, Judged(logits, torch.where(verified, true, given), verified))
    assert tuple(vars(found.calibration.rates).values()) == pytest.approx((0.3, 0.3), abs=0.03)


def test_the_chance_that_a_label_is_wrong_follows_bayes_rule():
    wrong = FlipRates(0.1, 0.3).wrong(torch.tensor([0.2, 0.2]), torch.tensor([1, 0]))
    assert wrong.tolist() == pytest.approx([0.08 / (0.08 + 0.14), 0.06 / (0.06 + 0.72)])


def test_a_later_epoch_within_the_slack_is_kept_but_the_bar_does_not_sink():
    kept = Selection(3, 3, merit=-100, slack=3).successor(Selection(4, 4, merit=-102, slack=3))
    assert (kept.epoch, kept.peak_epoch) == (4, 3)
    assert kept.successor(Selection(5, 5, merit=-104, slack=3)) is None
    assert kept.successor(Selection(5, 5, merit=-99, slack=3)).peak_epoch == 5
