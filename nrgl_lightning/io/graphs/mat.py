"""MATLAB files in the layouts of YelpChi and Amazon, and of BlogCatalog, Flickr and Disney."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import loadmat
from scipy.sparse import issparse

from nrgl_lightning.data.graph import DEFAULT_RELATION, NORMAL, UNLABELLED, Graph
from nrgl_lightning.errors import InputError
from nrgl_lightning.io.graphs.arrays import array_graph, find_name, reading, require_name, with_unread
from nrgl_lightning.io.graphs.labels import DEFAULT_RULES, LabelRules

FEATURE_NAMES = ("features", "Attributes", "X", "feat", "node_features")
LABEL_NAMES = ("label", "labels", "gnd", "y")  # not `Class`, which in these files is a community
EDGE_NAMES = ("Network", "A", "adj", "adjacency")
UNION_NAME = "homo"  # all `net_*` matrices together

AMAZON_NODES = 11944
AMAZON_UNLABELLED = 3305
AMAZON_RELATIONS = ("net_upu", "net_usu", "net_uvu")


def read_mat(path: Path, rules: LabelRules = DEFAULT_RULES) -> Graph:
    """Read the features, the labels and the edges. The published Amazon file is known by its shape."""
    graph = _read(path, rules)
    is_amazon = (
        graph.num_nodes == AMAZON_NODES
        and set(graph.relations) <= set(AMAZON_RELATIONS)
        and (graph.labels[:AMAZON_UNLABELLED] == NORMAL).all()
    )
    return _mask_amazon(graph) if is_amazon else graph


def read_amazon(path: Path) -> Graph:
    """Read Amazon, whose first nodes are unlabelled but stored as normal."""
    return _mask_amazon(_read(path, DEFAULT_RULES))


def _mask_amazon(graph: Graph) -> Graph:
    labels = graph.labels.copy()
    labels[:AMAZON_UNLABELLED] = UNLABELLED
    note = f"Amazon's first {AMAZON_UNLABELLED:,} nodes are stored as normal, but read as unlabelled."
    return replace(graph, labels=labels, notes=(*graph.notes, note))


def _read(path: Path, rules: LabelRules) -> Graph:
    origin = str(path)
    with reading(path, "a MATLAB file of version 7.2 or earlier"), path.open("rb") as file:
        arrays = {name: value for name, value in loadmat(file, spmatrix=False).items() if not name.startswith("__")}
        for matrix in filter(issparse, arrays.values()):
            matrix.tocsc().check_format(full_check=True)  # SciPy's compiled routines trust the indices
    features = require_name(origin, arrays, FEATURE_NAMES)
    x = _dense(arrays[features])
    matrices = _relation_matrices(origin, arrays)
    edges = {relation: _pairs(origin, name, arrays[name], len(x)) for relation, name in matrices.items()}
    label = find_name(arrays, LABEL_NAMES)
    graph = array_graph(origin, x, edges, _dense(arrays[label]) if label else None, rules=rules)
    read = {features, label, UNION_NAME, *matrices.values()}
    return with_unread(graph, [name for name in arrays if name not in read])


def _relation_matrices(origin: str, arrays: Collection[str]) -> dict[str, str]:
    """The name of each relation's matrix."""
    names = [name for name in arrays if name.startswith("net_")]
    if names:
        return {name: name for name in names}
    if UNION_NAME in arrays:
        return {UNION_NAME: UNION_NAME}
    name = find_name(arrays, EDGE_NAMES)
    if name is None:
        raise InputError(
            f"{origin}: has no edges, only {', '.join(arrays)}. "
            "Store each relation as an N × N matrix whose name starts with 'net_'."
        )
    return {DEFAULT_RELATION: name}


def _dense(matrix: Any) -> np.ndarray:
    return matrix.toarray() if issparse(matrix) else matrix


def _pairs(origin: str, name: str, matrix: Any, count: int) -> np.ndarray:
    if matrix.shape != (count, count):
        raise InputError(
            f"{origin}: {name!r} has shape {matrix.shape}, but the features have {count} rows. "
            f"Store it as a {count} × {count} matrix."
        )
    return np.stack(matrix.nonzero())
