"""NumPy archives in the layout of Tolokers and Questions, or with PyG's names."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.lib.npyio import NpzFile

from nrgl_lightning.data.graph import DEFAULT_RELATION, SPLIT_NAMES, Graph
from nrgl_lightning.errors import InputError
from nrgl_lightning.io.graphs.arrays import array_graph, find_name, reading, require_name, with_unread
from nrgl_lightning.io.graphs.labels import DEFAULT_RULES, LabelRules

FEATURE_NAMES = ("node_features", "x", "features")
EDGE_NAMES = ("edges", "edge_index")
LABEL_NAMES = ("node_labels", "y", "labels", "label")
MASKS = tuple(f"{name}_masks" for name in SPLIT_NAMES)


def read_npz(path: Path, rules: LabelRules = DEFAULT_RULES) -> Graph:
    """Read the features and the edges, and if present the labels and the first split in `*_masks`."""
    origin = str(path)
    with reading(path, "a NumPy .npz archive"), path.open("rb") as file, NpzFile(file, allow_pickle=False) as archive:
        feature_name = require_name(origin, archive.files, FEATURE_NAMES)
        edge_name = require_name(origin, archive.files, EDGE_NAMES)
        label_name = find_name(archive.files, LABEL_NAMES)
        x = np.asarray(archive[feature_name])
        edges = np.asarray(archive[edge_name])
        labels = archive[label_name] if label_name else None
        masks = [np.atleast_2d(archive[name])[0] if name in archive else None for name in MASKS]
        unread = [name for name in archive.files if name not in (feature_name, edge_name, label_name, *MASKS)]
    if edge_name == "edge_index" and edges.shape[:1] == (2,):
        edges = edges.T
    if edges.shape[1:] != (2,):
        raise InputError(f"{origin}: {edge_name!r} has shape {edges.shape}. Give one row of two nodes per edge.")
    graph = array_graph(origin, x, {DEFAULT_RELATION: edges.T}, labels, masks, rules=rules)
    return replace(with_unread(graph, unread), prefers_split=False)
