"""No figure owes anything to later rows or to rows that were learned from, and new rows meet their history."""

import numpy as np
import pandas as pd
import pytest

from nrgl_lightning import InputError
from tests.helpers import refused
from tests.runs import COLUMNS, customers, fit

# a slice of a table may look like drift
pytestmark = [pytest.mark.filterwarnings("ignore:Warning"), pytest.mark.usefixtures("own_folder")]
PAST = 1100  # of 1,200 rows


def terminals():
    """Frauds share a few terminals, and show little else."""
    rows = customers(1200, 0.15, 0.3)
    rng = np.random.default_rng(1)
    numbers = np.where(rows.label, rng.integers(12, size=len(rows)), rng.integers(50, 2500, len(rows)))
    return rows.assign(terminal=[f"T{number}" for number in numbers])


@pytest.fixture(scope="module")
def log():
    return terminals().assign(time=pd.Timestamp("2025-03-01") + pd.to_timedelta(np.arange(1200) // 4, "h"))


@pytest.fixture(scope="module")
def log_run(log, tmp_path_factory):
    options = ["--data.link_by=[terminal]", "--data.label_delay=6h"]
    return fit(log[:PAST], *options, folder=tmp_path_factory.mktemp("log"), epochs=2)


@pytest.mark.parametrize("column", ["time", "Time", "opened"])
def test_waves_of_fraud_do_not_flatter_the_test(column):
    rng = np.random.default_rng(0)
    shift = np.arange(1800) // 12
    label = rng.random(1800) < np.where(rng.random(150) < 0.3, 0.8, 0.03)[shift]
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(shift, "D")
    rows = pd.DataFrame({"label": label, "weather": rng.normal(size=150)[shift], column: dates})
    run = fit(rows.sample(frac=1, random_state=0), *(["--data.time_column=opened"] if column == "opened" else []))
    assert "Split (temporal)" in run.output
    assert run.metrics["test/auroc"] < 0.65


def test_later_rows_and_rows_of_the_same_time_do_not_move_a_score(log, log_run):
    cut = 602  # within one hour's rows
    whole = log_run.ensemble.score(log)
    assert np.allclose(log_run.ensemble.score(log[:cut]), whole[:cut], atol=1e-6)
    changed = log.copy()
    changed.loc[cut:, ["terminal", "spend", "label"]] = [log.terminal[cut - 1], 50.0, 1]
    assert np.allclose(log_run.ensemble.score(changed)[:cut], whole[:cut], atol=1e-6)


def test_the_test_period_does_not_reach_training(log, log_run):
    changed = log[:PAST].copy()
    changed.loc[850:, COLUMNS] *= 30
    changed.loc[850:, "label"] = 1 - changed.label[850:]
    changed.loc[850:, "terminal"] = log.terminal[:250].to_numpy()
    other = fit(changed, "--data.link_by=[terminal]", "--data.label_delay=6h", epochs=2)
    assert np.allclose(other.ensemble.backtest.score(log), log_run.ensemble.backtest.score(log), atol=1e-6)
    assert other.metrics["threshold"] == pytest.approx(log_run.metrics["threshold"])


def test_a_row_does_not_read_its_own_label_or_one_that_is_not_yet_known(log, log_run):
    changed = log.copy()
    changed.loc[1180:, "label"] = 1 - changed.label[1180:]  # the last five hours
    assert np.allclose(log_run.ensemble.score(changed), log_run.ensemble.score(log), atol=1e-6)


@pytest.mark.parametrize("timed", [True, False], ids=["log", "snapshot"])
def test_new_rows_meet_their_history(timed, log, log_run):
    rows = log if timed else terminals()
    run = log_run if timed else fit(rows[:PAST], "--data.link_by=[terminal]", epochs=2)
    today = rows[PAST:].drop(columns="label")
    scores = run.predict(today, "--data.history", run.source)
    assert np.allclose(scores.score, run.ensemble.score(pd.concat([rows[:PAST], today]))[PAST:], atol=1e-6)
    assert scores.flagged[rows.label[PAST:].to_numpy() == 1].mean() > 0.8

    overlapping = run.predict(rows[PAST - 40 :].drop(columns="label"), "--data.history", run.source)
    assert np.allclose(overlapping.score[40:], scores.score, atol=1e-6)
    assert "--data.history" in refused("predict", "--ckpt_path", run.checkpoint, "--data.source=new.csv")
    with pytest.raises(InputError, match="history"):
        run.ensemble.score(today)


def test_a_node_with_its_edges_and_the_history_scores_as_in_the_whole_graph():
    rows = customers(500)
    edges = pd.DataFrame(np.random.default_rng(0).choice(rows.id, (1500, 2)), columns=["source", "target"])
    run = fit(rows, edges=edges)
    edges[(edges == "c7").any(axis=1)].to_csv("own.csv", index=False)
    alone = run.predict(rows[7:8], "--data.edges=own.csv", "--data.history=[rows.csv, links.csv]")
    assert alone.score["c7"] == pytest.approx(run.ensemble.score(rows, edges)[7].item(), abs=1e-6)


def test_a_test_on_rows_that_were_learned_from_is_refused():
    rows = customers(600).assign(split=np.repeat(["train", "val", "test"], 200))
    run = fit(rows)
    redrawn = rows.assign(split=rows.split[::-1].to_numpy())
    for changed in (redrawn, redrawn.assign(id="new" + rows.id), redrawn.assign(spend=rows.spend + 0.01)):
        changed.to_csv(run.source, index=False)
        assert "learned from" in refused("test", "--ckpt_path", run.checkpoint)
    redrawn[5:].assign(id="new" + rows.id).to_csv("other.csv", index=False)
    assert "learned from" in refused("test", "--ckpt_path", run.checkpoint, "--data.source=other.csv")


@pytest.mark.parametrize("counter", [False, True], ids=["plain", "with a row counter"])
def test_copies_do_not_make_noise_look_learnable(counter):
    base = customers(400, 0.3, 0)
    rows = base.loc[base.index.repeat(np.random.default_rng(0).integers(1, 9, len(base)))].sample(
        frac=1, random_state=0
    )
    rows["id"] = range(len(rows))
    run = fit(rows.assign(row_no=rows.id) if counter else rows)
    assert f"{len(rows) - len(base):,} rows are copies" in run.output
    assert run.metrics["test/auroc"] < 0.62


def test_repeats_of_few_possible_values_are_not_copies():
    rows = customers(900)
    rows[COLUMNS] = (rows[COLUMNS] > 0.7).astype(int)
    assert "copies" not in fit(rows).output
