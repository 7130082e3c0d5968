"""Hashes of a row's cells or its id. They depend neither on its place, nor on other rows, nor on the file's format."""

from collections.abc import Sequence
from hashlib import blake2b

import numpy as np

from nrgl_lightning.data.columns import Column
from nrgl_lightning.data.graph import Graph

EVENT_HASH = "<u4"
# The two multipliers and three shifts of SplitMix64's finaliser, by which each bit affects all others.
_ROUNDS = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1))


def mix(values: np.ndarray) -> np.ndarray:
    """Scramble uint64 values, one to one."""
    for shift, multiplier in _ROUNDS:
        values = (values ^ (values >> np.uint64(shift))) * np.uint64(multiplier)
    return values


def text_hash(text: str) -> np.uint64:
    return np.uint64(int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), "little"))


def feature_hash(x: np.ndarray, columns: Sequence[Column], exact: bool = False) -> np.ndarray:
    """A uint64 for each row of `x`, from its filled cells and their columns' names.

    Numbers are rounded to float32 unless `exact`, since two programs may parse the same text a last digit apart.
    A category counts by its text, since its code depends on the other rows.
    """
    total = np.zeros(len(x), np.uint64)
    for column, values in zip(columns, x.T, strict=True):
        filled = ~np.isnan(values)
        values = values[filled]
        if column.kind == "category":
            bits = np.array(list(map(text_hash, column.categories)), np.uint64)[values.astype(int)]
        else:
            with np.errstate(over="ignore"):
                bits = float_bits(values if exact else values.astype(np.float32))
        total[filled] += mix(bits ^ text_hash(column.name))
    return total


def float_bits(values: np.ndarray) -> np.ndarray:
    """Floats as uint64, so that equal values have equal bits. That includes −0 and 0, and any two NaNs."""
    values = values.astype(np.float64) + 0.0
    return np.where(np.isnan(values), np.nan, values).view(np.uint64)


def row_hash(graph: Graph) -> np.ndarray:
    """A uint64 for each row, from its features and any time."""
    hashes = feature_hash(graph.x, graph.columns)
    return hashes if graph.time is None else hashes + mix(float_bits(graph.time))


def event_hash(graph: Graph, nodes: np.ndarray, mixed: bool = False) -> np.ndarray:
    """A hash of each node's time and its id or, without ids, its features. `mixed` pairs those at random instead."""
    assert graph.time is not None
    identity = id_hash(graph.ids[nodes]) if graph.has_ids else feature_hash(graph.x[nodes], graph.columns)
    if mixed:
        identity = np.random.default_rng(0).permutation(identity)
    return mix(identity + mix(float_bits(graph.time[nodes]))).astype(EVENT_HASH)


def id_hash(ids: np.ndarray) -> np.ndarray:
    """A uint64 for each id, whatever the width of the array."""
    total = np.zeros(len(ids), np.uint64)
    for letters in np.ascontiguousarray(ids).view(np.uint8).reshape(len(ids), -1).T:
        total = np.where(letters > 0, mix(total + letters), total)
    return total
