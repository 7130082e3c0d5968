"""Hashes of a row's cells or its id. They depend neither on its place, nor on other rows, nor on the file's format."""

from collections.abc import Sequence
from hashlib import blake2b

import numpy as np
from numba import njit

from nrgl_lightning.data.columns import Column
from nrgl_lightning.data.graph import NO_ENTITY, Graph
from nrgl_lightning.utils.compiled import compiled

EVENT_HASH = "<u4"


def mix(values: np.ndarray) -> np.ndarray:
    """Scramble uint64 values, one to one. This is SplitMix64's finaliser, by which each bit affects all others."""
    values = (values ^ (values >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> np.uint64(31))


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


def event_hash(graph: Graph, nodes: np.ndarray, shuffled: bool = False) -> np.ndarray:
    """A hash of each node's time and its id or, without ids, its features. `shuffled` pairs those at random instead."""
    assert graph.time is not None
    identity = id_hash(graph.ids[nodes]) if graph.has_ids else feature_hash(graph.x[nodes], graph.columns)
    if shuffled:
        identity = np.random.default_rng(0).permutation(identity)
    return mix(identity + mix(float_bits(graph.time[nodes]))).astype(EVENT_HASH)


def entity_hashes(graph: Graph, name: str) -> np.ndarray:
    """A uint64 for each row's key in a `link_by` column, or 0 if it has none. Without keys, codes stand for them."""
    codes = graph.entities[name]
    if name not in graph.entity_keys:
        return mix((codes - NO_ENTITY).astype(np.uint64))
    return np.append(id_hash(graph.entity_keys[name]), np.uint64(0))[codes]


def id_hash(ids: np.ndarray) -> np.ndarray:
    """A uint64 for each id, whatever the width of the array."""
    return _hash_letters(np.ascontiguousarray(ids).view(np.uint8).reshape(len(ids), ids.itemsize))


mixed = njit(mix, inline="always")


@compiled
def _hash_letters(letters: np.ndarray) -> np.ndarray:
    totals = np.zeros(len(letters), np.uint64)
    for row in range(len(letters)):
        for letter in letters[row]:
            if letter:
                totals[row] = mixed(totals[row] + letter)
    return totals


@compiled
def joint_keys(keys: np.ndarray, joints: np.ndarray) -> np.ndarray:
    """Uint64 [N, J]: one hash of two of each row's `keys` [N, K], or 0 if either is 0.

    Each of `joints` [J, 3] is a number that sets it apart from other joints, and then the two columns.
    """
    found = np.zeros((len(keys), len(joints)), np.uint64)
    for row in range(len(keys)):
        for place in range(len(joints)):
            first, second = keys[row, joints[place, 1]], keys[row, joints[place, 2]]
            if first and second:
                found[row, place] = mixed(mixed(first + np.uint64(joints[place, 0])) + second)
    return found
