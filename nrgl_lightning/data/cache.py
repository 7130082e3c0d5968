"""Processed graphs on disk, memory-mapped so that the ranks on a machine share one copy."""

import json
import shutil
from collections.abc import Callable, Sequence
from dataclasses import asdict
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from nrgl_lightning import __version__
from nrgl_lightning.data.adjacency import Adjacency
from nrgl_lightning.data.columns import Column
from nrgl_lightning.data.graph import PER_NODE, Graph
from nrgl_lightning.errors import InputError

CACHE_VERSION = 1


def cached(root: Path, files: Sequence[Path], settings: object, read: Callable[[], Graph]) -> Graph:
    """Map the graph that `read` makes from `files` under `settings`, first storing it if any of those changed."""
    stamps = [(file.stat().st_size, file.stat().st_mtime_ns, file.stat().st_ctime_ns) for file in files]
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
        raise InputError(
            f"{folder}: cannot be used as a cache ({error}). Delete it, or change --data.cache."
        ) from error


def _key(*parts: object) -> str:
    return sha256(repr(parts).encode()).hexdigest()[:12]


def _store(graph: Graph, folder: Path) -> None:
    arrays = {name: values for name in PER_NODE if (values := getattr(graph, name)) is not None}
    header = {
        "arrays": list(arrays),
        "columns": [asdict(column) for column in graph.columns],
        "relations": list(graph.relations),
        "plain": {"origin": graph.origin, "notes": graph.notes, "prefers_split": graph.prefers_split},
    }
    for index, edges in enumerate(graph.relations.values()):
        arrays |= {f"indptr{index}": edges.indptr, f"indices{index}": edges.indices}
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.parent, prefix=".draft") as draft:
        for name, values in arrays.items():
            np.save(Path(draft, name), values, allow_pickle=False)
        Path(draft, "graph.json").write_text(json.dumps(header))
        try:
            Path(draft).rename(folder)
        except OSError:
            if not folder.exists():  # else another process has just stored the same graph
                raise


def _map(folder: Path) -> Graph:
    def array(name: str) -> Any:
        return np.asarray(np.load(folder / f"{name}.npy", mmap_mode="c"))

    header = json.loads((folder / "graph.json").read_text())
    return Graph(
        columns=tuple(map(Column.from_dict, header["columns"])),
        relations={
            name: Adjacency(array(f"indptr{index}"), array(f"indices{index}"))
            for index, name in enumerate(header["relations"])
        },
        **{name: array(name) for name in header["arrays"]},
        **header["plain"],
    )
