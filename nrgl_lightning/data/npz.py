"""NumPy archives in the layout of Tolokers and Questions."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.lib.npyio import NpzFile

from nrgl_lightning.data.arrays import array_graph, reading, stored_as
from nrgl_lightning.data.graph import DEFAULT_RELATION, SPLIT_NAMES, Graph
from nrgl_lightning.errors import InputError

MASKS = tuple(f"{name}_masks" for name in SPLIT_NAMES)


def read_npz(path: Path) -> Graph:
    """Read `node_features`, `edges`, and if present `node_labels` and the first split in `*_masks`."""
    origin = str(path)
    with reading(path, "a NumPy .npz archive"), path.open("rb") as file, NpzFile(file, allow_pickle=False) as archive:
        x, edges = (np.asarray(stored_as(origin, archive, name)) for name in ("node_features", "edges"))
        labels = archive.get("node_labels")
        masks = [np.atleast_2d(archive[name])[0] if name in archive else None for name in MASKS]
    if edges.shape[1:] != (2,):
        raise InputError(f"{origin}: 'edges' has shape {edges.shape}. Give one row of two nodes per edge.")
    graph = array_graph(origin, x, {DEFAULT_RELATION: edges.T}, labels, masks)
    return replace(graph, prefers_split=False)
