"""Telling the rows of a table without ids apart, after the table has grown or been sorted anew."""

import numpy as np

from nrgl_lightning.data.content import row_hash
from nrgl_lightning.data.graph import Graph
from nrgl_lightning.io.read.ids import NO_NODE
from nrgl_lightning.io.read.ties import value_hashes

ROW_KEY = "row_key"


def row_keys(graph: Graph) -> np.ndarray:
    """Text [N]: a hash of each row's features, time and entities. A letter keeps a spreadsheet from changing it."""
    hashes = row_hash(graph)
    for name, codes in graph.entities.items():
        hashes = hashes + value_hashes(name, graph.entity_keys[name])[codes]
    return np.strings.add("k", hashes.astype(str))


def nodes_by_key(wanted: np.ndarray, numbers: np.ndarray, graph: Graph) -> np.ndarray:
    """The node for each `wanted` key, or NO_NODE. Their row `numbers` hold if all of those rows still have them."""
    keys = row_keys(graph)
    if (numbers != NO_NODE).all() and (keys[numbers] == wanted).all():
        return numbers
    distinct, nodes, counts = np.unique(keys, return_index=True, return_counts=True)
    places = np.searchsorted(distinct, wanted).clip(max=len(distinct) - 1)
    return np.where((distinct[places] == wanted) & (counts[places] == 1), nodes[places], NO_NODE)
