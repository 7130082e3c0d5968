import pytest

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
        ("src,dst\nb,1\n", "--data.source_column"),
        ("source,target,relation\n" + "".join(f"b,1,r{i}\n" for i in range(101)), "has 101 relations"),
    ],
    ids=["unknown id", "no relation", "no column", "too many relations"],
)
def test_bad_edges(refusal, edges, message):
    assert message in refusal(NODES, edges)
