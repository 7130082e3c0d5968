"""A `Scorer` gives the scores of a whole table, whatever the order in which rows and labels arrive."""

import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from nrgl_lightning import NRGL, InputError, Scorer
from nrgl_lightning.features.makers import Neighbours
from nrgl_lightning.io.read.links import link_in_time
from nrgl_lightning.io.read.row import RowReader
from nrgl_lightning.io.read.ties import RowTies, graph_ties
from nrgl_lightning.io.table_options import TableOptions
from nrgl_lightning.recipes import paper_model
from tests.helpers import both_recipes, fit, python, quiet_data
from tests.serving.logs import KINDS, events, predicted, scores, trained, write_checkpoint

pytestmark = pytest.mark.filterwarnings("ignore:Warning")


def saved(scorer, folder):
    """All that the journal and the histories hold."""
    scorer.save(folder / "state.zip")
    shutil.unpack_archive(folder / "state.zip", folder / "saved")
    dumps = []
    for path in sorted((folder / "saved").glob("*.db")):
        with closing(sqlite3.connect(path)) as database:
            dumps += database.iterdump()
    shutil.rmtree(folder / "saved")
    return dumps


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", KINDS)
def test_a_replayed_log_scores_as_its_table_does(kind, seed, tmp_path):
    model = trained(kind)
    table = events(kind, seed=seed)
    rng = np.random.default_rng(seed)
    cut = 65 * seed
    options = {"horizon": "9d" if kind == "dates" else 9}
    scorer = Scorer(model, [table[: cut // 2], table[cut // 3 : cut]] if cut else "none", **options)
    waiting = []
    found = []
    for row in table[cut:].to_dict("records"):
        for due in [label for label in waiting if label[2] < row["time"]]:
            waiting.remove(due)
            scorer.label(*due)
        found.append(scorer.score(row))
        known = row["time"] + 3 if kind == "delay" else row.get("label_time")
        if pd.notna(known) and rng.random() < 0.5:
            waiting.append((row["id"], row.pop("label"), known))
        assert scorer.add(row)
        if rng.random() < 0.1:
            assert not scorer.add(row)
        if rng.random() < 0.02:
            scorer.save(tmp_path / "state")
            scorer = Scorer.load(model, tmp_path / "state")
    assert np.std(found) > 0.01
    np.testing.assert_allclose(found, predicted(model, table)[cut:], atol=1e-5, rtol=0)


@pytest.mark.parametrize("kind", KINDS)
def test_late_rows_and_corrected_labels_take_their_places(kind, tmp_path):
    model = trained(kind)
    table = events(kind, 150, span=15)
    # A correction has the time of the mistake. Where only frauds have one, a normal label gets it here.
    if kind == "silent":
        table["label_time"] = table.label_time.fillna(table.time)
    table[:50].assign(label=1).to_csv(tmp_path / "history.csv", index=False)
    scorer = Scorer(model, tmp_path / "history.csv", horizon="20d" if kind == "dates" else 20)
    for row in table[50:].sample(frac=1, random_state=0).to_dict("records"):
        scorer.add(row)
    for row in table[:50].to_dict("records"):
        scorer.label(row["id"], row["label"], row.get("label_time"))
    np.testing.assert_allclose(scores(scorer, table), predicted(model, table), atol=1e-5, rtol=0)


@pytest.mark.parametrize("kind", ["delay", "dates"])
def test_a_row_orders_equal_times_as_the_table_reader_does(kind):
    model = trained(kind)
    table = events(kind, span=5)
    graph = model.read(table)
    options = TableOptions(**KINDS[kind])
    ties = graph_ties(graph, has_ids=True)
    order = np.lexsort([*ties.T[::-1], graph.log.ticks])
    for name, codes in graph.entities.items():
        assert np.array_equal(link_in_time(codes, graph.log.ticks, order, 3).indices, graph.relations[name].indices)
    row_ties = RowTies(model.pipeline.inputs.columns, options.link_by)
    rows = [RowReader(model.schema, model.pipeline.inputs, options).row(row) for row in table.to_dict("records")]
    assert np.array_equal([row_ties.of(row.x, row.words, row.entities.values(), row.id) for row in rows], ties)


def test_threads_may_share_a_scorer():
    model = trained("delay")
    table = events("delay", 120, span=10)
    scorer = Scorer(model, "none", horizon=10)
    with ThreadPoolExecutor(4) as pool:
        added = list(pool.map(lambda row: (scorer.score(row), scorer.add(row))[1], 2 * table.to_dict("records")))
    assert sum(added) == len(table)
    np.testing.assert_allclose(scores(scorer, table), predicted(model, table), atol=1e-5, rtol=0)


def test_scoring_and_refusals_change_no_state(tmp_path):
    table = events("silent")
    scorer = Scorer(trained("silent"), table, horizon=9)
    before = saved(scorer, tmp_path)
    row = {"id": "new", "time": 30, "card": "new", "shop": 99, "amount": 1, "channel": "new"}
    last = table.id.iloc[-1]
    for time in (20, 30, 10**9):
        assert 0 < scorer.score({**row, "time": time, "label": "?!"}) < 1
    refused = {
        "has no 'card'": {name: value for name, value in row.items() if name != "card"},
        "Give a dict": [row],
        "needs a time": {**row, "time": None},
        "older than the latest": {**row, "time": 19},
        "amount": {**row, "amount": "much"},
        "too large": {**row, "amount": 10**400},
        "holds a list": {**row, "card": [1]},
        "valid text": {**row, "shop": "\ud800"},
        "shorter ids": {**row, "id": "x" * 999},
    }
    for message, bad in refused.items():
        for call in (scorer.score, scorer.add):
            with pytest.raises(InputError, match=message):
                call(bad)
    for message, changes in {
        "raise max_gap": {"time": 10**9},
        "another time, amount or entity": {"id": last},
        "is before its time": {"label": 1, "label_time": 29},
        "is not a label": {"label": "frau"},
    }.items():
        with pytest.raises(InputError, match=message):
            scorer.add(row | changes)
    for message, label in {
        "No event has the id 'new'": ("new", 1, 31),
        "longer horizon": (table.id[0], 1, 31),
        "is before its time": (last, 1, 5),
        "not a time": (last, 1, timedelta(1)),
        "no telling from when": (last, 1, None),
        "neither fraud nor normal": (last, None, 31),
    }.items():
        with pytest.raises(InputError, match=message):
            scorer.label(*label)
    assert saved(scorer, tmp_path) == before


def test_a_number_is_not_taken_for_the_other_class_of_a_named_label():
    table = events("delay", 600, span=60).assign(label=lambda rows: np.where(rows.label, "bad", "fine"))
    scorer = Scorer(fit(quiet_data(table, anomaly_label="bad", **KINDS["delay"]), epochs=1), table)
    scorer.label(table.id.iloc[-1], "bad", 70)
    with pytest.raises(InputError, match="Write 'bad' for an anomaly"):
        scorer.label(table.id.iloc[-1], 1, 70)


def test_the_horizon_follows_the_labels_delay_and_a_gap_can_be_allowed(tmp_path):
    assert Scorer(trained("delay"), "none").horizon >= 4 * 3
    assert Scorer(trained("dates"), "none").horizon >= timedelta(days=30)
    assert Scorer(trained("dates"), "none", horizon="36h").horizon == timedelta(hours=36)
    with pytest.raises(InputError, match="horizon is 5"):
        Scorer(trained("dates"), "none", horizon=5)
    table = events("delay")
    table.loc[299, "time"] = 10**6
    with pytest.raises(InputError, match="last row of the history"):
        Scorer(trained("delay"), table)
    Scorer(trained("delay"), table[:299]).save(tmp_path / "state")
    assert Scorer.load(trained("delay"), tmp_path / "state", max_gap=10**6).add(table.iloc[299])


def test_row_numbers_are_not_taken_for_ids():
    model = trained("unlabelled")
    table = events("unlabelled", 100).drop(columns="id")
    scorer = Scorer(model, table[:60], horizon=99)
    with pytest.raises(InputError, match="No event has the id '59'"):
        scorer.label(59, 1, 99)
    assert all(scorer.add(row) for row in table[60:].to_dict("records"))
    np.testing.assert_allclose(scores(scorer, table), predicted(model, table), atol=1e-5, rtol=0)


def test_a_state_is_refused_if_it_is_damaged_or_pickled(tmp_path):
    model = trained("delay")
    path = tmp_path / "state.npz"
    with pytest.raises(InputError, match="cannot be read"):
        Scorer.load(model, path)
    Scorer(model, "none").save(path)
    assert Scorer.load(model, path).add(events("delay").iloc[0])
    Scorer(model, events("delay")).save(path)
    whole = path.read_bytes()
    middle = len(whole) // 2
    for write in (
        lambda: path.write_bytes(whole[:middle]),
        lambda: path.write_bytes(whole[:middle] + b"damage" * 50 + whole[middle + 300 :]),
        lambda: np.savez(path, nrgl_scorer=1, model=np.array([{}], object)),
    ):
        write()
        with pytest.raises(InputError, match="is damaged"):
            Scorer.load(model, path)


@both_recipes
@pytest.mark.parametrize("dropped", [["card"], ["card", "time"]], ids=["timed", "untimed"])
def test_a_plain_table_needs_no_history(recipe, dropped, tmp_path):
    table = events("plain", 400).drop(columns=dropped)
    model = fit(quiet_data(table), recipe, epochs=1)
    scorer = Scorer(model)
    scorer.add(table.iloc[0])
    scorer.save(tmp_path / "state")
    scorer = Scorer.load(model, tmp_path / "state")
    assert scorer.threshold == model.ensemble.threshold
    np.testing.assert_allclose(scores(scorer, table[:60]), model.score(table)[:60], atol=1e-5, rtol=0)


def test_a_model_that_cannot_be_served_exactly_is_refused():
    table = events("delay", 400)
    edges = pd.DataFrame({"source": table.id[:200].to_numpy(), "target": table.id[200:].to_numpy()})
    log = quiet_data(table, **KINDS["delay"])
    for message, data, recipe in [
        ("reads the edges", quiet_data(table, edges=edges), NRGL),
        ("have no times", quiet_data(table.drop(columns="time"), link_by=["card"]), NRGL),
        ("PaperNetwork", log, paper_model),
        ("has Neighbours features", log, lambda: NRGL(features=[Neighbours()])),
    ]:
        with pytest.raises(InputError, match=message):
            Scorer(fit(data, recipe, epochs=1), "none")
    with pytest.raises(InputError, match="history='none'"):
        Scorer(trained("delay"))


def test_serving_imports_no_training_library(tmp_path):
    write_checkpoint(trained("delay"), tmp_path / "model.ckpt")
    events("delay").to_csv(tmp_path / "log.csv", index=False)
    Scorer(trained("delay"), tmp_path / "log.csv").save(tmp_path / "state")
    code = """
import sys
from nrgl_lightning import Scorer
row = {"id": 1, "time": 30, "card": 1, "shop": 1, "amount": 1, "channel": "Web"}
for scorer in Scorer("model.ckpt", history="log.csv"), Scorer.load("model.ckpt", "state"):
    scorer.score(row), scorer.add(row), scorer.label(1, 1, 31), scorer.save("again")
print(*sys.modules)
"""
    imported = {name.partition(".")[0] for name in python("-c", code, cwd=tmp_path).split()}
    assert imported.isdisjoint({"lightning", "pytorch_lightning", "torch_geometric", "torchmetrics"})
