"""PyTorch Geometric graphs, in memory or saved. Torch is imported on use, since it is slow to load."""

import re
from collections.abc import Collection, Mapping
from io import BytesIO
from pathlib import Path
from pickle import UnpicklingError
from typing import Any
from zipfile import ZipFile

import numpy as np

from nrgl_lightning.data.graph import DEFAULT_RELATION, SPLIT_NAMES, Graph
from nrgl_lightning.errors import InputError
from nrgl_lightning.io.graphs.array_transfers import EdgeArrays, with_transfers
from nrgl_lightning.io.graphs.arrays import array_graph, reading, require_name, with_unread
from nrgl_lightning.io.graphs.labels import DEFAULT_RULES, LabelRules
from nrgl_lightning.io.tables.limits import MAX_RELATIONS

MASKS = tuple(f"{name}_mask" for name in SPLIT_NAMES)
OPTIONAL = ("y", "time", "verified", *MASKS)
EDGE_TIMES = ("edge_time", "time")


def from_pyg(data: object, origin: str, rules: LabelRules = DEFAULT_RULES) -> Graph:
    """Convert a `Data`, or a `HeteroData` with one node type. The edge types of either become relations."""
    nodes, relations = _stores(data, origin)
    edges = {name: _required(origin, store, "edge_index") for name, store in relations.items()}
    x = _required(origin, nodes, "x")
    found = {name: _array(origin, name, nodes[name]) for name in OPTIONAL if name in nodes}
    edge_shapes = [pairs.shape[1:] for pairs in edges.values()]
    if "time" in found and found["time"].shape != x.shape[:1] and found["time"].shape in edge_shapes:
        del found["time"]  # PyG uses the same name for the edges' times
    read = {"x", "edge_index", "num_nodes", *found}
    unread = []
    arrays = {}
    for name, store in relations.items():
        arrays[name], used = _edge_arrays(origin, store, edges[name], taken=found if store is nodes else ())
        if store is nodes:
            read |= used
        else:
            unread += [key for key in store if key not in used]
    if "edge_type" in nodes and list(edges) == [DEFAULT_RELATION]:
        arrays = _by_type(origin, arrays[DEFAULT_RELATION], _array(origin, "edge_type", nodes["edge_type"]))
        edges = {name: part.pairs for name, part in arrays.items()}
        read.add("edge_type")

    masks = [_first_column(found.get(name)) for name in MASKS]
    graph = array_graph(origin, x, edges, found.get("y"), masks, found.get("time"), found.get("verified"), rules)
    graph = with_transfers(graph, arrays, found.get("time"))
    return with_unread(graph, dict.fromkeys([*(name for name in nodes if name not in read), *unread]))


def read_pt(path: Path, rules: LabelRules = DEFAULT_RULES) -> Graph:
    """Read a graph written by `torch.save`."""
    with reading(path, "a saved PyG graph"):
        data = _unpickle(path, path)
    return from_pyg(data, str(path), rules)


def read_pt_zip(path: Path, rules: LabelRules = DEFAULT_RULES) -> Graph:
    """Read the one `.pt` file in a zip archive."""
    with reading(path, "a zipped PyG graph"), ZipFile(path) as archive:
        names = [
            name for name in archive.namelist() if name.lower().endswith(".pt") and not name.startswith("__MACOSX/")
        ]
        if len(names) != 1:
            raise InputError(f"{path}: holds {len(names)} .pt files. Zip exactly one.")
        data = _unpickle(BytesIO(archive.read(names[0])), path)
    return from_pyg(data, str(path), rules)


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
        attributes = data.to_dict()
        return attributes, {DEFAULT_RELATION: attributes}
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


def _edge_arrays(
    origin: str, store: Mapping[str, Any], pairs: np.ndarray, taken: Collection[str]
) -> tuple[EdgeArrays, set[str]]:
    """The edges with any weights and times, and the attributes that were used. Those `taken` are the nodes'."""
    values = {}
    for name in ("edge_weight", *EDGE_TIMES):
        if name in store and name not in taken:
            array = _array(origin, name, store[name])
            if array.shape in (pairs.shape[1:], (*pairs.shape[1:], 1)) and array.dtype.kind in "biuf":
                values[name] = array.reshape(-1)
    time = next((name for name in EDGE_TIMES if name in values), EDGE_TIMES[0])
    used = {"edge_index", *(name for name in ("edge_weight", time) if name in values)}
    return EdgeArrays(pairs, values.get(time), values.get("edge_weight")), used


def _by_type(origin: str, edges: EdgeArrays, types: np.ndarray) -> dict[str, EdgeArrays]:
    """The edges of each value of `edge_type`, as the relations `edge_type_0`, `edge_type_1` and so on."""
    types = types.reshape(-1)
    if types.shape != edges.pairs.shape[1:] or (types % 1 != 0).any():
        raise InputError(f"{origin}: 'edge_type' does not hold one whole number for each edge. Correct or remove it.")
    distinct = np.unique(types)
    if len(distinct) > MAX_RELATIONS:
        raise InputError(
            f"{origin}: 'edge_type' has {len(distinct):,} values, over the limit of {MAX_RELATIONS} relations. "
            "Merge some, or remove it."
        )
    return {f"edge_type_{int(value)}": edges.take(types == value) for value in distinct} or {DEFAULT_RELATION: edges}


def _first_column(mask: np.ndarray | None) -> np.ndarray | None:
    """The first split of a mask that holds several."""
    return mask[:, :1] if mask is not None and mask.ndim == 2 else mask


def _required(origin: str, store: Mapping[str, Any], name: str) -> np.ndarray:
    return _array(origin, name, store[require_name(origin, store, [name])])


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
