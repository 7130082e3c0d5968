"""PyTorch Geometric graphs, in memory or saved. Torch is imported on use, since it is slow to load."""

import re
from collections.abc import Mapping
from io import BytesIO
from pathlib import Path
from pickle import UnpicklingError
from typing import Any
from zipfile import ZipFile

import numpy as np

from nrgl_lightning.data.arrays import array_graph, reading, stored_as
from nrgl_lightning.data.graph import DEFAULT_RELATION, SPLIT_NAMES, Graph
from nrgl_lightning.errors import InputError


def from_pyg(data: object, origin: str) -> Graph:
    """Convert a `Data`, or a `HeteroData` with one node type, whose edge types become relations."""
    nodes, relations = _stores(data, origin)
    edges = {
        name: _array(origin, "edge_index", stored_as(origin, store, "edge_index")) for name, store in relations.items()
    }
    x = _array(origin, "x", stored_as(origin, nodes, "x"))
    labels, time, verified, *masks = (
        _array(origin, name, nodes[name]) if name in nodes else None
        for name in ("y", "time", "verified", *(f"{part}_mask" for part in SPLIT_NAMES))
    )
    if time is not None and time.shape != x.shape[:1] and time.shape in [e.shape[1:] for e in edges.values()]:
        time = None  # PyG uses the same name for the edges' times
    masks = [mask[:, :1] if mask is not None and mask.ndim == 2 else mask for mask in masks]
    return array_graph(origin, x, edges, labels, masks, time, verified)


def read_pt(path: Path) -> Graph:
    """Read a graph written by `torch.save`."""
    with reading(path, "a saved PyG graph"):
        data = _unpickle(path, path)
    return from_pyg(data, str(path))


def read_pt_zip(path: Path) -> Graph:
    """Read the one `.pt` file in a zip archive."""
    with reading(path, "a zipped PyG graph"), ZipFile(path) as archive:
        names = [
            name for name in archive.namelist() if name.lower().endswith(".pt") and not name.startswith("__MACOSX/")
        ]
        if len(names) != 1:
            raise InputError(f"{path}: holds {len(names)} .pt files. Zip exactly one.")
        data = _unpickle(BytesIO(archive.read(names[0])), path)
    return from_pyg(data, str(path))


def _unpickle(file: Path | BytesIO, path: Path) -> object:
    import torch
    from torch_geometric.data import Data, HeteroData
    from torch_geometric.data.data import DataEdgeAttr, DataTensorAttr
    from torch_geometric.data.storage import BaseStorage, EdgeStorage, GlobalStorage, NodeStorage

    storages = [BaseStorage, EdgeStorage, GlobalStorage, NodeStorage]
    try:
        with torch.serialization.safe_globals([Data, HeteroData, DataEdgeAttr, DataTensorAttr, *storages]):
            return torch.load(file, map_location="cpu", weights_only=True)
    except UnpicklingError as error:  # torch's own message advises loading without the restriction
        refused = re.search(r"GLOBAL (\S+)", str(error))
        cause = f"holds a {refused[1]}, which is not safe to load" if refused else "is not a saved PyG graph"
        raise InputError(
            f"{path}: {cause}. Write it with torch.save, from a Data or HeteroData that holds only tensors."
        ) from error


def _stores(data: object, origin: str) -> tuple[Mapping[str, Any], dict[str, Mapping[str, Any]]]:
    """The nodes' attributes, and each relation's."""
    from torch_geometric.data import Data, HeteroData

    if isinstance(data, Data):
        return data.to_dict(), {DEFAULT_RELATION: data.to_dict()}
    if not isinstance(data, HeteroData):
        raise InputError(f"{origin}: is a {type(data).__name__}, not a graph. Give a PyG Data or HeteroData.")
    types = sorted({*data.node_types, *(end for edge in data.edge_types for end in edge[::2])})
    if len(types) != 1 or not data.node_types:
        raise InputError(
            f"{origin}: has the node types {types}, but exactly one, with features, is needed. "
            "Keep the type to be scored, and link its nodes directly."
        )
    if not data.edge_types:
        raise InputError(f"{origin}: has no edge types. Add one, even if its edge_index is empty.")
    return data.node_stores[0].to_dict(), {edge[1]: store.to_dict() for edge, store in data.edge_items()}


def _array(origin: str, name: str, value: Any) -> np.ndarray:
    import torch

    try:
        tensor = torch.as_tensor(value)
        if tensor.layout != torch.strided:  # an EdgeIndex's to_dense() would be the N × N matrix
            tensor = tensor.to_dense()
        return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy(force=True)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(
            f"{origin}: {name!r} is a {type(value).__name__} that does not convert to numbers. "
            "Store it as a plain tensor."
        ) from error
