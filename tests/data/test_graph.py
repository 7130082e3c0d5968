from dataclasses import replace

import numpy as np
import pytest

from nrgl_lightning.data.adjacency import Adjacency
from nrgl_lightning.data.columns import Column
from nrgl_lightning.data.graph import Graph
from tests.formats import neighbours, refusal

GRAPH = Graph(
    origin="shop",
    ids=np.array([b"a", b"b", b"c"]),
    x=np.array([[1.0], [np.nan], [3.0]]),
    columns=(Column("age"),),
    relations={
        name: Adjacency.from_edges(np.array([0]), np.array([end]), 3, "shop")
        for name, end in (("card", 1), ("device", 2))
    },
    labels=np.array([0, -1, 1], np.int8),
    time=np.array([5.0, 6.0, 7.0]),
)


def test_subgraph_keeps_each_node_with_its_values():
    part = GRAPH.subgraph(np.array([2, 0]))
    assert (part.ids.tolist(), part.x.tolist()) == ([b"c", b"a"], [[3], [1]])
    assert (part.labels.tolist(), part.time.tolist(), part.split) == ([1, 0], [7, 5], None)
    assert [neighbours(edges) for edges in part.relations.values()] == [[[], []], [[1], [0]]]


def test_relations_are_chosen_by_name():
    assert list(GRAPH.with_relations(["device", "card"]).relations) == ["device", "card"]
    assert "no relation 'devise' (nearest: 'device'" in refusal(GRAPH.with_relations, ["devise"])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"x": np.empty((0, 1))}, "has no nodes"),
        ({"x": np.array([[0], [-np.inf], [0]])}, "column 'age' of node 'b' is infinite"),
        ({"verified": np.ones(2, bool)}, "verified has shape (2,) for 3 nodes"),
    ],
)
def test_invalid_graphs_cannot_be_made(change, cause):
    assert refusal(replace, GRAPH, **change).startswith(f"shop: {cause}")
