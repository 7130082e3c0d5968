"""Columns as keys, by which rows with the same value are counted together."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from nrgl_lightning.data.bags import NO_KEY
from nrgl_lightning.data.content import entity_hashes, float_bits, mix
from nrgl_lightning.data.graph import Graph
from nrgl_lightning.utils.arrays import sorted_set

MAX_PAIRS = 200
PAIR_BUDGET = 20_000_000  # pairs × rows that are tried
LEAST_REPEATS = 1.2  # rows for each value


def key_values(graph: Graph, name: str) -> np.ndarray:
    """Uint64 [N] for a column of a conformed graph. Equal cells are equal in any table, and empty ones are NO_KEY."""
    if name in graph.keys:
        return graph.keys[name]
    with np.errstate(over="ignore"):
        cells = graph.cells(name).astype(np.float32)  # two programs may parse the same text a last digit apart
    return np.where(np.isnan(cells), np.uint64(NO_KEY), mix(~float_bits(cells)))


def key_hashes(graph: Graph, name: str) -> np.ndarray:
    """`key_values` for an entity or a column."""
    return entity_hashes(graph, name) if name in graph.entities else key_values(graph, name)


def key_columns(graph: Graph) -> list[str]:
    """The columns whose values vary and repeat: categories, and numbers such as prices. Dates are never keys."""
    found = []
    for column in graph.columns:
        if column.kind != "date" and not column.since:
            values = key_values(graph, column.name)
            values = values[values != NO_KEY]
            distinct = len(sorted_set(values))
            found += [column.name] if 1 < distinct <= len(values) / LEAST_REPEATS else []
    return found


def likely_pairs(names: Sequence[str], num_rows: int) -> list[tuple[str, ...]]:
    """As many pairs as there is time for. Those of the first `names` come first, so give the most telling first."""
    limit = min(MAX_PAIRS, max(PAIR_BUDGET // num_rows, len(names)))
    places = sorted(combinations(range(min(len(names), MAX_PAIRS)), 2), key=max)
    return [(names[first], names[second]) for first, second in places[:limit]]
