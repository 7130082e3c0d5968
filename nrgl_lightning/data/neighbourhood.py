"""The part of a graph around some nodes, and copies of those nodes to try changes on."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from nrgl_lightning.data.adjacency import Adjacency
from nrgl_lightning.data.graph import Graph

NOBODY = -1
AnyGraph = TypeVar("AnyGraph", bound=Graph)


def neighbourhood(graph: Graph, nodes: np.ndarray, hops: int) -> np.ndarray:
    """`nodes`, and all nodes that they read within `hops`, in rising order."""
    inside = np.zeros(graph.num_nodes, bool)
    inside[nodes] = True
    frontier = nodes
    for _ in range(hops):
        reached = np.zeros_like(inside)
        for edges in graph.relations.values():
            reached[edges.read_by(frontier)[0]] = True
        frontier = np.flatnonzero(reached & ~inside)
        inside |= reached
    return np.flatnonzero(inside)


def with_copies(graph: AnyGraph, originals: np.ndarray, absent: np.ndarray | None = None) -> AnyGraph:
    """The graph, followed by a copy of each of `originals`, which lacks its edges to its node in `absent`.

    Edges lead from the copies but not to them, so one exact pass scores all, and they disturb no other node.
    """
    relations = {}
    for name, edges in graph.relations.items():
        read, counts = edges.read_by(originals)
        copy = np.repeat(np.arange(len(originals)), counts)
        kept = slice(None) if absent is None else read != absent[copy]
        ends = edges.indptr[-1] + np.bincount(copy[kept], minlength=len(originals)).cumsum()
        indptr = np.concatenate([edges.indptr, ends])
        relations[name] = Adjacency(indptr, np.concatenate([edges.indices, read[kept]]), edges.directed)
    rows = replace(graph, relations={}).subgraph(np.concatenate([np.arange(graph.num_nodes), originals]))
    return replace(rows, relations=relations)
