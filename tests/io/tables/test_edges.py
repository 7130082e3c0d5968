from decimal import Decimal

import pyarrow as pa
import pytest

from nrgl_lightning.data.schema import Schema
from nrgl_lightning.errors import InputError
from nrgl_lightning.io.table_options import TableOptions
from tests.formats import read_tables

NODES = "id\nb\n01\n1\nalone\n"


def test_direction_repeats_and_loops_do_not_matter(read, pairs):
    graph = read(NODES, "Target,weight,Source\nb,1,01\n01,2,b\nb,3,01\n1,4,1\n1,5,b\n")
    assert pairs(graph, "edges") == {("01", "b"), ("1", "b")}
    assert graph.notes[-1] == "Edge columns that are not used: 'weight'."


def test_relations_are_sorted_and_keep_their_commonest_spelling(read, pairs):
    edges = "from,to,kind\nb,1,pay\nb,01,Pay\n1,01,pay\n1,b,Chat\n"
    graph = read(NODES, edges, source_column="from", target_column="to", relation_column="kind")
    assert list(graph.relations) == ["Chat", "pay"]
    assert pairs(graph, "Chat") == {("1", "b")}
    assert len(pairs(graph, "pay")) == 3


def test_no_edges(read):
    assert read(NODES).relations == {}
    assert read(NODES, "source,target\n").relations["edges"].num_edges == 0
    assert read(NODES, "source,target,relation\n").relations == {}


def test_unknown_ids_can_be_dropped(read, pairs):
    graph = read(NODES, "source,target\nb,1\nb,ghost\n,1\n", drop_unknown_edges=True)
    assert pairs(graph, "edges") == {("1", "b")}
    assert graph.notes[-1] == "Dropped 2 of 3 edges, which name an unknown id."


@pytest.mark.parametrize(
    ("edges", "message"),
    [
        ("source,target\nb,1\nb,B\n", "edges.csv, line 3, column 'target': 'B' is not an id in"),
        ("source,target,relation\nb,1,\n", "line 2, column 'relation': an empty cell names no relation"),
        ("src,dst\nb,1\n", "use: source_column='src' target_column='dst'"),
        ("source,target,relation\n" + "".join(f"b,1,r{i}\n" for i in range(101)), "has 101 relations"),
    ],
    ids=["unknown id", "no relation", "no column", "too many relations"],
)
def test_bad_edges(refusal, edges, message):
    assert message in refusal(NODES, edges)


@pytest.mark.parametrize(
    "text",
    [
        "# Directed graph: friends, 2 edges\n# FromNodeId\tToNodeId\nb\t01\n# more\n1\tb\n",
        "% sym weighted\nb  01 0.5\n\n  1 b 2\n",
        "# exported today\nsource target\nb 01\n1 b\n",
        "target,source\n# a remark\nb,01\n1,b\n",
        "b,01\r\n1,b\r\n",
    ],
)
def test_edge_lists(tmp_path, pairs, text):
    (tmp_path / "nodes.csv").write_text(NODES)
    (tmp_path / "edges.txt").write_bytes(text.encode())
    assert pairs(read_tables(tmp_path, None, TableOptions()), "edges") == {("01", "b"), ("1", "b")}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# a\n# b\nb 1\nb ghost\n", "line 4, column 'target': 'ghost' is not an id"),
        ("# a\nb 1\nb\n", "line 3: 'b' has 1 cells"),
        ("from to\nb 1\n", "source_column='from' target_column='to'"),
    ],
)
def test_bad_edge_lists(tmp_path, text, message):
    (tmp_path / "nodes.csv").write_text(NODES)
    (tmp_path / "edges.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        read_tables(tmp_path, None, TableOptions())


@pytest.mark.parametrize("ends", [["0", "12"], [0, 12], ["0.000000000", "12.000000000"]])
def test_decimal_ids_match_whole_numbers(ends):
    nodes = pa.table({"id": pa.array([Decimal(12), Decimal(120), Decimal(0)], pa.decimal128(38, 9))})
    graph = read_tables(nodes, pa.table({"source": ends[:1], "target": ends[1:]}), TableOptions())
    assert graph.relations["edges"].indices.tolist() == [2, 0]


def scored(kinds, relations):
    nodes = pa.table({"id": range(len(kinds) + 1)})
    edges = {"source": [0] * len(kinds), "target": range(1, len(kinds) + 1), "relation": pa.array(kinds, pa.string())}
    return read_tables(nodes, pa.table(edges), TableOptions(), Schema((), relations))


@pytest.mark.parametrize("kinds", [["Pay"], []])
def test_a_day_without_any_edge_of_a_relation(kinds):
    graph = scored(kinds, ("chat", "pay"))
    assert [edges.num_edges for edges in graph.with_relations(["chat", "pay"]).relations.values()] == [0, len(kinds)]
    assert not graph.warnings
