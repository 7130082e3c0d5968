"""Alerts by loss, `test` on recent rows, `compare` and `backtest`, on one card log with late reports."""

import json
import os
from contextlib import chdir
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score

from nrgl_lightning import NRGL, Ensemble, GraphDataModule, InputError, alerts, backtest, compare, measure
from nrgl_lightning.backtesting import periods
from nrgl_lightning.evaluation.figures import FACTS
from tests.helpers import refused
from tests.payments import DAY, LINKS, START, payments
from tests.runs import customers, fit, said

pytestmark = pytest.mark.filterwarnings("ignore:Warning")
LOG = payments(6000)
CUT = START + 45 * DAY
OPTIONS = ["--data.link_by=[card, shop]", "--trainer.max_epochs=1"]
ALONE = "--model.network=none"


def export(folder, date, log=LOG):
    """Write the rows and the reports as they were just before `date`, and return the options that name them."""
    folder.mkdir(exist_ok=True)
    log[log.time < date].drop(columns=["label", "label_time"]).to_csv(folder / "rows.csv", index=False)
    log.loc[log.label_time < date, ["id", "label_time"]].to_csv(folder / "reports.csv", index=False)
    return ["--data.source", folder / "rows.csv", "--data.labels", folder / "reports.csv"]


def read(path):
    return json.loads(Path(path).read_text())


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """An export of CUT with the run `a` on it, and the run `b`, which links nothing."""
    folder = tmp_path_factory.mktemp("home")
    source = export(folder, CUT)
    with patch.dict(os.environ), chdir(folder):
        said("fit", *source, *OPTIONS, ALONE, "--out=a", "--alerts_per_day=6")
        said("fit", *source, ALONE, "--data.drop_columns=[card, shop]", "--out=b")
    return folder


def later(home, log=LOG, days=15, start=0):
    """The options of the `days` after CUT, as a folder of daily files, with the labels of their end."""
    end = CUT + (start + days) * DAY
    export(Path("history"), CUT + start * DAY, log)
    labels = export(Path("now"), end, log)[2:]
    rows = log[(log.time >= CUT + start * DAY) & (log.time < end)].drop(columns=["label", "label_time"])
    folder = Path(f"daily_{start}_{days}")
    folder.mkdir(exist_ok=True)
    for day, part in rows.groupby(rows.time.dt.date):
        part.to_csv(folder / f"{day}.csv", index=False)
    return ["--ckpt_path", home / "a/best.ckpt", "--data.source", folder, "--data.history=history/rows.csv", *labels]


def test_every_test_figure_has_a_range_and_the_report_has_the_evidence(home):
    figures = read(home / "a/metrics.json")
    names = [name for name in figures if name.startswith("test/") and not name.endswith(("_low", "_high", *FACTS))]
    assert len(names) == 16
    assert all(figures[f"{name}_low"] <= figures[name] <= figures[f"{name}_high"] for name in names)
    assert figures["test/alerts_per_day"] == 6
    ensemble = Ensemble.load(home / "a/best.ckpt")
    assert measure(home / "a/best.ckpt").figures == {key: figures[key] for key in figures if "test/" in key}
    page = (home / "a/report.html").read_text()
    for table in ("catches", "figures", "periods", "segments", "features", "hashes", "settings"):
        assert f'id="{table}"' in page
    assert ensemble.record.fingerprint["graph"] in page
    definitions = ensemble.pipeline.definitions
    assert len(definitions) == len(ensemble.pipeline.features)
    assert definitions["shop: gap"] == "The time since this shop's last event, up to a cap"
    assert not [text for text in definitions.values() if "{" in text or text.startswith("Made from")]


def test_alerts_by_loss_carry_the_user_s_columns(home):
    log = LOG.assign(note="=1+1", code="007")
    log.loc[::9, "amount"] *= -1
    log.loc[::13, "amount"] = np.nan
    options = later(home, log, days=3)
    said("predict", *options, "--rank_by=loss", "--columns=[time, CARD, amount, code, note, id]", "--out=a.csv")
    found = pd.read_csv("a.csv", dtype={"code": str}, parse_dates=["time"])
    assert list(found) == ["id", "score", "flagged", "expected_loss", "time", "card", "amount", "code", "note"]
    rows = log.set_index("id").loc[found.id].reset_index()
    pd.testing.assert_frame_equal(found[["card", "amount", "code"]], rows[["card", "amount", "code"]])
    assert (found.time == rows.time).all()
    assert set(found.note) == {"'=1+1"}
    np.testing.assert_allclose(found.expected_loss, found.score * rows.amount.abs().fillna(0))
    assert found.expected_loss.is_monotonic_decreasing

    said("predict", *options, "--cost_per_review=15", "--reasons=1", "--out=cost.csv")
    by_cost = pd.read_csv("cost.csv")
    assert (by_cost.flagged == (by_cost.expected_loss >= 15)).all()
    assert (by_cost.reason_1.notna() == by_cost.flagged).all()
    said("predict", *options, "--rank_by=loss", "--alerts_per_day=4", "--out=cost.csv")
    assert pd.read_csv("cost.csv").flagged.tolist()[11:13] == [1, 0]

    model = Ensemble.load(home / "a/best.ckpt")
    more = {"history": "history/rows.csv", "labels": "now/reports.csv"}
    table = alerts(model, "daily_0_3", top=5, rank_by="loss", columns=["card"], **more)
    assert (table["id"].tolist(), table["card"].tolist()) == (found.id[:5].tolist(), found.card[:5].tolist())


def test_a_table_without_times_or_ids_has_money_too():
    rows = customers(1500).drop(columns="id").assign(price=lambda rows: np.exp(rows.logins).round(2))
    run = fit(rows, ALONE, "--data.amount_column=price", "--cost_per_review=1")
    assert 0 < run.metrics["test/money_recall"] <= 1
    table = alerts(run.checkpoint, rows, rank_by="loss")
    np.testing.assert_allclose(table["expected_loss"], table["score"] * rows.price[table["id"].astype(int)])
    assert compare(run.checkpoint, table).differences["average_precision"].value == pytest.approx(0, abs=1e-6)
    with pytest.raises(InputError, match="number its rows from 0"):
        compare(run.checkpoint, table | {"id": table["id"].astype(int) + 1})


def test_what_alerts_cannot_do_is_refused(home, run):
    options = later(home, days=1)
    assert "nearest: 'card'" in refused("predict", *options, "--columns=[crad]")
    assert "have already" in refused("predict", *options, "--columns=[Score]")
    assert "above 0" in refused("predict", *options, "--cost_per_review=-1")
    assert "no amounts" in refused("predict", "--ckpt_path", run / "best.ckpt", "--rank_by=loss")
    assert "not a table" in refused("predict", "--ckpt_path", run / "best.ckpt", "--columns=[x0]")
    assert "no dates" in refused("test", "--ckpt_path", run / "best.ckpt", "--alerts_per_day=5")
    assert not Path("scores.csv").exists()


def test_test_from_cuts_a_fit_at_a_date(home):
    source = ["--data.source", home / "rows.csv", "--data.labels", home / "reports.csv"]
    data = GraphDataModule(*source[1:2], labels=source[3], link_by=LINKS, test_from="2025-04-01", verbose=False)
    rows = LOG[LOG.time < CUT]
    assert data.nodes["test"].tolist() == rows.index[rows.time >= "2025-04-01"].tolist()
    assert data.known.labels.sum() == (rows.label_time < "2025-04-01").sum()
    assert len(data.parts["val"]) == pytest.approx(0.2 * len(data.known), abs=1)
    for date in ("2026-01-01", "1 April"):
        assert "up to the last row's 2025-04-14" in refused("fit", *source, f"--data.test_from={date}")
    assert "temporal" in refused("fit", *source, "--data.test_from=2025-04-01", "--data.split=random")


def test_small_daily_batches_add_up_to_a_warning(home):
    said("test", *later(home), "--out=same.json")
    assert read("same.json")["watch/warnings"] == 0

    is_new = (LOG.time >= CUT) & LOG.label.isna() & (np.random.default_rng(0).random(len(LOG)) < 0.25)
    delays = np.random.default_rng(1).uniform(0.5, 8, len(LOG))
    risen = LOG.assign(label_time=LOG.label_time.mask(is_new, (LOG.time + DAY * delays).dt.floor("s")))
    for start in (0, 7):
        said("test", *later(home, risen, days=1, start=start), "--out=day.json")
        assert read("day.json")["watch/warnings"] == 0
    with pytest.warns(UserWarning, match="Share of anomalies: .* above the range"):
        said("test", *later(home, risen), "--out=risen.json")
    figures = read("risen.json")
    assert figures["watch/anomaly_rate"] > figures["expected/anomaly_rate_high"]
    assert figures["test/label_maturity"] < 0.85


def test_reports_that_stop_are_warned_of_and_not_refused(home):
    stopped = LOG.assign(label_time=LOG.label_time.mask(LOG.time >= CUT))
    with pytest.warns(UserWarning) as warned:
        said("test", *later(home, stopped), "--out=none.json")
    lines = "\n".join(str(one.message) for one in warned)
    assert "Precision at 6 alerts a day: 0%, below" in lines
    assert "If the label file is old" in lines
    assert read("none.json")["test/auroc"] is None


def test_compare_with_a_checkpoint_uses_both_backtests(home):
    output = said("compare", "--ckpt_path", home / "a/best.ckpt", "--against", home / "b/best.ckpt", "--out=c.json")
    found, ours, theirs = read("c.json"), read(home / "a/metrics.json"), read(home / "b/metrics.json")
    for name in ("average_precision", "auroc", "money_recall"):
        assert found[f"difference/{name}"] == pytest.approx(ours[f"test/{name}"] - theirs[f"test/{name}"])
    assert found["verdict"] == "better"
    assert found["sentence"] in output
    assert found["difference/average_precision_low"] > 0
    assert found["sentence"] in Path("c.html").read_text()
    said("compare", "--ckpt_path", home / "b/best.ckpt", "--against", home / "a", "--out=c.json", "--alerts_per_day=6")
    assert (read("c.json")["verdict"], read("c.json")["only_other"]) == ("worse", found["only_model"])


def test_compare_with_the_scores_in_use(home):
    options = later(home)
    said("predict", *options)
    theirs = pd.DataFrame({"ID": LOG.id, "points": 3 * LOG.amount - 500}).sample(frac=1, random_state=0)
    theirs.to_csv("old.csv", sep=";", decimal=",", index=False)
    said("compare", *options, "--against=old.csv", "--alerts_per_day=5")
    found = read("comparison.json")
    rows = LOG.merge(pd.read_csv("scores.csv")).assign(label=lambda rows: rows.label_time.notna())
    expected = average_precision_score(rows.label, rows.score) - average_precision_score(rows.label, rows.amount)
    assert found["difference/average_precision"] == pytest.approx(expected)
    ranks = rows.groupby(rows.time.dt.date)[["score", "amount"]].rank(ascending=False)
    assert set(found["only_other"]) == set(rows.id[rows.label & (ranks.amount <= 5) & (ranks.score > 5)])
    assert "difference/precision" not in found  # the other has no threshold

    theirs[theirs.ID != "p5990"].to_csv("old.csv", index=False)
    assert "has no score for 1 of" in (line := refused("compare", *options, "--against=old.csv", "--out=d.json"))
    assert "'p5990'" in line
    pd.concat([theirs, theirs.assign(points=0)]).to_csv("old.csv", index=False)
    assert "two different scores" in refused("compare", *options, "--against=old.csv", "--out=d.json")
    theirs.assign(points=-theirs.points).to_csv("old.csv")  # with pandas' index
    assert "minus sign" in refused("compare", *options, "--against=old.csv", "--out=d.json")
    Path("d.html").write_bytes((home / "a/report.html").read_bytes())
    assert "--overwrite" in refused("compare", *options, "--against=scores.csv", "--out=d.json")
    assert not Path("d.json").exists()


def test_compare_refuses_rows_that_either_model_learned(home):
    first = Ensemble.load(home / "a/best.ckpt")
    source = export(Path("all"), CUT + 15 * DAY)
    said("fit", *source, *OPTIONS, ALONE, "--out=late", "--data.test_from=2025-04-20")
    with pytest.raises(InputError, match="the other model learned"):
        compare(first, "late/best.ckpt")
    with pytest.raises(InputError, match="learned from some"):
        compare(first, "late/best.ckpt", "all/rows.csv", labels="all/reports.csv")
    found = compare(Ensemble.load("late/best.ckpt"), first)
    scores = first.score("all/rows.csv", labels="all/reports.csv")[(LOG.time >= "2025-04-20").to_numpy().copy()]
    np.testing.assert_allclose(found.other.scores, scores, atol=1e-6)


def test_a_random_split_with_another_seed_is_refused(run, source):
    said("fit", "--data.source", source, "--out=other", "--trainer.max_epochs=1")
    assert "the other model learned" in refused(
        "compare", "--ckpt_path", run / "best.ckpt", "--against=other/best.ckpt"
    )


@pytest.mark.parametrize("delay", [False, True], ids=["reports", "delay"])
def test_each_period_equals_a_fit_on_an_export_of_its_date(delay):
    def files(folder, date):
        if not delay:
            return export(folder, date)
        folder.mkdir()
        rows = LOG[LOG.time < date].drop(columns="label_time")
        rows.assign(label=rows.label.fillna(0).where(rows.time + 3 * DAY < date)).to_csv(
            folder / "rows.csv", index=False
        )
        return ["--data.source", folder / "rows.csv", "--data.label_delay=3d"]

    whole = files(Path("whole"), START + 70 * DAY)
    said("backtest", *whole, *OPTIONS, "--periods=2", "--out=all")
    found, figures = pd.read_csv("all/scores.csv", index_col="id"), read("all/metrics.json")
    assert figures["test/average_precision"] == pytest.approx(average_precision_score(found.label, found.score))
    assert len(found) == pytest.approx(3000, abs=110)
    for period in figures["periods"]:
        start = period["start"]
        said("fit", *files(Path(start), pd.Timestamp(start)), *OPTIONS, "--out", f"run {start}")
        said("predict", "--ckpt_path", f"run {start}/best.ckpt", *whole)
        own = found[found.period == start]
        alone = pd.read_csv("scores.csv", index_col="id").loc[own.index]
        np.testing.assert_allclose(own.score, alone.score, atol=1e-6)
        assert (own.flagged == alone.flagged).all()
        assert period["test/average_precision"] == pytest.approx(average_precision_score(own.label, own.score))


@pytest.mark.slow
def test_a_stopped_backtest_resumes_and_no_other_is_replaced():
    def run(out, periods=3, log=LOG, **options):
        data = GraphDataModule(log, link_by=LINKS, verbose=False, seed=0)
        return backtest(data, NRGL("none"), periods=periods, out=out, **options)

    unbroken = run(None)
    train = periods._period
    stopping = lambda name, *more: train(name, *more) if name != unbroken.periods[2].start else 1 / 0  # noqa: E731
    with patch.object(periods, "_period", stopping), pytest.raises(ZeroDivisionError):
        run("out")
    assert not Path("out/metrics.json").exists()
    with patch.object(periods, "_period", side_effect=train) as trained:
        assert run("out").figures == unbroken.figures
        assert run("out", alerts_per_day=2).figures["test/alerts_per_day"] == 2
    assert trained.call_count == 1
    for changes in ({"periods": 1}, {"log": LOG.assign(label_time=LOG.label_time + DAY)}, {"max_epochs": 3}):
        with pytest.raises(InputError, match="other data or settings"):
            run("out", **changes)
    run("out", periods=1, overwrite=True)
    names = {"backtest.json", "metrics.json", "period_1.json", "report.html", "scores.csv"}
    assert {file.name for file in Path("out").iterdir()} == names


def test_what_cannot_be_backtested_is_refused_before_anything_is_written(home, source):
    rows = ["--data.source", home / "rows.csv", "--data.labels", home / "reports.csv", *OPTIONS, "--out=out"]
    assert "no times" in refused("backtest", "--data.source", source, "--out=out")
    assert "Too little was known on 2025-03-02" in refused("backtest", *rows, "--data.test_from=2025-03-02")
    assert "1 to 100" in refused("backtest", *rows, "--periods=0")
    assert not Path("out").exists()
    assert "holds metrics.json" in refused("backtest", *rows[:-1], "--out", home / "a")
