import os

import pytest
import torch
from torch_geometric import EdgeIndex
from torch_geometric.data import Data, HeteroData

from nrgl_lightning.io.graphs.pyg import from_pyg, read_pt, read_pt_zip
from tests.formats import neighbours, refusal, zipped

X = torch.tensor([[1.0], [0.0], [3.0]])
EDGES = torch.tensor([[0, 1], [1, 2]])


def hetero(target="user"):
    data = HeteroData()
    data["user"].update({"x": X, "y": torch.tensor([0, 1, -1])})
    data["user", "pays", "user"].edge_index = EDGES
    data["user", "calls", target].edge_index = torch.tensor([[0], [2]])
    return data


@pytest.fixture(params=["in memory", "saved"])
def convert(request, tmp_path):
    def through_a_file(data):
        torch.save(data, tmp_path / "graph.pt")
        return read_pt(tmp_path / "graph.pt")

    return through_a_file if request.param == "saved" else lambda data: from_pyg(data, "data")


def test_node_attributes_are_picked_up(convert):
    data = Data(X, EdgeIndex(EDGES), y=torch.tensor([1, torch.nan, 0]), time=torch.tensor([7, 8, 2**40 + 1]))
    data.train_mask = torch.tensor([[True, False], [False, True], [False, False]])
    data.test_mask = data.verified = torch.tensor([False, False, True])
    graph = convert(data)
    assert neighbours(graph.relations["edges"]) == [[1], [0, 2], [1]]
    assert (graph.labels.tolist(), graph.split.tolist()) == ([1, -1, 0], [0, -1, 2])
    assert (graph.time.tolist(), graph.verified.tolist()) == ([7, 8, 2**40 + 1], [False, False, True])


def test_edge_types_become_relations(convert):
    graph = convert(hetero())
    relations = {name: neighbours(edges) for name, edges in graph.relations.items()}
    assert relations == {"pays": [[1], [0, 2], [1]], "calls": [[2], [], [0]]}
    assert graph.labels.tolist() == [0, 1, -1]


@pytest.mark.parametrize("x", [X.bfloat16(), X.half(), X.to_sparse(), X.clone().requires_grad_(), X.numpy()])
def test_any_kind_of_tensor(x):
    assert from_pyg(Data(x, EDGES), "data").x.tolist() == X.tolist()


def test_the_times_of_edges_are_not_taken_for_the_nodes():
    assert from_pyg(Data(X, EDGES, time=torch.tensor([1, 2])), "data").time is None


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (Data(edge_index=EDGES), "has no 'x'"),
        (Data(X), "has no 'edge_index'"),
        (Data(X, EDGES + 1), "names node 3"),
        (Data(X, EDGES, y=["a", "b", "c"]), "'y' is a list"),
        (Data(X, EDGES, time=torch.zeros(5)), "shape (5,) in time"),
        (hetero(target="shop"), "node types ['shop', 'user']"),
        (HeteroData(user={"x": X}), "has no edge types"),
        ({"x": X}, "is a dict, not a graph"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_contents(convert, data, cause):
    assert cause in refusal(convert, data)


def test_a_file_cannot_run_code(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.makedirs, (str(tmp_path / "ran"),)

    torch.save(Data(X, EDGES, extra=MakesAFolder()), tmp_path / "graph.pt")
    (tmp_path / "graph.pt.zip").write_bytes(zipped({"graph.pt": (tmp_path / "graph.pt").read_bytes()}))
    for read, name in ((read_pt, "graph.pt"), (read_pt_zip, "graph.pt.zip")):
        assert "os.makedirs, which is not safe to load" in refusal(read, tmp_path / name)
    assert not (tmp_path / "ran").exists()


def test_a_zip_must_hold_one_graph(tmp_path):
    (tmp_path / "two.pt.zip").write_bytes(zipped({"a.pt": b"", "b.pt": b"", "__MACOSX/._a.pt": b""}))
    assert "holds 2 .pt files" in refusal(read_pt_zip, tmp_path / "two.pt.zip")


def test_edge_type_gives_relations_and_other_edge_attributes_are_named(convert):
    weights = torch.ones(2)
    data = Data(X, EDGES, edge_type=torch.tensor([3, 0]), edge_attr=weights, edge_weight=weights, time=weights)
    graph = convert(data)
    relations = {name: neighbours(edges) for name, edges in graph.relations.items()}
    assert relations == {"edge_type_0": [[], [2], [1]], "edge_type_3": [[1], [0], []]}
    assert graph.notes[-1] == "Not read: 'edge_attr'."
    assert "one whole number for each edge" in refusal(convert, Data(X, EDGES, edge_type=torch.tensor([1])))
