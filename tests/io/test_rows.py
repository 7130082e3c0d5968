from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from nrgl_lightning.data.events import NEVER
from nrgl_lightning.data.inputs import Inputs
from nrgl_lightning.errors import InputError
from nrgl_lightning.io.read import row as rows_module
from nrgl_lightning.io.read.row import RowReader
from nrgl_lightning.io.sources import load_dataset, load_graph
from nrgl_lightning.io.table_options import TableOptions

OPTIONS = TableOptions(link_by=["card", "shop"], category_columns=["zip"])


def log(seed, count=80, dates=True):
    rng = np.random.default_rng(seed)

    def some(values):
        return [None if rng.random() < 0.1 else value for value in rng.choice(np.array(values, object), count)]

    start = datetime(2024, 1, 13) if dates else 0.0
    step = timedelta(days=1) if dates else 1.0
    time = [start + step * offset for offset in rng.uniform(0, 9, count)]
    label = some([0, 0, 1])
    columns = {
        "id": [f"r{row}" for row in range(count)],
        "Time": time,
        "card": some(["a", " b", "N/A", "é"]),
        "shop": some([1, 2, 30]),
        "amount": some(rng.normal(0, 100, count).round(2).tolist()),
        "kind": some(["Web", "web.", "POS", "null", f"new {seed}"]),
        "zip": some([1000, 2000, seed]),
        "abroad": some([True, False]),
        "opened": some([datetime(2020, 2, 3, 4, 5, 6, 789), datetime(1960, 1, 1)]),
        "label": label,
        "label_time": [when + step if given == 1 else None for when, given in zip(time, label, strict=True)],
    }
    return pd.DataFrame(columns)


def reader_of(source, options=OPTIONS):
    dataset = load_dataset(source, options=options)
    return RowReader(dataset.schema, Inputs.of(dataset.graph), options)


def assert_rows_match(records, graph, reader):
    graph = reader.inputs.conform(graph)
    for node, record in enumerate(records):
        row = reader.row(record)
        np.testing.assert_allclose(row.x, graph.x[node], rtol=0, atol=1e-9)
        np.testing.assert_equal(row.amount, graph.log.amount[node])
        assert (row.id, row.ticks) == (graph.ids[node], graph.log.ticks[node])
        assert (row.label if row.has_label else 0) == graph.labels[node]
        assert (row.report_tick if row.label == 1 else NEVER) == graph.log.report_ticks[node]
        for name, codes in graph.entities.items():
            assert row.entities[name] == [*graph.entity_keys[name], None][codes[node]]


@pytest.mark.parametrize(("seed", "dates", "delay"), [(1, True, None), (2, True, "36h"), (3, False, 0.5)])
def test_plain_values_are_read_as_in_a_table_and_without_one(monkeypatch, seed, dates, delay):
    options = TableOptions(**vars(OPTIONS) | {"label_delay": delay})
    reader = reader_of(log(0, dates=dates), options)
    frame = log(seed, dates=dates)
    graph = load_graph(frame, options=options, expected=reader.schema)
    monkeypatch.delattr(rows_module, "workspace")
    assert_rows_match(frame.to_dict("records"), graph, reader)


@pytest.mark.parametrize("styled", [False, True])
def test_text_is_read_as_in_a_file(tmp_path, styled):
    frame = log(0, count=14)
    if styled:
        frame["amount"] = [f"{1 + row}.234,5 €" for row in range(len(frame))]
        frame["rate"] = "12%"
        frame["Time"] = "01/01/2024 10:00"
        frame.loc[0, "Time"] = "13/01/2024 00:00"
    frame.to_csv(tmp_path / "log.csv", index=False)
    graph = load_graph(tmp_path / "log.csv", options=OPTIONS)
    records = pd.read_csv(tmp_path / "log.csv", dtype=str, keep_default_na=False).to_dict("records")
    assert_rows_match(records[: 3 if styled else None], graph, reader_of(tmp_path / "log.csv"))


@pytest.fixture(scope="module")
def reader():
    return reader_of(log(0))


def record(*without, **changes):
    row = log(0).to_dict("records")[0] | {"label": 1, "label_time": datetime(2025, 1, 1)} | changes
    return {name: value for name, value in row.items() if name not in without}


def test_a_row_needs_no_id_or_label(reader):
    row = reader.row(record("id", "label", "label_time", note="extra"))
    assert (row.id, row.label, row.report_tick) == (None, -1, NEVER)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (record("amount"), "has no 'amount'"),
        (record("card"), "has no 'card'"),
        (record("Time"), "needs a time"),
        (record("label_time"), "has labels but no column 'label_time'"),
        (record(Time=5), "column 'Time': 5 is not a time"),
        (record(Time="soon"), "'soon' is not a date"),
        (record(amount="much"), "'much' is not a number"),
        (record(amount=np.inf), "column 'amount'"),
        (record(abroad=2), "column 'abroad'"),
        (record(label="perhaps"), "is not a label"),
        (record(label_time=datetime(2000, 1, 1)), "before its event"),
        (record(CARD="a"), "several keys are called 'card'"),
    ],
)
def test_a_bad_row_is_refused(reader, row, message):
    with pytest.raises(InputError, match=message):
        reader.row(row)
