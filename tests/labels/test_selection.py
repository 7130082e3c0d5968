import pytest
import torch

from nrgl_lightning.labels.noise import FlipRates, NoiseModel
from nrgl_lightning.labels.selection import Predictions, blend_weights
from nrgl_lightning.metrics import best_threshold, calibration_error, macro_f1
from tests.helpers import labelled


def noisy(rates, count=30_000, prevalence=0.15, separation=3, unseen=0.0, seed=0):
    """Distorted logits, the true labels behind them, and labels flipped at `rates`."""
    generator = torch.Generator().manual_seed(seed)
    true = (torch.rand(count, generator=generator) < prevalence).long()
    visible = true * (torch.rand(count, generator=generator) >= unseen)
    logits = 2 * (torch.randn(count, generator=generator) + separation * visible) - 3
    return logits, true, true ^ (torch.rand(count, generator=generator) < torch.tensor(rates)[true])


def guesses(estimate):
    return estimate.normal_as_anomaly.value, estimate.anomaly_as_normal.value


@pytest.mark.parametrize(
    ("rates", "false_alarms"),
    [((0, 0), None), ((0.1, 0.1), None), ((0.3, 0.3), None), ((0, 0.3), None), ((0.2, 0), True), ((0.1, 0.35), True)],
)
def test_rates_prevalence_probabilities_and_threshold_are_recovered_from_noisy_labels(rates, false_alarms):
    logits, true, given = noisy(rates)
    predictions = Predictions(logits, labelled(given))
    estimate = predictions.estimate_noise(false_alarms)
    scores = predictions.calibrate(NoiseModel(*guesses(estimate))).log_odds(logits).sigmoid()
    assert guesses(estimate) == pytest.approx(rates, abs=0.04)
    assert estimate.prevalence.value == pytest.approx(0.15, abs=0.015)
    assert calibration_error(scores, true) < 0.02
    best = macro_f1(scores >= best_threshold(scores, true), true)
    assert macro_f1(scores >= best_threshold(scores, scores), true) > best - 0.005


@pytest.mark.parametrize("prevalence", [0.001, 0.01, 0.5])
@pytest.mark.parametrize("missed", [0, 0.3, 0.8])
def test_the_missed_rate_is_found_at_any_prevalence(prevalence, missed):
    logits, true, given = noisy((0, missed), max(int(200 / prevalence), 2000), prevalence, separation=6)
    realised = float(1 - given[true == 1].double().mean())
    estimate = Predictions(logits, labelled(given)).estimate_noise(None)
    found = estimate.anomaly_as_normal
    assert found.value == pytest.approx(realised, abs=0.1 if missed else 0.02)
    assert found.low <= realised <= found.high
    assert found.is_known
    assert estimate.normal_as_anomaly.value == 0


def test_unseen_fraud_is_no_false_alarm_and_a_useless_ranking_tells_nothing():
    logits, _, given = noisy((0, 0), 5000, 0.1, separation=5, unseen=0.5)
    assert guesses(Predictions(logits, labelled(given)).estimate_noise(None)) == (0, 0)
    logits, _, given = noisy((0, 0.3), 5000, separation=0)
    assert str(Predictions(logits, labelled(given)).estimate_noise(None).anomaly_as_normal) == "unknown"


def test_verified_labels_do_not_dilute_the_rates():
    logits, true, given = noisy((0.3, 0.3))
    verified = torch.arange(len(true)) % 2 == 0
    estimate = Predictions(logits, labelled(torch.where(verified, true, given), verified)).estimate_noise(None)
    assert guesses(estimate) == pytest.approx((0.3, 0.3), abs=0.04)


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
    weights = blend_weights({"good": good, "useless": useless}, labelled(given), NoiseModel(0.1, 0.1))
    assert weights == {"good": pytest.approx(0.9, abs=0.06), "useless": pytest.approx(0.1, abs=0.06)}


def test_a_bold_model_is_judged_by_its_ranking_once_calibrated():
    generator = torch.Generator().manual_seed(0)
    logits = 2 * torch.randn(5000, generator=generator) - 2
    labels = labelled((torch.rand(5000, generator=generator) < 0.2 + 0.6 * logits.sigmoid()).long())
    noise = NoiseModel(0.2, 0.2)
    bold = Predictions(5 * logits, labels)
    blurred = Predictions(logits + torch.randn(5000, generator=generator), labels)
    assert bold.log_likelihood(noise) < blurred.log_likelihood(noise)
    assert bold.calibrated_log_likelihood(noise) > blurred.calibrated_log_likelihood(noise)
    assert bold.calibrated_log_likelihood(noise) == pytest.approx(
        Predictions(logits, labels).log_likelihood(noise), abs=3
    )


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
