"""From whatever the user names as a source to a graph."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from nrgl_lightning.data.catalogue import DATASETS, local_files
from nrgl_lightning.data.graph import Graph
from nrgl_lightning.data.mat import read_mat
from nrgl_lightning.data.npz import read_npz
from nrgl_lightning.data.pyg import from_pyg, read_pt, read_pt_zip
from nrgl_lightning.data.schema import Schema
from nrgl_lightning.data.tables import TableOptions, is_table, read_tables
from nrgl_lightning.data.tables.sources import locate
from nrgl_lightning.errors import InputError

READERS = {".mat": read_mat, ".npz": read_npz, ".pt": read_pt, ".pt.zip": read_pt_zip}


def source_files(source: Any, root: str | Path | None = None, edges: Any = None) -> list[Path]:
    """The files that `load_graph` may read, after any download. None at all if any part is held in memory."""
    if _is_named(source):
        return local_files(source, root)
    given = [source] if edges is None else [source, edges]
    if not all(isinstance(part, str | Path) for part in given):
        return []
    paths = list(filter(None, locate(_existing(source), edges)))
    return paths if all(path.exists() for path in paths) else []  # else the reader will name the cause


def absolute(source: Any) -> str | None:
    """A source as text that means the same from any folder, or None for data in memory."""
    if _is_named(source):
        return source
    return str(Path(source).expanduser().absolute()) if isinstance(source, str | Path) else None


def load_graph(
    source: Any,
    *,
    root: str | Path | None = None,
    edges: Any = None,
    options: TableOptions | None = None,
    expected: Schema | None = None,
) -> Graph:
    """Read a graph.

    Args:
        source: A data set's name, a file, a folder of tables, a data frame, a PyG graph or a `Graph`.
        root: Where named data sets are kept. By default `$NRGL_DATA`, else the user's cache folder.
        edges: The edge table, if `source` is a node table.
        options: How tables are read.
        expected: What a trained model needs from a table.
    """
    if isinstance(source, str | Path) and not _is_named(source):
        source = _existing(source)
    if holds_tables(source):
        return read_tables(source, edges, options or TableOptions(), expected)
    origin = str(source) if isinstance(source, str | Path) else f"the {type(source).__name__} source"
    if edges is not None:
        raise InputError(f"{origin}: is not a node table, so it takes no edge table. Leave `edges` out.")
    if _is_named(source):
        return replace(DATASETS[source].read(*local_files(source, root)), origin=source)
    if isinstance(source, Path):
        return _read_file(source)
    return source if isinstance(source, Graph) else from_pyg(source, origin)


def holds_tables(source: Any) -> bool:
    """Whether `source` is a table, a data frame or a folder."""
    is_path = isinstance(source, str | Path) and not _is_named(source)
    return is_table(source) or (is_path and _existing(source).is_dir())


def _is_named(source: Any) -> bool:
    return isinstance(source, str) and source in DATASETS


def _existing(source: str | Path) -> Path:
    name = os.path.expanduser(source)  # noqa: PTH111 (a Path would read "" as the current folder)
    try:
        os.stat(name)  # noqa: PTH116
    except OSError as error:
        raise InputError(
            f"{source}: is not a data set's name, and cannot be opened as a file ({error.strerror}). "
            f"Check the path, or choose from {', '.join(DATASETS)}."
        ) from error
    return Path(name)


def _read_file(path: Path) -> Graph:
    for ending, read in READERS.items():
        if path.name.lower().endswith(ending):
            return read(path)
    raise InputError(
        f"{path}: its name does not end in a known format. "
        f"Give a CSV or Parquet table, or a file that ends in {', '.join(READERS)}."
    )
