"""What the array formats share: checked conversion of plain arrays into a graph."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from nrgl_lightning.data.adjacency import Adjacency
from nrgl_lightning.data.columns import unnamed_columns
from nrgl_lightning.data.graph import NO_SPLIT, SPLIT_NAMES, UNLABELLED, Graph, row_ids
from nrgl_lightning.errors import InputError, nearest
from nrgl_lightning.io.graphs.labels import DEFAULT_RULES, LabelRules, read_labels
from nrgl_lightning.io.tables.spelling import listing, quote

FLOAT32_WHOLE = 2**24  # float32 holds every whole number up to this one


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


def find_name(arrays: Collection[str], names: Sequence[str]) -> str | None:
    """The first of `names` that is among `arrays`, as it is spelled there. The letter case may differ."""
    spellings = {name.lower(): name for name in arrays}
    for name in names:
        if name in arrays:
            return name
        if name.lower() in spellings:
            return spellings[name.lower()]
    return None


def require_name(origin: str, arrays: Collection[str], names: Sequence[str]) -> str:
    """As `find_name`, for an array that the format cannot do without."""
    found = find_name(arrays, names)
    if found is None:
        raise InputError(
            f"{origin}: has no {names[0]!r} (nearest: {nearest(names[0], arrays)}). Store it under that name."
        )
    return found


def with_unread(graph: Graph, names: Collection[str]) -> Graph:
    """The graph with a note that its source holds `names` too."""
    if not names:
        return graph
    return replace(graph, notes=(*graph.notes, f"Not read: {listing(list(map(quote, names)))}."))


def array_graph(
    origin: str,
    x: np.ndarray,
    edges: Mapping[str, np.ndarray],
    labels: np.ndarray | None = None,
    masks: Sequence[np.ndarray | None] = (),
    time: np.ndarray | None = None,
    verified: np.ndarray | None = None,
    rules: LabelRules = DEFAULT_RULES,
) -> Graph:
    """Build a graph from `x` [N, F], each relation's `edges` [2, E], and the train, val and test `masks` [N]."""
    x = _features(origin, x)
    count = len(x)
    read = None if labels is None else read_labels(origin, _per_node(origin, "the labels", labels, count), rules)
    return Graph(
        origin=origin,
        ids=row_ids(count),
        x=x,
        columns=unnamed_columns(x.shape[1]),
        relations={name: _adjacency(origin, name, pairs, count) for name, pairs in edges.items()},
        labels=read.values if read else np.full(count, UNLABELLED, np.int8),
        notes=read.notes if read else (),
        confirmed_only=read is not None and read.confirmed_only,
        split=_split(origin, masks, count),
        time=None if time is None else _per_node(origin, "time", time, count).astype(np.float64),
        verified=None if verified is None else _flags(origin, "verified", verified, count),
    )


def _check_numeric(origin: str, name: str, values: np.ndarray) -> None:
    if values.dtype.kind not in "biuf":
        raise InputError(f"{origin}: found {values.dtype} values in {name}. Store real numbers.")


def _features(origin: str, x: np.ndarray) -> np.ndarray:
    """The features as float32, unless that would round a large value, such as a timestamp, or lose a tiny one."""
    _check_numeric(origin, "the features", x)
    if x.ndim != 2 or x.shape[1] == 0:
        raise InputError(f"{origin}: the features have shape {x.shape}. Give one row per node and at least one column.")
    with np.errstate(over="ignore"):
        narrow = np.ascontiguousarray(x, np.float32)
    if np.can_cast(x.dtype, np.float32):
        return narrow
    size = np.abs(x)
    at_risk = (size > FLOAT32_WHOLE) | (size < np.finfo(np.float32).tiny)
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


def _flags(origin: str, name: str, flags: np.ndarray, count: int) -> np.ndarray:
    values = _per_node(origin, name, flags, count)
    wrong = np.flatnonzero(~np.isin(values, (0, 1)))
    if wrong.size:
        raise InputError(
            f"{origin}: node {wrong[0]} has the value {values[wrong[0]]} in {name}. Use true or false for each node."
        )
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
