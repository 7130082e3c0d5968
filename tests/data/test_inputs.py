from dataclasses import asdict, replace
from io import StringIO

import numpy as np
import pandas as pd
import pytest

from nrgl_lightning.data.adjacency import Adjacency
from nrgl_lightning.data.columns import Column
from nrgl_lightning.data.graph import Graph
from nrgl_lightning.data.inputs import Inputs
from nrgl_lightning.data.schema import Schema
from nrgl_lightning.errors import InputError
from nrgl_lightning.io.table_options import TableOptions
from nrgl_lightning.utils.values import revived
from tests.formats import read_tables

PLANS = ["gold"] * 30 + ["free"] * 60 + ["1 nowhere lane", "trial"]


def graph_of(values, **edge_counts):
    """A graph with one category column, and for each relation a path with so many edges."""
    categories, codes = np.unique(values, return_inverse=True)
    relations = {
        name: Adjacency.from_edges(np.arange(count), np.arange(count) + 1, len(values), "test")
        for name, count in edge_counts.items()
    }
    columns = (Column("plan", "category", tuple(categories.tolist())),)
    ids = np.arange(len(values)).astype(bytes)
    return Graph("test", ids, codes[:, None].astype(float), columns, relations, np.zeros(len(values), np.int8))


def check(inputs, graph):
    return inputs.check(graph, graph.scored)


def test_a_schema_holds_no_category_in_clear_and_ignores_row_order():
    inputs = Inputs.of(graph_of(PLANS))
    assert not any(value in repr(asdict(inputs)) for value in PLANS)
    assert Inputs.of(graph_of(PLANS[::-1])) == inputs
    assert revived(Inputs, asdict(inputs)) == inputs
    assert not set(Inputs.of(graph_of([*PLANS, "new"])).columns[0].categories) & set(inputs.columns[0].categories)


def test_codes_follow_frequency_and_conforming_twice_changes_nothing():
    inputs = Inputs.of(graph_of(PLANS))
    conformed = inputs.conform(graph_of(["free", "gold", "trial", "new"]))
    assert conformed.x[:, 0].tolist() == [0, 1, 2, 2]
    assert inputs.conform(conformed).x[:, 0].tolist() == [0, 1, 2, 2]
    assert check(inputs, conformed) == []


def test_hashing_a_clear_schema_keeps_its_codes():
    plain = {"columns": [{"name": "plan", "kind": "category", "categories": ("gold", "free")}], "relations": ()}
    inputs = revived(Inputs, plain).hashed()
    assert "gold" not in repr(inputs)
    assert inputs.hashed() == inputs
    assert inputs.conform(graph_of(["free", "gold", "new"])).x[:, 0].tolist() == [1, 0, 2]
    assert len(check(inputs, graph_of(["gold"] + ["perhaps rare"] * 50))) == 1
    with pytest.raises(InputError, match="50 of 50"):
        check(inputs, graph_of(["Premium"] * 50))


def test_unknown_values_are_counted_and_named_among_the_nodes_asked_for():
    inputs = Inputs.of(graph_of(PLANS))
    graph = graph_of(["free"] * 50 + ["trial"] * 20 + ["premium"] * 30)
    [line] = check(inputs, graph)
    assert "column 'plan': 30 of 100 filled cells hold values unknown to the model: 'premium' (30)." in line
    assert inputs.check(graph, np.arange(70)) == []


@pytest.mark.parametrize("rows", [1, 10])
def test_a_handful_of_new_values_is_scored(rows):
    [line] = check(Inputs.of(graph_of(PLANS)), graph_of(["premium"] * rows))
    assert f"'premium' ({rows})" in line


def test_mostly_unknown_values_stop_unless_validation_had_as_many():
    trained = graph_of(PLANS + [f"shop {index}" for index in range(50)])
    inputs = Inputs.of(trained)
    new = graph_of(["free"] * 10 + ["premium"] * 40)
    with pytest.raises(InputError, match=r"40 of 50 .* 'premium' \(40\).* empty those cells"):
        check(inputs.validated(trained, np.arange(90)), new)
    assert len(check(inputs.validated(trained, np.arange(80, 142)), new)) == 1
    assert check(inputs, replace(new, x=np.where(new.x == 1, np.nan, new.x))) == []


def test_an_absent_relation_is_empty_and_names_match_in_any_spelling():
    inputs = Inputs.of(graph_of(PLANS, calls=50, pays=50))
    graph = graph_of(PLANS, **{"PAYS.": 40})
    assert {name: edges.num_edges for name, edges in inputs.conform(graph).relations.items()} == {
        "calls": 0,
        "pays": 40,
    }
    assert check(inputs, graph) == []
    with pytest.raises(InputError, match="has no relation 'calls'"):
        inputs.conform(graph_of(PLANS))


def test_a_table_without_its_edge_table_is_refused():
    nodes = pd.DataFrame({"id": [1, 2], "x": [0.5, 1.5], "device": ["a", "a"]})
    options = TableOptions(link_by=["device"])
    inputs = Inputs.of(read_tables(nodes, pd.DataFrame({"source": [1], "target": [2]}), options))
    with pytest.raises(InputError, match="edge"):
        inputs.conform(read_tables(nodes, None, options, Schema(inputs.columns, inputs.relations)))


def test_unknown_relations_are_named_and_a_rename_stops():
    inputs = Inputs.of(graph_of(PLANS, calls=50, pays=50))
    [line] = check(inputs, graph_of(PLANS, calls=30, pays=40, texts=30))
    assert "30 of 100 edges have relations unknown to the model: 'texts' (30)." in line
    assert len(check(inputs, graph_of(PLANS, pays=70, phones=2))) == 1
    with pytest.raises(InputError, match=r"'phones' \(30\)\. There are no edges of 'calls'"):
        check(inputs, graph_of(PLANS, calls=0, pays=70, phones=30))
    mostly_new = graph_of(PLANS, calls=5, pays=5, texts=90)
    with pytest.raises(InputError, match="90 of 100 edges"):
        check(inputs, mostly_new)
    assert len(check(inputs.validated(mostly_new, mostly_new.scored), mostly_new)) == 1


def zip_frames(zips):
    """A table as text, and as pandas reads it."""
    text = pd.DataFrame({"id": range(len(zips)), "zip": zips})
    return text, pd.read_csv(StringIO(text.to_csv(index=False)))


def read_zips(frame, inputs=None):
    return read_tables(frame, None, TableOptions(category_columns=["zip"]), inputs and Schema(inputs.columns))


def test_codes_that_lost_their_zeros_keep_their_codes():
    frames = zip_frames(["01234"] * 7 + ["00501"] * 6 + ["99999"] * 5 + ["00007", None])
    for trained in frames:
        inputs = Inputs.of(read_zips(trained))
        for scored in frames:
            graph = read_zips(scored, inputs)
            np.testing.assert_array_equal(inputs.conform(graph).x[:, 0], [0] * 7 + [1] * 6 + [2] * 5 + [3, np.nan])
            assert check(inputs, graph) == []


def test_codes_that_differ_only_in_their_zeros_need_text():
    text, typed = zip_frames(["007"] * 6 + ["7"] * 5)
    inputs = Inputs.of(read_zips(text))
    assert inputs.conform(read_zips(text, inputs)).x[:, 0].tolist() == [0] * 6 + [1] * 5
    with pytest.raises(InputError, match="leading zeros"):
        inputs.conform(read_zips(typed, inputs))
