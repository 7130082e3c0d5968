"""What must hold for any log, however it is kept."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from nrgl_lightning.data.inputs import Inputs
from nrgl_lightning.errors import InputError
from nrgl_lightning.io.read.row import RowReader
from nrgl_lightning.io.sources import load_dataset
from nrgl_lightning.io.table_options import TableOptions
from tests.payments import DAY, DAYS, LINKS, START, apart, data_of, evidence, payments, taught, tick, with_verdicts

OPTIONS = TableOptions(link_by=LINKS)
CELLS = ["1", "0", "", "-1", "pending", "fraud", "cleared", "none", "2", "N/A"]
# How a team keeps its labels: what a normal row's cell holds, whether labels are dated, and the options.
STYLES = {
    "dated frauds": (np.nan, True, {}),
    "dated frauds and zeros": (0, True, {}),
    "dated frauds and a delay": (np.nan, True, {"label_delay": "9d"}),
    "frauds alone": (np.nan, False, {}),
    "frauds and a delay": (np.nan, False, {"label_delay": "3d"}),
    "both classes": (0, False, {}),
    "both classes and a delay": (0, False, {"label_delay": "3d"}),
}
each_style = pytest.mark.parametrize("style", STYLES)


def kept_as(style, count=120, seed=0):
    normal, is_dated, options = STYLES[style]
    log = payments(count, seed)
    log = log.assign(label=log.label.fillna(normal))
    return log if is_dated else log.drop(columns="label_time"), TableOptions(link_by=LINKS, **options)


def of_others(dataset, changed):
    """The labels and the evidence of all rows but those with the `changed` ids."""
    graph = dataset.graph
    spans = [span for span in evidence(graph) or () if span[0] not in set(changed)]
    return (
        graph.labels[~np.isin(graph.ids.astype(str), changed)].tolist(),
        spans,
        graph.confirmed_only,
        graph.log.silent,
    )


@each_style
def test_under_a_saved_schema_a_label_cell_changes_how_no_other_row_is_read(style):
    log, options = kept_as(style)
    log["label"] = log.label.map({1: "1", 0: "0"})
    saved = load_dataset(log, options=options)
    rng = np.random.default_rng(0)
    refused = []
    for cell in CELLS:
        changed = log.copy()
        row = rng.integers(len(log))
        changed.loc[row, "label"] = cell
        if "label_time" in log and rng.random() < 0.5:
            changed.loc[row, "label_time"] = log.time[row] + DAY
        try:
            again = load_dataset(changed, options=options, expected=saved.schema)
        except InputError as error:
            assert f"row {row + 1}, column 'label'" in str(error)
            refused.append(cell)
        else:
            assert of_others(again, [log.id[row]]) == of_others(saved, [log.id[row]])
    assert refused == ["2"]


@each_style
@pytest.mark.parametrize("blank_share", [0, 0.1])
def test_without_a_schema_a_few_more_verdicts_change_no_other_row_or_raise_a_question(style, blank_share):
    log, options = kept_as(style, 200)
    rng = np.random.default_rng(0)
    log["label"] = log.label.mask((log.label == 0) & (rng.random(len(log)) < blank_share))
    before = load_dataset(log, options=options)
    for count in (1, 4):
        rows = rng.choice(np.flatnonzero(log.label != 1), count, replace=False)
        changed = log.copy()
        changed.loc[rows, "label"] = [0, 1, 0, -1][:count]
        if "label_time" in log:
            changed.loc[rows, "label_time"] = log.time[rows] + DAY
        try:
            after = load_dataset(changed, options=options)
        except InputError as error:
            assert list(error.fix) == ["data.blank_labels"] and "label_time" not in log
        else:
            assert of_others(after, list(log.id[rows])) == of_others(before, list(log.id[rows]))


@each_style
def test_a_label_file_equals_the_joined_table(style, tmp_path):
    log, options = kept_as(style, 400)
    names = [name for name in ("id", "label", "label_time") if name in log]
    events = log.loc[log.label.notna(), names].sample(frac=1, random_state=0)
    if (events.label == 1).all():
        events = events.drop(columns="label")
    events.to_csv(tmp_path / "labels.csv", index=False)
    delay = {"label_delay": options.label_delay}
    from_file = data_of(log.drop(columns=names[1:]), labels=tmp_path / "labels.csv", **delay)
    np.testing.assert_equal(taught(from_file), taught(data_of(log, **delay)))


@pytest.mark.parametrize("seed", range(3))
def test_parts_equal_the_whole(seed, tmp_path):
    rng = np.random.default_rng(seed)
    log = with_verdicts(payments(400, seed), rng.random(400) < 0.05, DAY)
    rows, events = apart(log)
    for name, table in (("rows", rows), ("labels", events)):
        (tmp_path / name).mkdir()
        cuts = [0, *np.sort(rng.integers(len(table), size=3)), len(table)]
        for number, (start, stop) in enumerate(pairwise(cuts)):
            part = table.iloc[max(start - 2, 0) : stop][rng.permutation(table.columns) if number else table.columns]
            if rng.random() < 0.5:
                part.to_parquet(tmp_path / name / f"{number}.parquet", index=False)
            else:
                part.to_csv(tmp_path / name / f"{number}.csv", index=False, sep=rng.choice([",", ";"]))
    np.testing.assert_equal(taught(data_of(tmp_path / "rows", labels=tmp_path / "labels")), taught(data_of(log)))


@each_style
def test_a_dict_equals_its_row_in_a_file(style, tmp_path):
    log, options = kept_as(style, 60)
    rng = np.random.default_rng(0)
    log = log.drop(columns="time").assign(
        Day=log.time.dt.date, Clock=log.time.dt.time, opened=(log.time - 9 * DAY).dt.date
    )
    log = log.assign(card=log.card.mask(rng.random(60) < 0.2, "Guest"), fee=rng.choice(["1.5", "-999", "", "0"], 60))
    log.loc[log.label.ne(1) & (rng.random(60) < 0.1), "label"] = -1
    log.to_csv(tmp_path / "log.csv", index=False)
    options = TableOptions(
        **vars(options) | {"time_column": ["Day", "Clock"], "missing_values": ["guest", "-999", "0"]}
    )
    dataset = load_dataset(tmp_path / "log.csv", options=options)
    inputs = Inputs.of(dataset.graph)
    graph = inputs.conform(dataset.graph)
    reader = RowReader(dataset.schema, inputs, options)
    spans = []
    for node, record in enumerate(
        pd.read_csv(tmp_path / "log.csv", dtype=str, keep_default_na=False).to_dict("records")
    ):
        row = reader.row(record)
        np.testing.assert_allclose(row.x, graph.x[node], rtol=0, atol=1e-9)
        assert (row.id, row.ticks, row.amount) == (graph.ids[node], graph.log.ticks[node], graph.log.amount[node])
        assert row.entities == {
            name: [*graph.entity_keys[name], None][codes[node]] for name, codes in graph.entities.items()
        }
        assert not row.has_label or row.label == graph.labels[node]
        if dataset.schema.labels.are_evidence and row.has_label and dataset.schema.labels.is_read(row.label):
            spans.append((row.id.decode(), row.report_tick, row.label, None))
        elif dataset.schema.labels.presume_normal and not row.has_label:
            spans.append((row.id.decode(), row.ticks + dataset.schema.labels.delay, 0, None))
    assert sorted(spans) == (evidence(graph) or [])


def turbulent(seed):
    """Rows, and label events of which some reverse, reopen or repeat an earlier one."""
    rng = np.random.default_rng(seed)
    rows, events = apart(payments(300, seed))
    later = events.sample(40, replace=True, random_state=seed)
    later = later.assign(label=rng.choice([0, 1, -1], 40), label_time=later.label_time + DAY * rng.uniform(0, 9, 40))
    return rows, pd.concat([events, later]).assign(label_time=lambda table: table.label_time.dt.floor("s"))


@pytest.mark.parametrize("blank", ["unreported", "unknown"])
@pytest.mark.parametrize("seed", range(2))
def test_as_of_equals_reading_an_export_of_that_time(seed, blank):
    rows, events = turbulent(seed)
    options = TableOptions(link_by=LINKS, blank_labels=blank)
    whole = load_dataset(rows, labels=events, options=options)
    assert whole.graph.log.superseded is not None
    moments = [*(START + DAY * np.random.default_rng(seed).uniform(10, DAYS, 3)), events.label_time.iloc[-1]]
    for moment in moments:
        export = load_dataset(
            rows[rows.time <= moment],
            labels=events[events.label_time <= moment],
            options=options,
            expected=whole.schema,
        ).graph
        then = whole.as_of(tick(moment)).graph
        for name in ("ids", "x", "labels"):
            np.testing.assert_equal(getattr(then, name), getattr(export, name))
        assert evidence(then) == evidence(export)
        assert all(np.array_equal(then.relations[name].indices, export.relations[name].indices) for name in LINKS)


@pytest.mark.parametrize("seed", range(2))
def test_a_rows_label_is_its_latest_event(seed):
    rows, events = turbulent(seed)
    dataset = load_dataset(rows, labels=events.sample(frac=1, random_state=1), options=OPTIONS)
    for moment in START + DAY * np.array([20, 45, 99]):
        latest = events[events.label_time <= moment].sort_values("label_time").groupby("id").label.last()
        assert dataset.labels_as_of(tick(moment)).labels.tolist() == rows.id.map(latest).fillna(0).tolist()
