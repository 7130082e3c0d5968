"""One row cannot move the horizon, and a log that goes on does."""

import numpy as np
import pandas as pd
import pytest

from nrgl_lightning import InputError, Scorer
from tests.serving.logs import events, predicted, scores, trained

pytestmark = pytest.mark.filterwarnings("ignore:Warning")
HORIZON = 9
OPTIONS = {"horizon": HORIZON, "max_gap": 10**7}


def mistyped(slip, **changes):
    return {"id": "slip", "time": 29 + slip, "card": "1", "shop": 1, "amount": 5, "channel": "Web"} | changes


def reloaded(scorer, folder):
    scorer.save(folder / "state")
    return Scorer.load(scorer.ensemble, folder / "state")


def assert_horizon_is_whole(scorer, table, added):
    """`table` ends at time 29. Its rows from 20 on still take labels, and score as they do beside `added`."""
    table = table.copy()
    recent = table.time >= 29 - HORIZON
    for row in table[recent][::5].itertuples():
        table.loc[row.Index, "label"] = 1 - row.label
        scorer.label(row.id, 1 - row.label, None)
    whole = pd.concat([table, pd.DataFrame(added)], ignore_index=True)
    expected = predicted(scorer.ensemble, whole)[: len(table)][recent]
    np.testing.assert_allclose(scores(scorer, table[recent]), expected, atol=1e-5, rtol=0)


@pytest.mark.parametrize("slip", [2, 8, 10**6])
@pytest.mark.parametrize("place", ["added", "first", "in the history"])
def test_a_mistyped_row_leaves_the_horizon_where_it_was(place, slip, tmp_path):
    table = events("delay")
    row = mistyped(slip)
    history = {"added": table, "first": "none", "in the history": pd.concat([table, pd.DataFrame([row])])}[place]
    scorer = Scorer(trained("delay"), history, **OPTIONS)
    for _ in range(6):
        scorer.add(row)
        scorer = reloaded(scorer, tmp_path)
    if place == "first":
        assert all(scorer.add(each) for each in table.to_dict("records"))
    assert_horizon_is_whole(scorer, table, [row])


@pytest.mark.parametrize("with_ids", [False, True])
def test_a_retry_that_counts_as_a_new_row_does_not_confirm_its_own_time(with_ids):
    table = events("delay")
    scorer = Scorer(trained("delay"), table, **OPTIONS)
    retries = [mistyped(8, id=f"try{number}") for number in range(20)]
    assert all(scorer.add(row if with_ids else row | {"id": None}) for row in retries)
    assert_horizon_is_whole(scorer, table, retries)


def test_a_terminal_whose_clock_is_always_wrong_does_not_move_it():
    table = events("delay")
    scorer = Scorer(trained("delay"), table[:200], **OPTIONS)
    wrong = [mistyped(100 + number, id=f"wrong{number}") for number in range(100)]
    for row, other in zip(table[200:].to_dict("records"), wrong, strict=True):
        assert scorer.add(row) and scorer.add(other)
    assert_horizon_is_whole(scorer, table, wrong)


def test_a_first_row_that_is_far_too_early_does_not_shut_out_the_others():
    table = events("delay")
    scorer = Scorer(trained("delay"), "none", horizon=HORIZON)
    early = mistyped(-(10**6))
    assert all(scorer.add(row) for row in [early, *table.to_dict("records")])
    assert_horizon_is_whole(scorer, table, [early])
    with pytest.raises(InputError, match="raise max_gap"):
        scorer.add(mistyped(10**6, id="late"))


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize("pause", [0, 500])
def test_a_log_that_goes_on_moves_the_horizon(pause, restarts, tmp_path):
    table = events("delay", 120)
    table.loc[table.time >= 15, "time"] += pause
    past, later = table[table.time < 15], table[table.time >= 15]
    scorer = Scorer(trained("delay"), past, **OPTIONS)
    found = []
    for row in later.to_dict("records"):
        found.append(scorer.score(row))
        scorer.add(row)
        scorer = reloaded(scorer, tmp_path) if restarts else scorer
    np.testing.assert_allclose(found, predicted(scorer.ensemble, table)[len(past) :], atol=1e-5, rtol=0)
    with pytest.raises(InputError, match="longer horizon"):
        scorer.label(past.id.iloc[-1], 1, None)
    with pytest.raises(InputError, match="older than the latest"):
        scorer.score(past.iloc[-1])
