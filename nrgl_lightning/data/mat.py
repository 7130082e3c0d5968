"""MATLAB files in the layout of YelpChi and Amazon."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import loadmat
from scipy.sparse import issparse

from nrgl_lightning.data.arrays import array_graph, reading, stored_as
from nrgl_lightning.data.graph import NORMAL, UNLABELLED, Graph
from nrgl_lightning.errors import InputError

AMAZON_NODES = 11944
AMAZON_UNLABELLED = 3305
AMAZON_RELATIONS = ("net_upu", "net_usu", "net_uvu")


def read_mat(path: Path) -> Graph:
    """Read `features`, `label` and the `net_*` matrices. The published Amazon file is known by its shape."""
    graph = _read(path)
    is_amazon = (
        graph.num_nodes == AMAZON_NODES
        and set(graph.relations) <= set(AMAZON_RELATIONS)
        and (graph.labels[:AMAZON_UNLABELLED] == NORMAL).all()
    )
    return _mask_amazon(graph) if is_amazon else graph


def read_amazon(path: Path) -> Graph:
    """Read Amazon, whose first nodes are unlabelled but stored as normal."""
    return _mask_amazon(_read(path))


def _mask_amazon(graph: Graph) -> Graph:
    labels = graph.labels.copy()
    labels[:AMAZON_UNLABELLED] = UNLABELLED
    note = f"Amazon's first {AMAZON_UNLABELLED:,} nodes are stored as normal, but read as unlabelled."
    return replace(graph, labels=labels, notes=(note,))


def _read(path: Path) -> Graph:
    origin = str(path)
    with reading(path, "a MATLAB file of version 7.2 or earlier"), path.open("rb") as file:
        arrays = {name: value for name, value in loadmat(file, spmatrix=False).items() if not name.startswith("__")}
        for matrix in filter(issparse, arrays.values()):
            matrix.tocsc().check_format(full_check=True)  # SciPy's compiled routines trust the indices
    x = _dense(stored_as(origin, arrays, "features"))
    names = [name for name in arrays if name.startswith("net_")] or arrays.keys() & {"homo"}
    if not names:
        raise InputError(
            f"{origin}: has no edges, only {', '.join(arrays)}. "
            "Store each relation as an N × N matrix whose name starts with 'net_'."
        )
    edges = {name: _pairs(origin, name, arrays[name], len(x)) for name in names}
    return array_graph(origin, x, edges, _dense(arrays["label"]) if "label" in arrays else None)


def _dense(matrix: Any) -> np.ndarray:
    return matrix.toarray() if issparse(matrix) else matrix


def _pairs(origin: str, name: str, matrix: Any, count: int) -> np.ndarray:
    if matrix.shape != (count, count):
        raise InputError(
            f"{origin}: {name!r} has shape {matrix.shape}, but 'features' has {count} rows. "
            f"Store it as a {count} × {count} matrix."
        )
    return np.stack(matrix.nonzero())
