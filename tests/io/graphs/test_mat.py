import numpy as np
import pytest
from scipy.io import savemat
from scipy.sparse import csc_array

from nrgl_lightning.io.graphs.mat import read_mat
from tests.formats import neighbours, refusal


def one_edge(size):
    return csc_array(([1.0], ([0], [1])), shape=(size, size))


@pytest.fixture
def read(tmp_path):
    def save_and_read(**arrays):
        savemat(tmp_path / "graph.mat", arrays)
        return read_mat(tmp_path / "graph.mat")

    return save_and_read


def test_homo_is_a_relation_only_if_there_is_no_other(read):
    x = np.ones((3, 2))
    assert list(read(features=x, homo=one_edge(3), net_a=one_edge(3)).relations) == ["net_a"]
    assert neighbours(read(features=x, homo=one_edge(3).toarray()).relations["homo"]) == [[1], [0], []]


@pytest.mark.parametrize(
    ("size", "relation", "first_label", "unlabelled"),
    [(11944, "net_upu", 0, 3305), (11944, "net_upu", 1, 0), (11944, "net_rur", 0, 0), (4000, "net_upu", 0, 0)],
)
def test_only_the_published_amazon_file_is_masked(read, size, relation, first_label, unlabelled):
    label = np.r_[first_label, np.zeros(size - 1)]
    graph = read(features=np.ones((size, 1)), label=label, **{relation: one_edge(size)})
    assert np.flatnonzero(graph.labels == -1).tolist() == list(range(unlabelled))
    assert bool(graph.notes) == bool(unlabelled)


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"feature": np.ones((3, 1))}, "has no 'features' (nearest: 'feature')"),
        ({"features": np.ones((3, 1)), "B": one_edge(3)}, "has no edges, only features, B"),
        ({"features": np.ones((3, 1)), "net_a": one_edge(2)}, "'net_a' has shape (2, 2)"),
        ({"features": {"a": 1}, "net_a": np.ones((1, 1))}, "values in the features"),
        ({"features": csc_array(([1.0], [9], [0, 1]), shape=(3, 1))}, "cannot be read as a MATLAB file"),
    ],
)
def test_bad_contents(read, arrays, cause):
    assert cause in refusal(read, **arrays)


def test_the_hdf5_version_is_named_as_the_problem(tmp_path):
    path = tmp_path / "new.mat"
    path.write_bytes(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM" + bytes(512))
    assert "version 7.2 or earlier" in refusal(read_mat, path)


@pytest.mark.parametrize(
    "names", [("Attributes", "Network", "Label"), ("X", "A", "gnd"), ("features", "adj", "labels")]
)
def test_the_usual_names_of_the_field(read, names):
    graph = read(**dict(zip(names, (np.ones((3, 2)), one_edge(3), [0, 1, 0]), strict=True)), Class=[4, 5, 6])
    assert (graph.labels.tolist(), graph.relations["edges"].num_edges) == ([0, 1, 0], 1)
    assert graph.notes == ("Not read: 'Class'.",)
