"""`nrgl predict --state` reads a day's rows, and writes what it would with all of history."""

import numpy as np
import pandas as pd
import pytest

from nrgl_lightning import InputError, Scorer
from nrgl_lightning.cli import predict as command
from tests.helpers import nrgl, refused
from tests.serving.logs import events, trained, write_checkpoint

pytestmark = pytest.mark.filterwarnings("ignore:Warning")
TABLE = events("silent", 400, span=20)
ROWS = TABLE.drop(columns=["label", "label_time"])
REPORTS = TABLE.loc[TABLE.label == 1, ["id", "label_time"]]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_checkpoint(trained("silent"), tmp_path / "model.ckpt")
    ROWS[ROWS.time < 16].to_csv("history.csv", index=False)
    return tmp_path


def options(today, labels=None, out="out.csv"):
    today.to_csv("today.csv", index=False)
    found = ["predict", "--ckpt_path=model.ckpt", "--data.source=today.csv", "--out", out, "--reasons=2", "--top=99"]
    if labels is not None:
        labels.to_csv("labels.csv", index=False)
        found.append("--data.labels=labels.csv")
    return found


def predict(today, labels=None, *more):
    nrgl(*options(today, labels), *more)
    return pd.read_csv("out.csv").set_index("id").sort_index()


def whole(rows, day, labels):
    rows[rows.time < day].to_csv("all.csv", index=False)
    return predict(rows[rows.time == day], labels, "--data.history=all.csv")


@pytest.mark.parametrize("more", [[], ["--data.max_rows=200"]], ids=["one window", "several"])
def test_each_day_is_scored_as_with_all_of_history_and_may_run_twice(more, folder):
    for day in range(16, 20):
        known = REPORTS[REPORTS.label_time <= day]
        given = [ROWS[ROWS.time == day], known if day == 16 else known[known.label_time == day], "--state=state", *more]
        given += ["--data.history=history.csv"] * (day < 18)
        found = predict(*given)
        first = (folder / "out.csv").read_bytes()
        predict(*given)
        assert (folder / "out.csv").read_bytes() == first
        pd.testing.assert_frame_equal(found, whole(ROWS, day, known), atol=1e-5, rtol=0)
    assert Scorer(trained("silent"), state="state").num_events == len(ROWS)


def test_rows_without_ids_count_once_and_equal_rows_twice():
    rows = TABLE.drop(columns="id")
    rows[rows.time < 16].to_csv("history.csv", index=False)
    for day in (16, 16, 17):
        found = predict(rows[rows.time == day], None, "--state=state", "--data.history=history.csv")
        np.testing.assert_allclose(found.score, whole(rows, day, None).score, atol=1e-5, rtol=0)


def test_a_corrected_row_replaces_its_event_and_keeps_its_labels_and_the_old_version_stays_out(capsys):
    known = REPORTS[REPORTS.id.isin(ROWS.id[ROWS.time <= 16])]
    wrong = ROWS[ROWS.time == 16].assign(amount=1e6, shop=0)
    predict(wrong, known, "--state=state", "--data.history=history.csv")
    predict(ROWS[ROWS.time == 16], None, "--state=state")
    predict(wrong, None, "--state=state")
    assert f"state: {len(wrong)} outdated." in capsys.readouterr().out
    later = ROWS[ROWS.time == 19]
    expected = whole(ROWS[(ROWS.time <= 16) | (ROWS.time == 19)], 19, known)
    pd.testing.assert_frame_equal(predict(later, None, "--state=state"), expected, atol=1e-5, rtol=0)


def test_an_overlap_adds_neither_a_withdrawn_row_nor_one_whose_id_lost_its_zeros(capsys):
    rows = ROWS.assign(id=ROWS.id.str[1:].str.zfill(5))
    predict(rows, None, "--state=state", "--data.history=none")
    with Scorer(trained("silent"), state="state") as scorer:
        scorer.withdraw(rows.id[399])
        assert not scorer.add(rows.iloc[398].to_dict() | {"id": int(rows.id[398])})
        with pytest.raises(InputError, match=f"such as '{rows.id[398]}'"):
            scorer.label(int(rows.id[398]), 1, 30)
    predict(rows[350:].astype({"id": int}), None, "--state=state")
    assert "state: 49 known, 1 outdated." in capsys.readouterr().out


@pytest.mark.parametrize("cause", ["ends before the rows to score", "fraud labels stop"])
def test_missing_days_and_labels_that_stop_are_named(cause):
    predict(ROWS[ROWS.time == 16], REPORTS[:70], "--state=state", "--data.history=history.csv")
    with pytest.warns(UserWarning, match=cause):
        predict(ROWS[ROWS.time == 17].assign(time=60), None, "--state=state")


def test_the_state_moves_on_only_once_the_output_is_written(monkeypatch):
    predict(ROWS[ROWS.time == 16], None, "--state=state", "--data.history=history.csv")

    def full(*arguments):
        raise InputError("The disk is full.")

    with monkeypatch.context() as patch:
        patch.setattr(command, "write_table", full)
        assert "full" in refused(*options(ROWS[ROWS.time == 17], REPORTS[:50]), "--state=state")
    scorer = Scorer(trained("silent"), state="state")
    assert (scorer.num_events, scorer._state.engine.histories.progress.reports) == ((ROWS.time <= 16).sum(), 0)


def test_what_would_give_wrong_scores_is_refused():
    today = ROWS[ROWS.time == 17]
    assert "lacks the earlier rows" in refused(*options(today), "--state=state")
    predict(ROWS[ROWS.time == 16], None, "--state=state", "--data.history=history.csv")
    for cause, arguments in {
        "has another time in the state": (ROWS[ROWS.time == 16].assign(time=17),),
        "gained leading zeros": (today.assign(shop="0" + today.shop.astype(str)),),
        "name an id that is not in the data": (today, pd.DataFrame({"id": ["x1", "x2"], "label_time": 17})),
    }.items():
        assert cause in refused(*options(*arguments), "--state=state")
    assert "follows the model's --data.label_delay" in refused(*options(today), "--state=state", "--data.label_delay=2")
    with Scorer(trained("silent"), state="state"):
        assert "is writing there" in refused(*options(today), "--state=state")
