"""What the array formats share: checked conversion of plain arrays into a graph."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from nrgl_lightning.data.adjacency import Adjacency
from nrgl_lightning.data.columns import unnamed_columns
from nrgl_lightning.data.graph import ANOMALY, NO_SPLIT, NORMAL, SPLIT_NAMES, UNLABELLED, Graph
from nrgl_lightning.errors import InputError, nearest


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Turn a parser's failure into one line. Parsers raise nearly any exception on a damaged file."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        cause = str(error).strip().partition("\n")[0].partition(". ")[0].rstrip(".") or type(error).__name__
        raise InputError(
            f"{path}: cannot be read as {kind} ({cause}). "
            "Check that it is complete and in that format, or get a new copy."
        ) from error


def stored_as(origin: str, arrays: Mapping[str, Any], name: str) -> Any:
    """The array of that name, which the format cannot do without."""
    if name not in arrays:
        raise InputError(f"{origin}: has no {name!r} (nearest: {nearest(name, arrays)}). Store it under that name.")
    return arrays[name]


def row_ids(count: int) -> np.ndarray:
    """The ids "0" to "count − 1", as bytes."""
    return np.arange(count).astype(f"S{len(str(max(count - 1, 0)))}")


def array_graph(
    origin: str,
    x: np.ndarray,
    edges: Mapping[str, np.ndarray],
    labels: np.ndarray | None = None,
    masks: Sequence[np.ndarray | None] = (),
    time: np.ndarray | None = None,
    verified: np.ndarray | None = None,
) -> Graph:
    """Build from `x` [N, F], each relation's `edges` [2, E], and the train, val and test `masks` [N]."""
    x = _features(origin, x)
    count = len(x)
    return Graph(
        origin=origin,
        ids=row_ids(count),
        x=x,
        columns=unnamed_columns(x.shape[1]),
        relations={name: _adjacency(origin, name, pairs, count) for name, pairs in edges.items()},
        labels=_labels(origin, labels, count),
        split=_split(origin, masks, count),
        time=None if time is None else _per_node(origin, "time", time, count).astype(np.float64),
        verified=None if verified is None else _flags(origin, "verified", verified, count),
    )


def _check_numeric(origin: str, name: str, values: np.ndarray) -> None:
    if values.dtype.kind not in "biuf":
        raise InputError(f"{origin}: found {values.dtype} values in {name}. Store real numbers.")


def _features(origin: str, x: np.ndarray) -> np.ndarray:
    """As float32, unless that would round a large value, such as a timestamp, or lose a tiny one."""
    _check_numeric(origin, "the features", x)
    if x.ndim != 2 or x.shape[1] == 0:
        raise InputError(f"{origin}: the features have shape {x.shape}. Give one row per node and at least one column.")
    with np.errstate(over="ignore"):
        narrow = np.ascontiguousarray(x, np.float32)
    if np.can_cast(x.dtype, np.float32):
        return narrow
    size = np.abs(x)
    at_risk = (size > 2**24) | (size < np.finfo(np.float32).tiny)
    return np.ascontiguousarray(x, np.float64) if (at_risk & (narrow != x)).any() else narrow


def _adjacency(origin: str, name: str, pairs: np.ndarray, count: int) -> Adjacency:
    where = f"{origin}, relation {name!r}"
    if pairs.ndim != 2 or len(pairs) != 2:
        raise InputError(f"{where}: the edges have shape {pairs.shape}. Give them as 2 × E node numbers.")
    return Adjacency.from_edges(pairs[0], pairs[1], count, where)


def _per_node(origin: str, name: str, values: np.ndarray, count: int) -> np.ndarray:
    _check_numeric(origin, name, values)
    if values.shape not in ((count,), (count, 1), (1, count)):
        raise InputError(f"{origin}: found shape {values.shape} in {name}, for {count} nodes. Give one value per node.")
    return values.reshape(count)


def _check_values(origin: str, name: str, values: np.ndarray, allowed: Sequence[int], remedy: str) -> None:
    wrong = np.flatnonzero(~np.isin(values, allowed))
    if wrong.size:
        raise InputError(f"{origin}: node {wrong[0]} has the value {values[wrong[0]]} in {name}. {remedy}")


def _labels(origin: str, labels: np.ndarray | None, count: int) -> np.ndarray:
    if labels is None:
        return np.full(count, UNLABELLED, np.int8)
    values = np.nan_to_num(
        _per_node(origin, "the labels", labels, count), nan=UNLABELLED, posinf=np.inf, neginf=-np.inf
    )
    remedy = "Use 1 for an anomaly, 0 for a normal node, and -1 or NaN for an unlabelled one."
    _check_values(origin, "the labels", values, (UNLABELLED, NORMAL, ANOMALY), remedy)
    return values.astype(np.int8)


def _flags(origin: str, name: str, flags: np.ndarray, count: int) -> np.ndarray:
    values = _per_node(origin, name, flags, count)
    _check_values(origin, name, values, (0, 1), "Use true or false for each node.")
    return values.astype(bool)


def _split(origin: str, masks: Sequence[np.ndarray | None], count: int) -> np.ndarray | None:
    if all(mask is None for mask in masks):
        return None
    split = np.full(count, NO_SPLIT, np.int8)
    for part, (name, mask) in enumerate(zip(SPLIT_NAMES, masks, strict=True)):
        if mask is None:
            continue
        members = _flags(origin, f"the {name} mask", mask, count)
        taken = np.flatnonzero(members & (split != NO_SPLIT))
        if taken.size:
            raise InputError(
                f"{origin}: node {taken[0]} is in both the {SPLIT_NAMES[split[taken[0]]]} mask and the "
                f"{name} mask. Put each node in at most one."
            )
        split[members] = part
    return split
