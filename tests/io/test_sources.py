import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from torch_geometric.data import Data

from nrgl_lightning.data.demo import demo_graph
from nrgl_lightning.data.schema import Schema
from nrgl_lightning.io.graphs.catalogue import DATASETS, DOWNLOADS
from nrgl_lightning.io.locations import absolute, source_files
from nrgl_lightning.io.sources import load_graph
from nrgl_lightning.io.table_options import TableOptions
from tests.formats import default_graph, merged, refusal, write_dataset


@pytest.fixture(autouse=True)
def no_downloads(monkeypatch):
    for name in list(DOWNLOADS):
        monkeypatch.delitem(DOWNLOADS, name)


@pytest.mark.parametrize("name", DATASETS)
def test_each_named_set_reads_back_what_was_written(tmp_path, name):
    write_dataset(name, tmp_path)
    assert set(source_files(name, tmp_path)) == set(tmp_path.iterdir())
    graph = load_graph(name, root=str(tmp_path))
    written = demo_graph() if name == "demo" else default_graph(name)
    if name == "amazon":
        written.labels[:3305] = -1
    if name == "elliptic_labelled":
        written = written.subgraph(np.flatnonzero(written.labels >= 0))
    assert graph.origin == name
    np.testing.assert_array_equal(graph.x[:, :12], written.x, strict=True)
    np.testing.assert_array_equal(graph.labels, written.labels, strict=True)
    assert (merged(graph) != merged(written)).nnz == 0


@pytest.mark.parametrize("name", ["yelp", "tolokers", "reddit"])
def test_a_file_is_known_by_its_ending_in_any_case(tmp_path, name):
    write_dataset(name, tmp_path, demo_graph(30))
    [path] = tmp_path.iterdir()
    path = path.rename(path.with_name(f"v1.2 [é] {path.name.upper()}"))
    assert load_graph(path).num_nodes == load_graph(str(path)).num_nodes == 30


@pytest.mark.parametrize("name", ["yelp", "tolokers", "reddit"])
@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.99])
def test_a_truncated_file(tmp_path, name, share):
    write_dataset(name, tmp_path, demo_graph(30))
    [path] = tmp_path.iterdir()
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    assert refusal(load_graph, name, root=tmp_path).startswith(f"{path}: cannot be read as")


@pytest.mark.parametrize("file", ["a.mat", "a.npz", "a.pt", "a.pt.zip", "a.docx"])
def test_a_file_in_the_wrong_format(tmp_path, file):
    (tmp_path / file).write_text("<html>Please sign in</html>\n" * 20)
    assert refusal(load_graph, tmp_path / file).startswith(f"{tmp_path / file}: ")


@pytest.mark.parametrize("source", ["yelpp", "absent.mat", "absent.csv", "", "~nobody-by-this-name/a.mat"])
def test_an_unknown_source_gets_the_known_names(source):
    assert "demo, yelp, amazon, elliptic" in refusal(load_graph, source)


def test_a_name_comes_before_a_folder_of_that_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "demo").mkdir()
    assert load_graph("demo").num_nodes == 4000
    assert [absolute(source) for source in ("demo", "./demo", None)] == ["demo", str(tmp_path / "demo"), None]


def test_objects():
    graph = demo_graph(30)
    assert load_graph(graph) is graph
    assert load_graph(Data(torch.ones(2, 1), torch.tensor([[0], [1]]))).relations["edges"].num_edges == 1
    assert "is a list, not a graph" in refusal(load_graph, [graph])


def test_tables_as_frames_files_or_a_folder(tmp_path):
    nodes = pd.DataFrame({"id": ["a", "b"], "age": [30.5, 40.5], "label": [0, 1]})
    edges = pd.DataFrame({"source": ["a"], "target": ["b"]})
    nodes.to_csv(tmp_path / "nodes.csv", index=False)
    edges.to_csv(tmp_path / "edges.csv", index=False)
    assert source_files(tmp_path) == [tmp_path / "nodes.csv", tmp_path / "edges.csv"]
    assert source_files(tmp_path / "nodes.csv", edges=edges) == []
    for graph in (
        load_graph(nodes, edges=edges),
        load_graph(str(tmp_path / "nodes.csv"), edges=str(tmp_path / "edges.csv")),
        load_graph(tmp_path),
    ):
        assert (graph.ids.tolist(), merged(graph).nnz) == ([b"a", b"b"], 2)


def test_only_a_table_takes_an_edge_table():
    assert "takes no edges" in refusal(load_graph, "yelp", edges="edges.csv")


def test_the_demo_loads_without_the_heavy_libraries():
    script = (
        "import sys; from nrgl_lightning.io.sources import load_graph; load_graph('demo');"
        "assert not {'torch', 'duckdb', 'pooch'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def three_nodes(labels, **attributes):
    return Data(torch.arange(6.0).view(3, 2), torch.tensor([[0, 1], [1, 2]]), y=torch.tensor(labels), **attributes)


def test_only_a_table_takes_a_history():
    assert "takes no history" in refusal(load_graph, "demo", history="past.csv")
    assert load_graph(demo_graph(30), history="none").context is None


def test_table_options_are_applied_to_a_graph_or_refused():
    options = TableOptions(anomaly_label="2", normal_label="1", unknown_label="0", drop_columns=["x0"])
    graph = load_graph(three_nodes([0, 1, 2]), options=options)
    assert (graph.labels.tolist(), graph.x.tolist()) == ([-1, 0, 1], [[1], [3], [5]])
    assert "'2' is anomalous (1)" in graph.notes[0]
    assert "cannot take link_by, decimal" in refusal(
        load_graph, "demo", options=TableOptions(link_by=["a"], decimal="comma")
    )
    assert "cannot take anomaly_label" in refusal(load_graph, "demo", options=TableOptions(anomaly_label="0"))
    assert "has no column 'x9'" in refusal(load_graph, graph, options=TableOptions(drop_columns=["x9"]))


def test_the_labels_of_a_graph_are_told_the_options_that_read_them():
    assert refusal(load_graph, three_nodes([1, -1, -1]), need_labels=True).endswith("use: normal_label='-1'")
    assert refusal(load_graph, three_nodes([0, 1, 2])).endswith("use: unknown_label='2'")


@pytest.mark.parametrize("labels", [{"anomaly_label": "fraud"}, {"normal_label": "-1"}])
def test_a_model_trained_on_tables_scores_a_graph(labels):
    options = TableOptions(id_column="key", drop_columns=["note"], **labels)
    graph = load_graph(three_nodes([0, 1, -1]), options=options, expected=Schema((), ("edges",)))
    assert graph.labels.tolist() == [0, 1, -1]


def test_a_model_that_knows_no_types_of_edge_gets_them_all():
    graph = load_graph(three_nodes([0, 1, 0], edge_type=torch.tensor([0, 1])), expected=Schema((), ("edges",)))
    assert {name: edges.num_edges for name, edges in graph.relations.items()} == {"edges": 2}
