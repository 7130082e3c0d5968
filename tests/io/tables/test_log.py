import json
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

from nrgl_lightning.data.events import NEVER, Clock
from nrgl_lightning.data.inputs import Inputs
from nrgl_lightning.data.schema import Schema
from nrgl_lightning.errors import InputError
from nrgl_lightning.io.cache import cached
from nrgl_lightning.io.cells.keys import entity_key
from nrgl_lightning.io.sources import load_dataset, load_graph
from nrgl_lightning.io.table_options import TableOptions
from nrgl_lightning.utils.values import revived


def table(**changes):
    columns = {
        "id": ["a", "b", "c", "d"],
        "time": [3, 1, 2, 2],
        "card": ["x", "x", None, "x"],
        "amount": [5.0, -2.0, None, 1.0],
        "label": [1, 0, -1, 0],
    }
    return pd.DataFrame({name: values for name, values in (columns | changes).items() if values is not None})


def load(frame, expected=None, history=None, **options):
    options = TableOptions(**{"link_by": ["card"], **options})
    return load_graph(frame, options=options, expected=expected, history=history, need_labels=expected is None)


def trained(frame, **options):
    """The schema, after the round trip that a checkpoint gives it."""
    schema = load_dataset(frame, options=TableOptions(**{"link_by": ["card"], **options})).schema
    restored = revived(Schema, json.loads(json.dumps(asdict(schema))))
    assert asdict(restored) == asdict(schema)
    return restored


def test_without_label_times_labels_are_no_evidence():
    graph = load(table())
    assert graph.is_log
    assert (graph.log.clock, graph.log.ticks.tolist()) == (Clock(1, dates=False), [3, 1, 2, 2])
    np.testing.assert_equal(graph.log.amount, graph.x[:, 0])
    assert graph.log.reports is graph.log.report_ticks is None
    assert any("label_delay=100" in note for note in graph.notes)


@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize("kind", ["nanoseconds", "dates"])
def test_times_are_exact(tmp_path, kind, as_text):
    ticks = np.array([3, 1, 2, 2]) + (1_700_000_000_000_000_000 if kind == "nanoseconds" else 4_000_000_000_999_998)
    source = table(time=ticks if kind == "nanoseconds" else ticks.astype("datetime64[us]"))
    if as_text:
        source.to_csv(tmp_path / "log.csv", index=False)
        source = tmp_path / "log.csv"
    graph = load(source)
    assert graph.log.ticks.tolist() == ticks.tolist()
    assert graph.relations["card"].degree.tolist() == [2, 0, 0, 1]


def test_the_clock_is_that_of_training():
    schema = trained(table(time=[0.3, 0.1, 0.2, 0.2]), label_delay=0.1)
    assert load(table(), schema).log.report_ticks[0] == 3_100_000_000
    assert "rounded down" in load(table(time=[0.5] * 4), trained(table())).warnings[0]


@pytest.mark.parametrize(
    ("label_time", "delay", "known", "silent"),
    [
        (None, 10, [13, 11, NEVER, 12], False),
        ([7, None, 9, None], 10, [7, NEVER, NEVER, NEVER], True),
        ([None, 5, None, None], 10, [13, 5, NEVER, 12], False),
        ([7, None, None, None], None, [7, NEVER, NEVER, NEVER], True),
        ([7, 1, None, None], None, [7, NEVER, NEVER, NEVER], True),
    ],
)
def test_when_labels_are_known(label_time, delay, known, silent):
    frame = table(label_time=label_time)
    for graph in (load(frame, label_delay=delay), load(frame, trained(frame, label_delay=delay))):
        assert (graph.log.report_ticks.tolist(), graph.log.silent) == (known, silent)
        assert graph.labels.tolist() == [1, 0, -1, 0]
        assert [column.name for column in graph.columns] == ["amount"]


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"time": [3, None, 2, 2]}, {}, "row 2, column 'time': an empty cell is no time"),
        ({"time": ["3", "soon", "2", "2"]}, {}, "row 2, column 'time': 'soon' is not a number"),
        ({"time": [3, 1e30, 2, 2]}, {}, "is too large for a time"),
        ({"label_time": [2, None, None, None]}, {}, "row 1, column 'label_time': '2' is before"),
        ({"label_time": ["2024-01-01"] * 4}, {}, "It must be a number, as in 'time'"),
        ({}, {"label_delay": "7d"}, "the times are numbers"),
        ({"time": None}, {"label_delay": "7d"}, "has no time column"),
        ({}, {"amount_column": "sum"}, "has no column 'sum'"),
        ({"sum": list("pqpq")}, {"amount_column": "sum"}, "Amounts are numbers"),
        ({}, {"parties": ["card", "Card"]}, "two different columns"),
    ],
)
def test_bad_logs_are_refused(changes, options, message):
    with pytest.raises(InputError, match=message):
        load(table(**changes), **options)


@pytest.mark.parametrize("name", ["Label Time", "labelTime"])
def test_another_spelling_of_label_time_is_no_feature(name):
    graph = load(table(**{name: [7, None, None, None]}))
    assert (len(graph.columns), graph.log.report_ticks[0]) == (1, 7)


def test_an_export_with_floats_has_the_same_entities():
    graph = load(table(card=["12.0", "12", "1.5", None]), history=table(id=list("efgh"), card=[12] * 4))
    assert graph.entity_keys["card"].tolist() == [b"1.5", b"12"]
    assert entity_key("12.0") == b"12"


def test_which_column_is_the_amount():
    assert load(table(amount=["low", "high"] * 2)).log.amount is None
    assert load(table(), drop_columns=["amount"]).log.amount is None
    options = {"amount_column": "eur", "drop_columns": ["eur"]}
    frame = table(eur=[1, 2, 3, 4])
    assert load(frame, trained(frame, **options), **options).log.amount.tolist() == [1, 2, 3, 4]


def test_a_format_1_model_reads_tables_as_it_did():
    frame = table(time=[3, None, 2, 2], label_time=[0, 1, 2, 3], label=[1, None, None, None])
    columns = load(table(label_time=[0, 1, 2, 3]), keep_columns=["label_time"]).columns
    graph = load(frame, Schema(columns, ("card",), timed=True))
    assert graph.x[:, 1].tolist() == [0, 1, 2, 3]
    assert graph.labels.tolist() == [1, -1, -1, -1]
    assert graph.log.reports is graph.log.amount is None
    assert graph.relations["card"].degree.tolist() == [1, 0, 0, 0]
    assert any("1 have no time" in note for note in graph.notes)


def test_scored_labels_need_the_times_that_training_had():
    past = table(label_time=[7, None, None, None])
    schema = trained(past)
    assert (load(table(label=None), schema).log.report_ticks == NEVER).all()
    assert load(table(label=[0, 0, 0, 0]), schema).log.silent
    with pytest.raises(InputError, match="has labels but no column 'label_time'"):
        load(table(), schema)
    assert load(table(), schema, label_delay=1).log.report_ticks.tolist() == [4, NEVER, NEVER, NEVER]
    assert load(table(), schema, history=past).log.report_ticks[0] == 7


@pytest.mark.parametrize("fraud", [1, True, "fraud"])
def test_confirmed_or_nothing(fraud):
    past = table(label=[fraud, None, None, None], label_time=[7, None, None, None])
    graph = load(past)
    assert (graph.labels.tolist(), graph.confirmed_only, graph.log.silent) == ([1, 0, 0, 0], True, True)
    assert any("not reported so far, and no false alarms are assumed" in note for note in graph.notes)
    today = load(table(label=[None] * 4), trained(past), history=past)
    assert (today.labels.tolist(), today.log.report_ticks[0]) == ([1, 0, 0, 0], 7)
    assert not load(table()).confirmed_only


def test_parties_share_their_codes():
    graph = load(table(payee=["y", "a", "x", None]), parties=["CARD", "payee"])
    assert (graph.log.parties, list(graph.relations)) == (("card", "payee"), ["card", "payee"])
    assert graph.entity_keys["card"].tolist() == graph.entity_keys["payee"].tolist() == [b"a", b"x", b"y"]
    assert graph.entities["payee"].tolist() == [2, 0, 1, -1]
    assert graph.entities["card"].tolist() == [1, 1, -1, 1]


@pytest.mark.parametrize(
    "cards", [[" e\u0301 ", "N/A", "long" * 50, "007"], [12.0, 0.5, np.nan, 1e20], [1, -2, 2**62, 1], [True, False] * 2]
)
def test_a_python_value_has_the_key_of_its_cell(cards):
    graph = load(table(card=cards))
    keys = [*graph.entity_keys["card"].tolist(), None]
    assert [keys[code] for code in graph.entities["card"]] == list(map(entity_key, cards))


def test_the_cache_and_conform_keep_the_log_and_the_transfers(tmp_path):
    frame = table(payee=list("xyzx"), label=[1, None, None, None], label_time=[7, None, None, None])
    edges = pd.DataFrame({"source": ["a"], "target": ["b"], "time": [1], "amount": [2.5]})
    dataset = load_dataset(frame, edges=edges, options=TableOptions(parties=["card", "payee"]))
    graph = dataset.graph
    again = Inputs.of(graph).conform(cached(tmp_path, [], None, lambda: dataset).graph)
    np.testing.assert_equal(asdict(again.log), asdict(graph.log))
    np.testing.assert_equal(vars(again.transfers), vars(graph.transfers))
    np.testing.assert_equal(again.entity_keys, graph.entity_keys)
    assert asdict(Schema.of(again)) == asdict(Schema.of(graph))
