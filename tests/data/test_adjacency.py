import numpy as np
import pytest

from nrgl_lightning.data.adjacency import Adjacency
from tests.formats import neighbours, refusal


def build(source, target):
    return Adjacency.from_edges(np.array(source), np.array(target), 4, "edges.csv")


def test_edges_become_undirected_sorted_and_lose_loops_and_repeats():
    edges = build([2, 0, 1, 0, 3], [0, 1, 0, 1, 3])
    assert neighbours(edges) == [[1, 2], [0], [0], []]
    assert (edges.degree.tolist(), edges.num_edges) == ([2, 1, 1, 0], 2)
    assert (edges.indptr.dtype, edges.indices.dtype) == (np.int64, np.int32)


def test_an_edge_repeated_256_times_does_not_wrap_round_to_none():
    assert build([0] * 256, [1] * 256).num_edges == 1


def test_no_edges():
    assert neighbours(build([], [])) == neighbours(Adjacency.union([], 4)) == [[]] * 4


def test_union_counts_a_shared_edge_once():
    union = Adjacency.union([build([0, 1], [1, 2]), build([1, 3], [0, 0])], 4)
    assert neighbours(union) == [[1, 3], [0, 2], [1], [0]]


def test_subgraph_renumbers_in_the_order_given():
    assert neighbours(build([0, 1, 2], [1, 2, 3]).subgraph(np.array([3, 1, 2]))) == [[2], [2], [0, 1]]


@pytest.mark.parametrize(
    ("target", "cause"),
    [(4, "edge 1 names node 4"), (-1, "names node -1"), (2**32, "names node 4294967296"), (1.5, "float64")],
)
def test_bad_node_numbers(target, cause):
    message = refusal(build, [0, 0], [1, target])
    assert message.startswith("edges.csv: ") and cause in message


def test_direction_is_kept():
    edges = Adjacency.from_edges(np.array([1, 2, 2]), np.array([0, 0, 1]), 4, "log", directed=True)
    assert (neighbours(edges), edges.num_edges) == ([[], [0], [0, 1], []], 3)
    part = edges.subgraph(np.array([2, 1]))
    assert (neighbours(part), part.num_edges) == ([[1], []], 1)
    union = Adjacency.union([edges, build([3], [0])], 4)
    assert (neighbours(union), union.directed) == ([[3], [0], [0, 1], [0]], True)
