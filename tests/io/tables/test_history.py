import numpy as np
import pandas as pd
import pytest

from nrgl_lightning.data.schema import Schema
from nrgl_lightning.io.sources import load_graph
from nrgl_lightning.io.table_options import TableOptions
from tests.formats import refusal

LINKED = TableOptions(link_by=["card"], max_links=4)


def log(count=200):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "id": range(count),
            "time": np.arange(count) // 7,
            "card": rng.integers(5, size=count),
            "amount": rng.permutation(count) / 7,
            "shop": np.where(np.arange(count) < 20, "closed", rng.choice(["m", "n"], count)),
            "label": rng.integers(2, size=count),
        }
    )


def contents(graph, nodes):
    """The features of each of `nodes` and of the rows that it reads, with categories as codes."""
    return [(graph.x[i].tolist(), sorted(graph.x[graph.relations["card"].of(i)].tolist())) for i in nodes]


def read_by(graph, name):
    ids = [value.decode() for value in graph.ids]
    return sorted(ids[i] for i in graph.all_edges().of(ids.index(name)))


@pytest.mark.parametrize("without", [[], ["id"], ["time"], ["id", "time"]])
@pytest.mark.parametrize("scoring", [False, True])
def test_rows_get_the_neighbours_of_one_joined_table(tmp_path, without, scoring):
    rows = log().drop(columns=without)
    whole = load_graph(rows, options=LINKED)
    rows[:100].to_csv(tmp_path / "old.csv", index=False)
    history = [tmp_path / "old.csv", rows[80:180].sample(frac=1, random_state=0)]
    graph = load_graph(rows[170:], history=history, options=LINKED, expected=Schema.of(whole) if scoring else None)
    assert graph.context.tolist() == [False] * 30 + [True] * 170
    assert len(set(graph.ids)) == 200
    assert graph.columns == whole.columns
    assert contents(graph, graph.scored) == contents(whole, range(170, 200))
    assert dict(zip(graph.x[:, 0], graph.labels, strict=True)) == dict(zip(rows.amount, rows.label, strict=True))
    assert not graph.warnings


def test_in_a_snapshot_the_latest_version_of_an_id_wins_but_a_blank_label_does_not():
    today = pd.DataFrame({"id": ["a", "b"], "v": [1.5, 2.5], "label": [None, 0]})
    older = pd.DataFrame({"id": ["a", "b", "c"], "v": [0.5] * 3, "label": [1, 1, 1], "verified": [True] * 3})
    newer = pd.DataFrame({"id": ["c"], "v": [3.5]})
    graph = load_graph(today, history=[older, newer])
    assert graph.x[:, 0].tolist() == [1.5, 2.5, 3.5]
    assert (graph.labels.tolist(), graph.verified.tolist()) == ([1, 0, 1], [True, False, True])


def test_under_an_earlier_formats_schema_a_reused_id_is_another_row():
    past = pd.DataFrame({"id": ["a", "a"], "time": [1, 2], "card": "x"})
    graph = load_graph(past[:1].assign(time=3), history=past, options=LINKED, expected=Schema())
    assert graph.ids[0] == b"a" and len(set(graph.ids)) == 3
    assert graph.relations["card"].of(0).tolist() == [1, 2]


def test_equal_rows_without_ids_are_matched_one_to_one():
    row = pd.DataFrame({"v": [1.5], "card": ["x"]})
    assert load_graph(pd.concat([row] * 2), history=pd.concat([row] * 3), options=LINKED).num_nodes == 3


@pytest.mark.parametrize("as_folder", [False, True])
def test_any_edge_table_may_name_the_ids_of_either(tmp_path, as_folder):
    (tmp_path / "nodes.csv").write_text("id,v\nb,2\nc,3\n")
    (tmp_path / "edges.csv").write_text("id,source,target,relation\n1,b,c,Pay\n2,a,c,Pay\n")
    edges = pd.DataFrame({"source": ["a"], "target": ["b"], "relation": ["pay"]})
    history = tmp_path if as_folder else [tmp_path / "edges.csv", str(tmp_path / "nodes.csv")]
    graph = load_graph(pd.DataFrame({"id": ["a"], "v": [1]}), edges=edges, history=history)
    assert list(graph.relations) == ["pay"]
    assert (read_by(graph, "a"), read_by(graph, "b")) == (["b", "c"], ["a", "c"])


def test_the_edges_of_a_history_keep_to_its_own_rows_where_ids_are_reused():
    past = pd.DataFrame({"id": ["a", "b"], "time": 1})
    graph = load_graph(past.assign(time=2), history=[past, pd.DataFrame({"source": ["a"], "target": ["b"]})])
    assert graph.degree.tolist() == [0, 0, 1, 1]


def test_a_node_table_may_have_columns_called_source_and_target():
    rows = log().assign(source="web", target="shop")
    assert load_graph(rows[150:], history=rows[:150], options=LINKED).num_nodes == 200


def test_all_faults_of_a_history_are_named(tmp_path):
    rows = log()
    history = [rows.drop(columns=["time", "card", "amount"]), tmp_path / "absent.csv", 5]
    message = refusal(load_graph, rows, history=history, options=LINKED)
    causes = ("no time column", "no column 'card'", "no column 'amount'", "absent.csv: cannot be read", "not a table")
    assert all(cause in message for cause in causes)


@pytest.mark.parametrize("history", [None, "none", []])
def test_no_history(history):
    assert load_graph(log(), history=history).context is None
