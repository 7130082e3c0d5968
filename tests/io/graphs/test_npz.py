import numpy as np
import pytest

from nrgl_lightning.io.graphs.npz import read_npz
from tests.formats import neighbours, refusal

ARRAYS = {"node_features": np.ones((3, 1)), "edges": [[0, 1], [0, 2]]}


def read(folder, arrays):
    np.savez(folder / "graph.npz", **arrays)
    return read_npz(folder / "graph.npz")


def test_rows_are_edges_and_the_first_split_is_used(tmp_path):
    masks = {"train_masks": [[0, 0, 1], [1, 0, 0]], "val_masks": [[1, 0, 0], [0, 0, 1]]}
    graph = read(tmp_path, ARRAYS | masks)
    assert neighbours(graph.relations["edges"]) == [[1, 2], [0], [0]]
    assert (graph.split.tolist(), graph.labels.tolist()) == ([1, -1, 0], [-1, -1, -1])
    assert not graph.prefers_split


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"node_features": np.ones((3, 1))}, "has no 'edges'"),
        (ARRAYS | {"edges": [[0, 1, 2], [1, 2, 0]]}, "'edges' has shape (2, 3)"),
        (ARRAYS | {"node_labels": np.array([{}, {}, {}])}, "Object arrays cannot be loaded"),
    ],
)
def test_bad_contents(tmp_path, arrays, cause):
    assert cause in refusal(read, tmp_path, arrays)


def test_the_names_of_pyg(tmp_path):
    graph = read(tmp_path, {"x": np.ones((3, 1)), "edge_index": [[0, 0], [1, 2]], "y": [0, 1, 0], "weight": [1, 2]})
    assert neighbours(graph.relations["edges"]) == [[1, 2], [0], [0]]
    assert (graph.labels.tolist(), graph.notes) == ([0, 1, 0], ("Not read: 'weight'.",))
