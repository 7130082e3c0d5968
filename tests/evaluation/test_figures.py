"""Each figure against a slow loop over the rows."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as reference

from nrgl_lightning.evaluation.budget import Budget
from nrgl_lightning.evaluation.figures import FIGURES, Tally, plain_figures
from nrgl_lightning.evaluation.resampling import Resampler, differences, estimates
from nrgl_lightning.evaluation.slices import by_score, by_segment
from tests.evaluation.bursts import World


def small(seed, decimals=12):
    """Outcomes with refunds and empty amounts. Few `decimals` give ties."""
    outcomes, _ = World(rows_a_day=40).log(12, seed)
    amounts = outcomes.part.graph.log.amount
    amounts[::7] *= -1
    amounts[::11] = np.nan
    return replace(outcomes, scores=outcomes.scores.round(decimals), budget=Budget(3, 20))


def frame(outcomes):
    log = outcomes.part.graph.log
    rows = pd.DataFrame({"score": outcomes.scores, "label": outcomes.labels, "day": log.ticks // log.clock.day})
    rows["amount"] = pd.Series(log.amount).abs().fillna(0)
    return rows.assign(loss=rows.score * rows.amount, money=rows.amount * rows.label, flagged=outcomes.flagged)


def checked(rows, by, count):
    """The chance that each row is among the first `count` of its day, if ties are broken at random."""
    days = [rows[by][rows.day == day] for day in rows.day]
    pairs = zip(days, rows[by], strict=True)
    return np.clip([(count - (day > value).sum()) / (day == value).sum() for day, value in pairs], 0, 1)


def money_within(rows, by):
    tops = [rows[rows[by] >= cut] for cut in rows[by].unique()]
    return (
        max([0, *(top.money.sum() for top in tops if (top.label == 0).sum() <= 5 * top.label.sum())]) / rows.money.sum()
    )


@pytest.mark.parametrize(("seed", "decimals"), [(0, 12), (1, 2), (2, 1)])
def test_every_figure_equals_its_slow_reference(seed, decimals):
    outcomes = small(seed, decimals)
    rows = frame(outcomes)
    daily = {by: checked(rows, by, 3) for by in ("score", "loss", "amount")}
    reviewed = rows[rows.loss >= 20]
    expected = {
        "auroc": reference.roc_auc_score(rows.label, rows.score),
        "average_precision": reference.average_precision_score(rows.label, rows.score),
        "recall_at_k": checked(rows.assign(day=0), "score", rows.label.sum()) @ rows.label / rows.label.sum(),
        "precision": reference.precision_score(rows.label, rows.flagged),
        "recall": reference.recall_score(rows.label, rows.flagged),
        "money_recall": rows.money[rows.flagged].sum() / rows.money.sum(),
        "macro_f1": reference.f1_score(rows.label, rows.flagged, average="macro"),
        "macro_f1_at_half": reference.f1_score(rows.label, rows.score >= 0.5, average="macro"),
        "calibration_ratio": rows.label.sum() / rows.score.sum(),
        "money_at_5_to_1": money_within(rows, "score"),
        "money_at_5_to_1_by_loss": money_within(rows, "loss"),
        "daily_precision": daily["score"] @ rows.label / (3 * 12),
        "daily_recall": daily["score"] @ rows.label / rows.label.sum(),
        "daily_money": daily["score"] @ rows.money / rows.money.sum(),
        "daily_money_by_loss": daily["loss"] @ rows.money / rows.money.sum(),
        "daily_money_by_amount": daily["amount"] @ rows.money / rows.money.sum(),
        "savings": reviewed.money.sum() - 20 * len(reviewed),
    }
    assert list(expected) == list(FIGURES)
    assert plain_figures(outcomes) == pytest.approx(expected | {"anomalies": rows.label.sum(), "alerts_per_day": 3})


def test_a_resample_is_the_data_under_weights():
    outcomes = small(3, 2)
    draws = Resampler(outcomes).draws[1]
    weights = draws.counts[draws.groups, 5]
    expected = reference.average_precision_score(outcomes.labels, outcomes.scores, sample_weight=weights)
    assert FIGURES["average_precision"].of(Tally(outcomes, draws))[5] == pytest.approx(expected)


def test_the_rows_order_changes_no_range():
    outcomes = small(4)
    order = np.random.default_rng(0).permutation(len(outcomes))
    for name, estimate in estimates(outcomes.take(order)).items():
        assert vars(estimate) == pytest.approx(vars(estimates(outcomes, [name])[name]))


def test_a_perfect_result_on_few_bursts_still_has_a_range():
    outcomes = small(5)
    found = estimates(replace(outcomes, scores=outcomes.labels * 1.0, flagged=outcomes.labels == 1))
    for name in ("average_precision", "recall", "money_recall"):
        assert (found[name].value, found[name].high) == pytest.approx((1, 1))
        assert 0.3 < found[name].low < 0.9


def test_no_range_reaches_what_is_impossible():
    first, second, _ = World(0.1, rows_a_day=40).log(20, 2, models=2)
    first, second = (replace(one, budget=Budget(3, 2)) for one in (first, second))
    assert estimates(first)["savings"].low == -2 * (first.losses >= 2).sum()
    ranges = [one for name, one in differences(first, second).items() if FIGURES[name].kind == "share"]
    assert (min(one.low for one in ranges), max(one.high for one in ranges)) == (-1, 1)


def test_segments_and_bands_of_scores_divide_the_rows():
    outcomes = small(6)
    assert (sum(by_segment(outcomes).values()) == 1).all()
    expected, seen = by_score(outcomes)[-1]
    is_top = outcomes.scores >= 0.6
    assert (expected, seen.value) == pytest.approx((outcomes.scores[is_top].mean(), outcomes.labels[is_top].mean()))
