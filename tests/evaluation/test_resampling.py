"""Ranges and verdicts, over simulated logs whose long-run figures are known."""

from dataclasses import replace

import numpy as np
import pytest

from nrgl_lightning.evaluation.comparison import BETTER, TOO_CLOSE, WORSE, Comparison
from nrgl_lightning.evaluation.figures import plain_figures
from nrgl_lightning.evaluation.resampling import differences, estimates
from tests.evaluation.bursts import World

NAMES = ["average_precision", "money_recall", "money_at_5_to_1", "daily_money_by_loss"]
WORLDS = {"cards": World(), "few bursts": World(0.4), "campaigns": World(campaigns=True)}


@pytest.mark.parametrize("world", WORLDS.values(), ids=WORLDS)
@pytest.mark.slow
def test_ranges_hold_the_truth_and_equal_models_are_seldom_called_different(world):
    truth = plain_figures(world.log(5000, 0, budget=5)[0])
    held, values, widths, called = [], [], [], []
    for seed in range(3, 203):
        first, second, _ = world.log(30, seed, budget=5, models=2)
        found = estimates(first, NAMES)
        held.append([found[name].low <= truth[name] <= found[name].high for name in NAMES])
        values.append(found[NAMES[0]].value)
        widths.append(found[NAMES[0]].high - found[NAMES[0]].low)
        difference = differences(first, second, NAMES[:1])[NAMES[0]]
        called.append(not difference.low <= 0 <= difference.high)
    print(np.mean(held, 0), np.mean(called))
    assert np.mean(held, 0).min() >= 0.85
    assert np.mean(widths) < 1.6 * np.ptp(np.quantile(values, [0.05, 0.95]))
    assert np.mean(called) <= 0.15


def test_a_paired_range_shows_a_difference_that_the_separate_ranges_hide():
    better, _ = World().log(40, 0)
    noise = np.random.default_rng(0).normal(0, 1.6, len(better))
    worse = replace(better, scores=np.log(better.scores / (1 - better.scores + 1e-12)) + noise, flagged=None)
    found = Comparison(better, worse)
    assert found.sides["model"]["average_precision"].low < found.sides["other"]["average_precision"].high
    assert (found.verdict, Comparison(worse, better).verdict, Comparison(worse, worse).verdict) == (
        BETTER,
        WORSE,
        TOO_CLOSE,
    )
