"""Watching simulated months. Reports take five days on average."""

from dataclasses import replace

import numpy as np
import pytest

from nrgl_lightning.evaluation.figures import plain_figures
from nrgl_lightning.evaluation.watch import checks, expectation_of
from tests.evaluation.bursts import World

USUAL = World(bursts_a_day=5, burst_size=3, rows_a_day=400, gap=2.5, delay=5)
FALLEN = replace(USUAL, gap=1.42)


def warnings_of(world, days, seed):
    expectation = expectation_of(*USUAL.log(45, seed, budget=20, mature=False))
    return [check for check in checks(*world.log(days, seed + 1000, mature=False), expectation) if check.warns]


@pytest.mark.slow
def test_an_unchanged_month_seldom_warns():
    warned = np.mean([bool(warnings_of(USUAL, 30, seed)) for seed in range(3, 203)])
    print(warned)
    assert warned <= 0.05


@pytest.mark.slow
def test_a_fall_in_precision_from_a_half_to_a_quarter_is_reported_within_two_weeks_of_its_labels():
    for world, precision in ((USUAL, 0.5), (FALLEN, 0.25)):
        assert plain_figures(world.log(500, 0, budget=20)[0])["daily_precision"] == pytest.approx(precision, abs=0.02)
    found = [warnings_of(FALLEN, 14 + 5, seed) for seed in range(3, 103)]
    shares = np.mean([(bool(lines), any(check.name == "precision" for check in lines)) for lines in found], 0)
    print(shares)
    assert shares.min() >= 0.85


def test_a_late_fall_is_not_lost_among_good_months():
    outcomes, dataset = USUAL.log(180, 0, mature=False)
    scores = np.where((outcomes.days >= 160) & (outcomes.labels == 1), outcomes.scores / 200, outcomes.scores)
    expectation = expectation_of(*USUAL.log(45, 1, budget=20, mature=False))
    found = checks(replace(outcomes, scores=scores), dataset, expectation)
    assert [check.since is not None for check in found if check.warns and check.name == "precision"] == [True]


def test_another_budget_is_watched_against_the_backtest_s_precision_at_that_budget():
    outcomes, dataset = replace(USUAL, delay=0).log(45, 0, budget=20)
    expectation = expectation_of(outcomes, dataset)
    for budget in (3, 11, 70):
        expected = plain_figures(replace(USUAL, delay=0).log(45, 0, budget=budget)[0])["daily_precision"]
        assert expectation.precision(budget).value == pytest.approx(expected, rel=0.02)


def test_calibration_that_has_mended_since_the_backtest_is_no_cause_for_a_warning():
    earlier, dataset = USUAL.log(90, 0, budget=20)
    level = earlier.num_anomalies / earlier.scores.sum()
    expectation = expectation_of(replace(earlier, scores=earlier.scores * level / 3), dataset)
    later, dataset = USUAL.log(60, 1)
    for factor, warns in ((1 / 6, True), (1 / 3, False), (1, False), (2, True)):
        found = checks(replace(later, scores=later.scores * level * factor), dataset, expectation)
        assert any(check.warns for check in found) == warns
