"""The limits, the guesses and the test for random flips, on rankings whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.optimize import minimize
from scipy.stats import binomtest, norm

from nrgl_lightning.labels.calibration import SHORTFALL_PRIOR
from nrgl_lightning.labels.curve import LIMIT_LEVEL, Ranking
from nrgl_lightning.labels.decision import Calibration, Decision
from nrgl_lightning.labels.estimates import FLIPPED, STATED, Estimate, KnownErrors, NoiseEstimate
from nrgl_lightning.labels.noise import NoiseModel
from nrgl_lightning.labels.selection import Predictions
from nrgl_lightning.labels.suspicion import suspicion
from nrgl_lightning.metrics import average_precision, best_threshold, calibration_error, macro_f1
from tests.helpers import labelled, noisy

UNKNOWN = KnownErrors()
EVEN = [(0.15, 0.15), (0.2, 0.2), (0.3, 0.3)]
UNEVEN = [(0, 0), (0, 0.3), (0, 0.8), (0.2, 0), (0.2, 0.1), (0.1, 0.35)]


def judged(logits, given, known=UNKNOWN):
    """The estimate, and the scores that follow from it."""
    predictions = Predictions(logits, labelled(given))
    estimate = predictions.estimate_noise(known)
    return estimate, predictions.calibrate(NoiseModel(*estimate.guesses)).log_odds(logits).sigmoid()


def realised(true, given):
    return [float(share.double().mean()) for share in (given[true == 0], 1 - given[true == 1], true)]


def holds(estimate, true, given):
    shares = (estimate.normal_as_anomaly, estimate.anomaly_as_normal, estimate.prevalence)
    pairs = zip(shares, realised(true, given), strict=True)
    return all(share.low - 1e-9 <= truth <= share.high + 1e-9 for share, truth in pairs)


def test_each_limit_is_the_least_exact_binomial_limit_from_its_end():
    logits, _, given = noisy((0.1, 0.3), 600)
    ranking = Ranking(logits.numpy(), given.numpy())
    rising = given[logits.argsort()].numpy()
    for limit, contrary in zip(ranking.limits(), (rising, 1 - rising[::-1]), strict=True):
        tests = [binomtest(int(contrary[:size].sum()), int(size), alternative="less") for size in ranking._edges[1:]]
        assert limit == pytest.approx(min(test.proportion_ci(LIMIT_LEVEL).high for test in tests))


def test_the_ends_are_those_of_a_fit_to_every_row_in_its_true_scale():
    logits, _, given = noisy((0.15, 0.25), 6000)
    x = (logits.numpy() + 3) / 2

    def loss(point):
        floor, shortfall, share, separation = point
        visible = share * norm.pdf(x - separation)
        rate = floor + (1 - shortfall - floor) * visible / (visible + (1 - share) * norm.pdf(x))
        return -np.log(np.where(given, rate, 1 - rate)).sum()

    exact = minimize(loss, [0.1, 0.1, 0.1, 3], bounds=[(0.01, 0.5)] * 3 + [(1, 8)]).x[:2]
    assert Ranking(np.exp(x), given.numpy()).ends().rates == pytest.approx(exact, abs=0.03)


def test_the_order_of_tied_rows_changes_nothing():
    logits, _, given = noisy((0.2, 0.2), 3000)
    order = given.argsort()
    first, second = (judged(logits.round()[rows], given[rows])[0] for rows in (order, order.flip(0)))
    assert first == second


@pytest.mark.parametrize("rates", UNEVEN)
def test_untold_uneven_errors_leave_scores_of_the_label(rates):
    logits, true, given = noisy(rates)
    estimate, scores = judged(logits, given)
    assert (estimate.basis, estimate.guesses) == (None, (0, 0))
    assert estimate.normal_as_anomaly.low == estimate.anomaly_as_normal.low == 0
    assert holds(estimate, true, given)
    assert calibration_error(scores, given) < 0.01


@pytest.mark.parametrize(("rates", "is_told"), [*((rates, False) for rates in EVEN), *((r, True) for r in UNEVEN[1:])])
def test_random_flips_and_stated_errors_give_scores_of_the_truth(rates, is_told):
    logits, true, given = noisy(rates)
    estimate, scores = judged(logits, given, KnownErrors(rates[0] > 0, rates[1] > 0) if is_told else UNKNOWN)
    assert estimate.basis == (STATED if is_told else FLIPPED)
    assert estimate.guesses == pytest.approx(rates, abs=0.04)
    assert estimate.prevalence.value == pytest.approx(0.15, abs=0.02)
    assert calibration_error(scores, true) < 0.02
    best = macro_f1(scores >= best_threshold(scores, true), true)
    assert macro_f1(scores >= best_threshold(scores, scores), true) > best - 0.005


@pytest.mark.parametrize("known", [KnownErrors(false_alarms=False), KnownErrors(missed=False)])
def test_denying_either_error_overrules_the_test_for_flips(known):
    logits, _, given = noisy((0.2, 0.2))
    estimate, _ = judged(logits, given, known)
    denied = estimate.normal_as_anomaly if known.false_alarms is False else estimate.anomaly_as_normal
    assert (estimate.basis, estimate.guesses, denied.high) == (None, (0, 0), 0)


@pytest.mark.parametrize("prevalence", [0.001, 0.01, 0.5])
@pytest.mark.parametrize("missed", [0.3, 0.8])
def test_a_stated_missed_rate_is_found_at_any_prevalence(prevalence, missed):
    logits, true, given = noisy((0, missed), max(int(200 / prevalence), 2000), prevalence, separation=6)
    estimate, _ = judged(logits, given, KnownErrors(missed=True))
    assert estimate.guesses == pytest.approx((0, realised(true, given)[1]), abs=0.1)
    assert holds(estimate, true, given)


def test_the_ranges_hold_and_right_labels_are_left_alone_whatever_the_ranking():
    rng = np.random.default_rng(0)
    held = []
    for seed in range(80):
        rates = [(0, 0), *EVEN, *UNEVEN][seed % 10]
        shape = {"prevalence": rng.choice([0.02, 0.1, 0.5]), "separation": rng.choice([0, 0.7, 1.5, 3, 6])}
        logits, true, given = noisy(rates, 4000, **shape, unseen=rng.choice([0, 0.5]), seed=seed)
        estimate = Predictions(logits, labelled(given)).estimate_noise(UNKNOWN)
        held.append(holds(estimate, true, given))
        assert any(rates) or estimate.basis is None
    assert np.mean(held) >= 0.9


def flips_found(draw, count=20):
    return sum(Ranking(*draw(np.random.default_rng(seed))).ends().like_flips for seed in range(count))


def plateaus(low, high, share, count):
    def draw(rng):
        risky = rng.random(count) < share
        return rng.normal(9 * risky), (rng.random(count) < np.where(risky, high, low)).astype(int)

    return draw


def test_classes_that_overlap_at_both_ends_are_not_taken_for_flips():
    def draw(rng):
        labels = rng.integers(2, size=20_000)
        return rng.standard_t(4, 20_000) + 2 * labels, labels

    assert flips_found(draw) == 0


def test_a_thousand_risky_rows_nearly_always_show_equal_ends():
    assert flips_found(plateaus(0.2, 0.8, 0.05, 20_000)) >= 19


@pytest.mark.parametrize(("low", "high"), [(0.05, 0.9), (0.05, 0.95), (0.1, 0.8), (0.1, 0.9)])
@pytest.mark.parametrize("share", [0.01, 0.1])
def test_a_usual_share_of_unseen_anomalies_is_never_taken_for_flips(low, high, share):
    assert flips_found(plateaus(low, high, share, 10_000), 10) == 0


@pytest.mark.parametrize(("low", "high"), [(0.36, 0.6), (0.4, 0.6), (0.45, 0.55)])
def test_a_weak_column_is_never_taken_for_flips(low, high):
    assert flips_found(plateaus(low, high, 0.3, 10_000), 10) == 0


@pytest.mark.parametrize("rate", [0, 0.1])
def test_the_ranges_hold_on_plateaus_that_are_the_same_data_as_flips(rate):
    rng = np.random.default_rng(0)
    logits, true = map(torch.from_numpy, plateaus(0.2, 0.8, 0.3, 10_000)(rng))
    given = true ^ torch.from_numpy(rng.random(10_000) < rate)
    estimate, _ = judged(logits, given)
    assert estimate.basis == FLIPPED
    assert holds(estimate, true, given)


def test_verified_labels_do_not_dilute_the_rates():
    logits, true, given = noisy((0.3, 0.3))
    verified = torch.arange(len(true)) % 2 == 0
    estimate = Predictions(logits, labelled(torch.where(verified, true, given), verified)).estimate_noise(UNKNOWN)
    assert estimate.guesses == pytest.approx((0.3, 0.3), abs=0.04)


def test_a_calibration_follows_its_formula():
    logits = torch.linspace(-30, 30, 41, dtype=torch.float64)
    expected = 0.1 + 0.9 * 0.6 * (0.7 * logits - 1).sigmoid()
    torch.testing.assert_close(Calibration(0.7, -1, 0.1, 0.4).log_odds(logits).sigmoid(), expected)


def test_no_calibration_nearby_makes_the_labels_likelier():
    logits, _, given = noisy((0.2, 0.3), 8000)
    labels, noise = labelled(given), NoiseModel(0.1, 0.15)

    def log_posterior(calibration):
        prior = SHORTFALL_PRIOR * np.log1p(-calibration.shortfall) - np.log(calibration.slope) ** 2
        return prior + Predictions(calibration.log_odds(logits), labels).log_likelihood(noise)

    best = Predictions(logits, labels).calibrate(noise)
    for name, value in vars(best).items():
        assert all(log_posterior(replace(best, **{name: value * step})) < log_posterior(best) for step in (0.9, 1.1))


def test_an_uncorrected_suspicion_bounds_bayes_rule_at_all_rates_that_the_labels_allow():
    label_rate = torch.linspace(0.021, 0.69, 50, dtype=torch.float64).repeat(2)
    labels = labelled(torch.arange(100) // 50)
    decision = Decision(0, {}, noise=NoiseEstimate(Estimate(0, 0, 0.02), Estimate(0, 0, 0.3)))
    wrong = []
    for false_alarm in np.linspace(0, 0.02, 5):
        for missed in np.linspace(0, 0.3, 5):
            truth = (label_rate - false_alarm) / (1 - false_alarm - missed)
            wrong.append(NoiseModel(false_alarm, missed).rates(labels).wrong(truth.logit(), labels.labels))
    found = suspicion(label_rate.logit(), labels, decision, NoiseModel)
    torch.testing.assert_close(found, torch.stack(wrong).amax(0))


def test_flips_that_the_test_cannot_show_still_rank_first():
    logits, true, given = noisy((0.2, 0.2), 4000, separation=1)
    predictions = Predictions(logits, labelled(given))
    decision = Decision(0, {}, predictions.calibrate(NoiseModel()), noise=predictions.estimate_noise(UNKNOWN))
    told = NoiseModel(0.2, 0.2)
    best = told.rates(labelled(given)).wrong(predictions.calibrate(told).log_odds(logits), given)
    found = suspicion(logits, labelled(given), decision, NoiseModel)
    assert not decision.corrected_for_noise
    assert average_precision(found, given ^ true) > average_precision(best, given ^ true) - 0.01
