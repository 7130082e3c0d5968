"""Rows that are copies of one another. A model would be tested on what it learned, if a split parted them."""

from dataclasses import replace

import numpy as np

from nrgl_lightning.data.content import feature_hash, float_bits, mix
from nrgl_lightning.data.graph import Graph

BY_CHANCE = 0.01  # equal rows are copies if independent columns would give fewer such rows than this
LARGEST_SHARE = 0.01  # a row that fills more of a table than this is a default, such as all zeros
LARGEST_SMALL_GROUP = 20  # This many equal rows can be copies, however short the table is.


def copy_groups(graph: Graph) -> np.ndarray | None:
    """For each row, the first row that it is a copy of, or itself. None if there are no copies.

    Nodes of an edge table are never copies, since their edges tell them apart. Related tables play no part.
    """
    if any(name not in graph.entities for name in graph.relations):
        return None
    own = tuple(column for column in graph.columns if column.table is None)
    graph = replace(graph, x=graph.x[:, : len(own)], columns=own) if own != graph.columns else graph
    hashes = feature_hash(graph.x, graph.columns)
    if graph.time is not None:
        hashes = mix(hashes + float_bits(graph.time))
    for codes in graph.entities.values():
        hashes = mix(hashes + codes.astype(np.uint64))
    _, first, group, sizes = np.unique(hashes, return_index=True, return_inverse=True, return_counts=True)
    size = sizes[group]
    repeated = np.flatnonzero((size > 1) & (size <= max(LARGEST_SHARE * len(size), LARGEST_SMALL_GROUP)))
    copies = repeated[_unlikely(graph, repeated, size[repeated])]
    if not len(copies):
        return None
    groups = np.arange(graph.num_nodes)
    groups[copies] = first[group[copies]]
    return groups


def _unlikely(graph: Graph, rows: np.ndarray, num_equal: np.ndarray) -> np.ndarray:
    """Whether each of `rows` is unlikely to recur by chance, going by the rows that are not its `num_equal` equals."""
    log_expected = np.full(len(rows), np.log(graph.num_nodes))
    for values in (*graph.x.T, *graph.entities.values()):
        if (log_expected < np.log(BY_CHANCE)).all():
            break
        _, value, counts = np.unique(values, return_inverse=True, return_counts=True)
        others = np.maximum(counts[value[rows]] - num_equal, 0)
        log_expected += np.log((others + 1) / (graph.num_nodes - num_equal + 1))
    return log_expected < np.log(BY_CHANCE)
