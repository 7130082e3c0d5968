"""Hashes that tell whether two runs saw the same data."""

import hashlib

import numpy as np

from nrgl_lightning.data.bags import Bag
from nrgl_lightning.data.graph import Graph


def digest(*arrays: np.ndarray) -> str:
    """A short hash of the arrays' shapes and contents."""
    sha = hashlib.sha256()
    for array in arrays:
        sha.update(repr(array.shape).encode())
        sha.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return sha.hexdigest()[:16]


def graph_digest(graph: Graph) -> str:
    """A hash of the ids, features, bags and edges, but not of the labels."""
    edges = (array for relation in graph.relations.values() for array in (relation.indptr, relation.indices))
    return digest(graph.ids, graph.x, *edges, *map(_bag_hashes, graph.bags.values()))


def _bag_hashes(bag: Bag) -> np.ndarray:
    """A uint64 for each row, from its own values alone."""
    total = np.append(np.uint64(0), np.cumsum(bag.keys))
    return total[bag.stop] - total[bag.start]
