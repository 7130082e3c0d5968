"""Hashes that tell whether two runs saw the same data."""

import hashlib

import numpy as np

from nrgl_lightning.data.graph import Graph


def digest(*arrays: np.ndarray) -> str:
    """A short hash of the arrays' shapes and contents."""
    sha = hashlib.sha256()
    for array in arrays:
        sha.update(repr(array.shape).encode())
        sha.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return sha.hexdigest()[:16]


def graph_digest(graph: Graph) -> str:
    """A hash of the ids, features and edges, but not of the labels."""
    edges = (array for relation in graph.relations.values() for array in (relation.indptr, relation.indices))
    return digest(graph.ids, graph.x, *edges)
