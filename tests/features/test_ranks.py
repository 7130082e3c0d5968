import numpy as np
import pytest

from nrgl_lightning.features.ranks import KNOTS, knots_of, rank_codes


@pytest.mark.parametrize(
    ("low", "high", "hidden"),
    [(4 * 10**15, 5 * 10**15, 10**9), (4 * 10**15, 4 * 10**15 + 10**7, 10**6), (2 * 10**9, 10**10, 10**4)],
)
def test_knots_lack_the_last_digits_of_long_numbers(low, high, hidden):
    numbers = np.random.default_rng(0).integers(low, high, 60).repeat(20).astype(float)
    knots = knots_of(numbers)
    assert not (knots % hidden).any()
    assert not np.isin(numbers, knots).any()
    assert (np.diff(knots) >= 0).all()


def test_ordinary_knots_are_exact():
    values = np.random.default_rng(0).normal(size=1000) * 1e7
    assert np.isin(knots_of(values), values).all()


@pytest.mark.parametrize("unit", [1, 1e3, 1e9])
def test_a_day_of_epoch_times_keeps_its_ranks(unit):
    times = np.linspace(1_700_000_000, 1_700_086_400, 5000) * unit
    assert len(np.unique(rank_codes(times, knots_of(times)))) >= KNOTS
