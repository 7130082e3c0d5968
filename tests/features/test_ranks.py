import numpy as np
import pytest
import torch
from scipy.stats import chi2_contingency

from nrgl_lightning.features.ranks import KNOTS, MISSING, SPAN, CodeCounts, bins_of, knots_of, rank_codes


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


@pytest.mark.parametrize("decimals", [0, 1, 8])
def test_codes_count_the_knots_below_and_up_to_each_value(decimals):
    values = np.random.default_rng(decimals).normal(size=(3, 900)).round(decimals)
    knots = np.array([knots_of(column[:600]) for column in values])
    values[:, :3] = [-np.inf, np.inf, np.nan]
    twice_rank = (knots[:, None] < values[..., None]).sum(2) + (knots[:, None] <= values[..., None]).sum(2)
    assert (rank_codes(values, knots) == np.where(np.isnan(values), MISSING, 2 * twice_rank - SPAN // 2)).all()


def test_each_folds_chi_squared_is_that_of_the_other_folds_labels():
    rng = np.random.default_rng(0)
    values = rng.normal(size=900)
    labels = torch.from_numpy(values + rng.normal(size=900) > 1).long()
    values[::9] = np.nan
    codes = torch.from_numpy(rank_codes(values, knots_of(values)))
    fold_index = torch.from_numpy(rng.integers(3, size=900))
    statistic, freedom = CodeCounts.of(codes[:, None], labels, fold_index).chi_squared(6)
    for fold in range(3):
        others = fold_index != fold
        expected = chi2_contingency(np.histogram2d(bins_of(codes[others], 6), labels[others], bins=(7, 2))[0])
        assert [statistic[0, fold], freedom[0, fold]] == pytest.approx([expected.statistic, expected.dof])
