"""A log that is read in windows gives the scores and reasons of the whole log, and trains on a weighted sample."""

import numpy as np
import pandas as pd
import pytest
import torch

from nrgl_lightning import NRGL, InputError, alerts, audit
from nrgl_lightning.data.demo_log import demo_log
from nrgl_lightning.evaluation.budget import NO_BUDGET
from nrgl_lightning.io.streaming import drawn
from nrgl_lightning.io.streaming.chances import Chances
from nrgl_lightning.io.streaming.exposure import Exposure
from nrgl_lightning.metrics import average_precision
from nrgl_lightning.recipes import paper_model
from nrgl_lightning.report.findings import Findings
from tests import runs, shop
from tests.helpers import fit, nrgl, quiet_data
from tests.serving.logs import KINDS, events, trained
from tests.serving.test_watch import heard

pytestmark = [pytest.mark.filterwarnings("ignore:Warning"), pytest.mark.usefixtures("own_folder")]
SMALL = {"max_rows": 200}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("has_ids", [True, False])
def test_windows_give_the_scores_of_the_whole_log(kind, has_ids):
    table = events(kind, 420, span=40).drop(columns=[] if has_ids else ["id"])
    table = table.sample(frac=1, random_state=0) if has_ids else table
    model = trained(kind)
    assert model.read(table, may_sample=True, **SMALL).excerpt
    found, expected = (model.score(table, history="none", **size) for size in (SMALL, {}))
    assert expected.std() > 0.01
    torch.testing.assert_close(found, expected, atol=1e-6, rtol=0)


@pytest.mark.parametrize("frauds", [0, 1])
def test_one_fraud_in_a_sampled_log_counts_as_a_known_label(frauds):
    table = events("silent", 6000, span=40)
    stays = table.index.isin(table.index[table.label == 1][:frauds])
    table = table.assign(label=stays.astype(int), label_time=table.label_time.where(stays))
    with heard() as lines:
        trained("silent").score(table[5000:], history=table[:5000], max_rows=2000)
    assert sum("has a known label" in line for line in lines) == 1 - frauds


def reversed_later(table):
    frauds = table[table.label == 1]
    reports = pd.DataFrame({"id": frauds.id, "label": 1, "label_time": frauds.time + 1})
    return pd.concat([reports, reports[::2].assign(label=0, label_time=reports.label_time[::2] + 6)])


@pytest.mark.parametrize("kind", ["silent", "delay"])
def test_history_label_files_and_reasons_are_those_of_the_whole_log(kind):
    table = events(kind, 400, span=40)
    rows = table.drop(columns=["label", "label_time"], errors="ignore")
    options = {"history": [rows[:200], rows[150:330]], "labels": reversed_later(table), "top": 60, "reasons": 3}
    found, expected = (alerts(trained(kind), rows[300:], **options, **size) for size in (SMALL, {}))
    found, expected = (
        pd.DataFrame({k: v.tolist() for k, v in one.items()}).set_index("id") for one in (found, expected)
    )
    assert expected.reason_1.str.contains(r"\d").any()
    pd.testing.assert_frame_equal(found, expected, check_like=True, atol=1e-6)


def test_reasons_give_no_number_where_the_earlier_rows_are_too_many(monkeypatch):
    monkeypatch.setattr(drawn, "MAX_ARCHIVED_ROWS", 0)
    found = alerts(trained("silent"), events("silent"), history="none", top=30, reasons=3, **SMALL)
    lines = [line for number in "123" for line in found[f"reason_{number}"].tolist()]
    assert any("than usual" in line for line in lines)
    assert not any("earlier event" in line for line in lines)


def test_related_tables_reach_every_window():
    found = shop.tables(300)
    options = {"related": shop.entries(found), "link_by": ["customer"], "label_delay": "1d"}
    model = fit(quiet_data(found["orders"], **options), lambda: NRGL("none", refit=False))
    scores = [model.score(found["orders"], history="none", related=shop.entries(found), **one) for one in (SMALL, {})]
    torch.testing.assert_close(*scores, atol=1e-6, rtol=0)


def test_bad_cells_repeated_ids_and_unknown_labels_are_named():
    table = events("delay", 400).sample(frac=1, random_state=0)
    table.astype({"amount": object}).assign(amount=lambda t: t.amount.mask(np.arange(400) == 333, "much")).to_csv(
        "log.csv", index=False
    )
    model = trained("delay")
    with pytest.raises(InputError, match=r"log.csv, line 335, column 'amount': 'much'"):
        model.score("log.csv", history="none", **SMALL)
    with pytest.raises(InputError, match="the id 'same' has two times"):
        ids = table.id.mask(table.index.isin([0, 399]), "same")
        model.score(table.assign(id=ids), history="none", **SMALL)
    with pytest.raises(InputError, match="name an id that is not in the data"):
        model.score(table, history="none", labels=pd.DataFrame({"id": ["a", "b", "e1"]}), **SMALL)


LOG = pd.DataFrame(demo_log(12_000).columns)
LINKS = {"link_by": ["card", "merchant"]}


def test_the_sample_has_every_fraud_whatever_the_order_and_stands_for_all_rows():
    first, second = (quiet_data(table, **LINKS, max_rows=8000).source_graph for table in (LOG, LOG[::-1]))
    assert first.num_nodes < 2500
    assert set(first.ids.tolist()) == set(second.ids.tolist())
    assert (first.labels == 1).sum() == LOG.label.sum()
    assert first.weights.sum() == pytest.approx(len(LOG), rel=0.07)


@pytest.mark.parametrize("start", [700, 5000, 9100])
@pytest.mark.parametrize("later_label", [0, 1, -1])
def test_later_labels_change_neither_which_rows_are_drawn_nor_their_weights(start, later_label):
    is_later = LOG.time >= LOG.time.sort_values().iloc[start]
    changed = LOG.assign(label=LOG.label.mask(is_later & (np.arange(len(LOG)) % 3 > 0), later_label))
    found = []
    for table in (LOG, changed):
        graph = quiet_data(table, **LINKS, max_rows=8000).source_graph
        weights = pd.Series(graph.weights, graph.excerpt.log.places[graph.excerpt.rows])
        found.append(weights[~is_later.to_numpy()[weights.index]])
    assert 0 < len(found[0]) < start / 2
    pd.testing.assert_series_equal(*found, check_exact=True)


@pytest.mark.parametrize("unlabelled", [lambda t: t % 100 > 0, lambda t: t > 0.8 * len(t), lambda t: t < 0.8 * len(t)])
def test_each_label_gets_about_its_draws_wherever_it_stands(unlabelled):
    ticks = np.arange(200_000)
    labels = -unlabelled(ticks).astype(np.int8)
    exposures = (np.random.default_rng(0).random(len(ticks)) < 0.1) * ticks / len(ticks)
    table = Chances(len(ticks), 5000)
    chances = np.concatenate([table.add(rows, labels[rows], exposures[rows]) for rows in np.split(ticks, 40)])
    assert chances.min() >= table.least * (1 - 1e-6)
    for label in (-1, 0):
        assert 1000 < chances[labels == label].sum() < 6000


@pytest.mark.parametrize("cuts", [[], [20], [5, 6, 31]])
def test_exposure_equals_a_count_of_strictly_earlier_rows(cuts):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        {name: rng.integers(size, size=300) for name, size in (("time", 40), ("card", 25), ("shop", 9))}
    )
    rows = rows.assign(amount=rng.random(300), label=(rng.random(300) < 0.05).astype(int))
    rows = rows.assign(shop=rows.shop.mask(rng.random(300) < 0.2))
    expected = np.zeros(300)
    for place, row in rows.iterrows():
        for name in ("card", "shop"):
            earlier = rows[(rows[name] == row[name]) & (rows.time < row.time)]
            since = earlier.time > earlier.time[earlier.label == 1].min()
            expected[place] = max(expected[place], min(earlier.label.sum() / (since.sum() + 1), 1))

    graph = quiet_data(rows, link_by=["card", "shop"]).source_graph
    exposure, found = Exposure(), np.zeros(300)
    for window in range(len(cuts) + 1):
        own = np.flatnonzero(np.searchsorted(cuts, rows.time, "right") == window)
        found[own] = exposure.add(graph.subgraph(own), graph.labels[own] == 1)
    assert expected.max() > 0.5
    np.testing.assert_allclose(found, expected, rtol=1e-3)


def test_a_fit_on_a_sample_is_calibrated_and_can_be_tested_audited_and_used(tmp_path):
    options = ("--data.link_by=[card, merchant]", "--data.max_rows=8000")
    run = runs.fit(LOG[:10_000], *options, folder=tmp_path, epochs=2)
    assert "weighted sample" in run.output
    model = NRGL.load_from_checkpoint(run.checkpoint)
    scores, labels = model.score(LOG, history="none"), torch.tensor(LOG.label.to_numpy()).long()
    assert len(scores) == len(LOG)
    whole = fit(quiet_data(LOG[:10_000], **LINKS))
    assert float(scores.sum()) == pytest.approx(float(whole.score(LOG, history="none").sum()), rel=0.4)
    assert average_precision(scores[10_000:], labels[10_000:]) > 10 * labels[10_000:].double().mean()
    assert all(
        reasons for *_, reasons in Findings.of(model.ensemble, model.data(), NO_BUDGET, model.hparams).alerts()[:3]
    )
    assert len(audit(model, model.data())["id"]) < 2500
    nrgl("test", f"--ckpt_path={run.checkpoint}")
    nrgl(
        "predict", f"--ckpt_path={run.checkpoint}", "--out=all.csv", "--reasons=1", "--rank_by=loss", "--columns=[card]"
    )
    written = pd.read_csv("all.csv").set_index("id").sort_index()
    np.testing.assert_allclose(written.score, scores[:10_000], atol=1e-6)
    assert written.card.tolist() == LOG.card[:10_000].tolist()


def test_a_model_that_reads_linked_rows_gets_the_whole_log():
    data = quiet_data(events("delay", 400), **KINDS["delay"], **SMALL)
    model = fit(data, paper_model, epochs=1)
    assert data.graph.num_nodes == 400
    assert model.ensemble.read(events("delay", 400), may_sample=True, **SMALL).excerpt is None
