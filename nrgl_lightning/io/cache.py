"""Processed graphs on disk, memory-mapped so that the ranks on a machine share one copy."""

import json
import shutil
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

import numpy as np

from nrgl_lightning import __version__
from nrgl_lightning.data.adjacency import Adjacency
from nrgl_lightning.data.bags import Bag
from nrgl_lightning.data.columns import Column
from nrgl_lightning.data.dataset import Dataset
from nrgl_lightning.data.events import Clock, EventLog
from nrgl_lightning.data.graph import Graph
from nrgl_lightning.data.label_events import LabelEvents
from nrgl_lightning.data.related import Join
from nrgl_lightning.data.schema import Schema
from nrgl_lightning.data.transfers import TransferRules, Transfers
from nrgl_lightning.errors import InputError, option
from nrgl_lightning.utils.files import atomic, lack_of_room, unwritable, write_text
from nrgl_lightning.utils.values import revived

CACHE_VERSION = 9  # raise it when the same files would give another graph, or the layout below changes
KEY_LENGTH = 12  # hex digits: enough to keep one user's graphs apart
PLAIN_FIELDS = ("origin", "notes", "warnings", "prefers_split", "has_ids", "confirmed_only")


def cached(root: Path, files: Sequence[Path], settings: object, read: Callable[[], Dataset]) -> Dataset:
    """Map the data set that `read` makes from `files` under `settings`, first storing it if any of those changed."""
    stamps = [_stamp(file) for file in files]
    family = f"graph-{_key([file.resolve() for file in files], settings)}"
    folder = root / f"{family}-{_key(CACHE_VERSION, __version__, stamps)}"
    try:
        if not folder.exists():
            _store(read(), folder)
            for stale in set(root.glob(f"{family}-*")) - {folder}:
                shutil.rmtree(stale, ignore_errors=True)
        return _map(folder)
    except InputError:
        raise
    except (OSError, ValueError, EOFError) as error:
        if isinstance(error, OSError) and lack_of_room(error):
            raise unwritable(root, error) from error
        raise InputError(
            f"{folder}: cannot be used as a cache ({error}). Delete it, or change {option('data.cache')}."
        ) from error


def _stamp(file: Path) -> tuple[int, int, int]:
    status = file.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _key(*parts: object) -> str:
    return sha256(repr(parts).encode()).hexdigest()[:KEY_LENGTH]


def _store(dataset: Dataset, folder: Path) -> None:
    graph = dataset.whole or dataset.rows
    arrays = graph.per_node()
    header = {
        "arrays": list(graph.per_node()),
        "columns": [asdict(column) for column in graph.columns],
        "time_column": asdict(graph.time_column) if graph.time_column else None,
        "directed": {name: edges.directed for name, edges in graph.relations.items()},
        "entities": list(graph.entities),
        "entity_keys": list(graph.entity_keys),
        "log": _take_apart("log", graph.log, arrays),
        "transfers": _take_apart("transfers", graph.transfers, arrays),
        "events": _take_apart("events", None if dataset.whole else dataset.events, arrays),
        "bags": {name: _take_apart(f"bag{index}", bag, arrays) for index, (name, bag) in enumerate(graph.bags.items())},
        "joins": {name: _take_apart(f"join{n}", join, arrays) for n, (name, join) in enumerate(graph.joins.items())},
        "schema": asdict(dataset.schema),
        "plain": {name: getattr(graph, name) for name in PLAIN_FIELDS},
    }
    # The files are numbered, since a user's names may not be valid file names.
    for index, edges in enumerate(graph.relations.values()):
        arrays[f"indptr{index}"] = edges.indptr
        arrays[f"indices{index}"] = edges.indices
    for index, codes in enumerate(graph.entities.values()):
        arrays[f"entities{index}"] = codes
    for index, keys in enumerate(graph.entity_keys.values()):
        arrays[f"keys{index}"] = keys
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.parent, prefix=".draft") as draft:
        for name, values in arrays.items():
            _write_array(Path(draft, f"{name}.npy"), values)
        write_text(Path(draft, "graph.json"), json.dumps(header), private=True)
        try:
            Path(draft).rename(folder)
        except OSError:
            if not folder.exists():  # else another process has just stored the same graph
                raise


def _write_array(path: Path, values: np.ndarray) -> None:
    with atomic(path) as draft, draft.open("wb") as file:
        stream: Any = SimpleNamespace(write=file.write)  # given a real file, NumPy would hide why a write failed
        np.save(stream, values, allow_pickle=False)


def _take_apart(prefix: str, part: object, arrays: dict[str, np.ndarray]) -> dict[str, Any] | None:
    """Add the arrays of `part` to `arrays`, and return their names and its other fields as plain values."""
    if part is None:
        return None
    header: dict[str, Any] = {"arrays": [], "plain": {}}
    for name, value in vars(part).items():
        if isinstance(value, np.ndarray):
            header["arrays"].append(name)
            arrays[f"{prefix}_{name}"] = value
        elif value is not None:
            header["plain"][name] = asdict(value) if isinstance(value, Clock | Column | TransferRules) else value
    return header


def _map(folder: Path) -> Dataset:
    def array(name: str) -> Any:
        return np.asarray(np.load(folder / f"{name}.npy", mmap_mode="c"))

    def part(prefix: str, kind: type, stored: Any = None) -> Any:
        stored = stored or header[prefix]
        return stored and revived(
            kind, stored["plain"] | {name: array(f"{prefix}_{name}") for name in stored["arrays"]}
        )

    header = json.loads((folder / "graph.json").read_text(encoding="utf-8"))
    relations = {}
    for index, (name, directed) in enumerate(header["directed"].items()):
        relations[name] = Adjacency(array(f"indptr{index}"), array(f"indices{index}"), directed)
        if not relations[name].fits(len(array("ids"))):
            raise ValueError("its edges are damaged")
    graph = Graph(
        columns=revived(tuple[Column, ...], header["columns"]),
        time_column=revived(Column, header["time_column"]),
        relations=relations,
        entities={name: array(f"entities{index}") for index, name in enumerate(header["entities"])},
        entity_keys={name: array(f"keys{index}") for index, name in enumerate(header["entity_keys"])},
        bags={name: part(f"bag{index}", Bag, bag) for index, (name, bag) in enumerate(header["bags"].items())},
        joins={name: part(f"join{index}", Join, join) for index, (name, join) in enumerate(header["joins"].items())},
        log=part("log", EventLog),
        transfers=part("transfers", Transfers),
        **{name: array(name) for name in header["arrays"]},
        **header["plain"],
    )
    schema = revived(Schema, header["schema"])
    events = part("events", LabelEvents)
    return Dataset(graph, events, schema) if events else replace(Dataset.of(graph), schema=schema)
