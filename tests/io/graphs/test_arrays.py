import numpy as np
import pytest

from nrgl_lightning.io.graphs.arrays import array_graph, row_ids
from tests.formats import refusal


def build(x=((1, 2), (3, 4), (5, 6)), edges=((0,), (1,)), masks=(), **per_node):
    per_node = {name: np.array(values) for name, values in per_node.items()}
    masks = [mask and np.array(mask) for mask in masks]
    return array_graph("file", np.array(x), {"net": np.array(edges)}, masks=masks, **per_node)


def test_features_and_edges_are_enough():
    graph = build()
    assert [column.name for column in graph.columns] == ["x0", "x1"]
    assert (graph.labels.tolist(), graph.split, graph.time, graph.verified) == ([-1] * 3, None, None, None)


@pytest.mark.parametrize(("count", "width"), [(1, 1), (10, 1), (11, 2), (1001, 4)])
def test_ids_are_row_numbers_in_the_narrowest_type(count, width):
    assert row_ids(count).tolist() == [b"%d" % i for i in range(count)]
    assert row_ids(count).itemsize == width


@pytest.mark.parametrize(
    ("value", "dtype"),
    [(value, np.float32) for value in (0.1, np.nan, True, 2**24, 2**40)]
    + [(value, np.float64) for value in (2**24 + 1, -1_700_000_001.0, 1e300, 1e-300)],
)
def test_features_are_float32_unless_that_loses_them(value, dtype):
    x = build(x=[[value], [False]]).x
    assert x.dtype == dtype
    np.testing.assert_array_equal(x[:, 0], np.array([value, 0], dtype))


@pytest.mark.parametrize("labels", [[1, -1, 0], [[1, np.nan, 0]], [[1], [-1], [0]]])
def test_labels_may_be_a_row_or_a_column(labels):
    assert build(labels=labels).labels.tolist() == [1, -1, 0]


def test_masks_may_leave_out_nodes_and_parts():
    assert build(masks=([0, 1, 0], None, [True, False, False])).split.tolist() == [2, 0, -1]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"x": [1, 2, 3]}, "features have shape (3,)"),
        ({"x": [[], []]}, "features have shape (2, 0)"),
        ({"x": np.empty((0, 2)), "edges": [[], []]}, "has no nodes"),
        ({"x": [["a"], ["b"]]}, "<U1 values in the features"),
        ({"x": [[0], [np.inf]]}, "column 'x0' of node '1' is infinite"),
        ({"edges": [[0, 1], [1, 2], [0, 2]]}, "shape (3, 2)"),
        ({"edges": [[0], [3]]}, "relation 'net': edge 0 names node 3"),
        ({"labels": [0, 1]}, "shape (2,) in the labels, for 3 nodes"),
        ({"labels": [0, 1, 2]}, "node 2 has the value 2 in the labels"),
        ({"labels": [0, 0.5, 1]}, "value 0.5"),
        ({"labels": [0, 257, 1]}, "value 257"),
        ({"labels": [0, np.inf, 1]}, "value inf"),
        ({"verified": [0, np.nan, 1]}, "value nan in verified"),
        ({"masks": ([0, 1, 2], None, None)}, "value 2 in the train mask"),
        ({"masks": ([1, 1, 0], None, [0, 1, 1])}, "node 1 is in both the train mask and the test mask"),
    ],
)
def test_bad_arrays(change, cause):
    message = refusal(build, **change)
    assert message.startswith("file") and cause in message
