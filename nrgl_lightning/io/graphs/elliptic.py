"""The Elliptic Bitcoin data set's three CSV files."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from nrgl_lightning.data.graph import ANOMALY, DEFAULT_RELATION, NORMAL, UNLABELLED, Graph
from nrgl_lightning.errors import InputError
from nrgl_lightning.io.graphs.arrays import array_graph, reading

LOCAL_FEATURES = 93  # these describe the transaction itself, and the others its neighbours
ALL_FEATURES = 165
CLASSES = {"1": ANOMALY, "2": NORMAL, "unknown": UNLABELLED}


def read_elliptic(features: Path, edges: Path, classes: Path) -> Graph:
    """The whole graph, with transaction ids as its ids. The time step is its `time`, not a feature."""
    values = {f"x{i}": "FLOAT" for i in range(ALL_FEATURES)}
    ids, time, *x = _read_columns(features, {"txId": "BIGINT", "step": "DOUBLE", **values}, header=False)
    _check_distinct(features, ids)
    ends = _read_columns(edges, {"txId1": "BIGINT", "txId2": "BIGINT"}, header=True)
    pairs = np.stack([_rows(edges, end, ids) for end in ends])
    graph = array_graph(str(features), np.stack(x, axis=1), {DEFAULT_RELATION: pairs}, _labels(classes, ids), time=time)
    return replace(graph, ids=np.array(ids.astype(bytes).tolist()))


def read_elliptic_labelled(features: Path, edges: Path, classes: Path) -> Graph:
    """The paper's graph: the labelled nodes, the edges among them, and the local features."""
    graph = read_elliptic(features, edges, classes)
    local = replace(graph, x=graph.x[:, :LOCAL_FEATURES], columns=graph.columns[:LOCAL_FEATURES])
    return local.subgraph(np.flatnonzero(graph.labels != UNLABELLED))


def _read_columns(path: Path, types: dict[str, str], header: bool) -> list[np.ndarray]:
    import duckdb

    kind = f"Elliptic's CSV file of {len(types)} columns"
    with reading(path, kind), duckdb.connect() as connection:
        query = "FROM read_csv(?, columns = ?, header = ?, auto_detect = false)"
        columns = connection.execute(query, [str(path), types, header]).fetchnumpy()
    for name, column in columns.items():
        if not len(column) or np.ma.is_masked(column):
            raise InputError(f"{path}: column {name!r} lacks values. Get a new copy of the file.")
    return [np.asarray(column) for column in columns.values()]


def _check_distinct(path: Path, ids: np.ndarray) -> None:
    distinct, counts = np.unique(ids, return_counts=True)
    if len(distinct) < len(ids):
        raise InputError(f"{path}: lists transaction {distinct[counts.argmax()]} more than once. Keep one.")


def _rows(path: Path, wanted: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """Where in `ids` each of `wanted` is."""
    order = ids.argsort()
    rows = order[np.searchsorted(ids, wanted, sorter=order).clip(max=len(ids) - 1)]
    absent = wanted[ids[rows] != wanted]
    if absent.size:
        raise InputError(
            f"{path}: names transaction {absent[0]}, which has no features. Check that the features file is complete."
        )
    return rows


def _labels(path: Path, ids: np.ndarray) -> np.ndarray:
    listed, classes = _read_columns(path, {"txId": "BIGINT", "class": "VARCHAR"}, header=True)
    _check_distinct(path, listed)
    other = set(classes) - CLASSES.keys()
    if other:
        raise InputError(f"{path}: has the class {min(other)!r}. Use 1 (illicit), 2 (licit) or unknown.")
    rows = _rows(path, listed, ids)
    if len(rows) < len(ids):
        raise InputError(f"{path}: has classes for {len(rows)} of {len(ids)} transactions. Get a complete copy.")
    return np.array([CLASSES[name] for name in classes], np.int8)[rows.argsort()]
