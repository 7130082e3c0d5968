"""Which files, if any, a source stands for."""

import os
from pathlib import Path
from typing import Any

from nrgl_lightning.errors import InputError
from nrgl_lightning.io.graphs.catalogue import DATASETS, local_files
from nrgl_lightning.io.read.history import history_sources
from nrgl_lightning.io.tables.folders import Parts, files_of, is_table, locate
from nrgl_lightning.io.tables.patterns import is_pattern

DEMO_LOG = "demo_log"  # the one name that stands for a table, and not for a graph


def source_files(
    source: Any, root: str | Path | None = None, edges: Any = None, history: Any = None, labels: Any = None
) -> list[Path]:
    """The files that `load_graph` may read, after any download. None at all if any part is held in memory."""
    if is_demo_log(source):
        return []
    if is_named(source):
        return local_files(source, root)
    others = [part for part in (*history_sources(history), *history_sources(labels)) if not is_demo_log(part)]
    if absolute([source, *others, *([] if edges is None else [edges])]) is None:
        return []
    main = locate(source if isinstance(source, list | tuple) else existing(source), edges)
    paths = [
        path for found in (main, *map(locate, others)) for path in (*files_of(found.nodes), *files_of(found.edges))
    ]
    return paths if all(path.exists() for path in paths) else []  # else the reader will name the cause


def source_places(source: Any) -> list[Path]:
    """The folders and patterns in which a new table would become a part of `source`."""
    if is_named(source):
        return []
    found = locate(source)
    return [place for table in (found.nodes, found.edges) if isinstance(table, Parts) for place in table.places]


def absolute(source: Any) -> Any:
    """A source as text, or as a list, that means the same from any folder. None if any of it is held in memory."""
    if is_named(source):
        return source
    if isinstance(source, list | tuple):
        parts = [absolute(Path(part) if isinstance(part, str) else part) for part in source]
        return None if None in parts else parts
    return str(Path(source).expanduser().absolute()) if isinstance(source, str | Path) else None


def holds_tables(source: Any) -> bool:
    """Whether `source` is a table, a data frame, a folder, a pattern, or a list of these."""
    if isinstance(source, list | tuple):
        return all(isinstance(part, str | Path) or holds_tables(part) for part in source)
    if is_demo_log(source) or is_table(source):
        return True
    if not isinstance(source, str | Path) or is_named(source):
        return False
    path = existing(source)
    return path.is_dir() or is_pattern(path)


def is_named(source: Any) -> bool:
    return isinstance(source, str) and source in (*DATASETS, DEMO_LOG)


def is_demo_log(source: Any) -> bool:
    return isinstance(source, str) and source == DEMO_LOG


def existing(source: str | Path) -> Path:
    """The path of a file or a folder that exists, or of a pattern."""
    name = os.path.expanduser(source)  # noqa: PTH111 (a Path would read "" as the current folder)
    if is_pattern(Path(name)):
        return Path(name)
    try:
        os.stat(name)  # noqa: PTH116
    except OSError as error:
        raise InputError(
            f"{source}: is not a data set's name, and cannot be opened as a file ({error.strerror}). "
            f"Check the path, or choose from {', '.join([*DATASETS, DEMO_LOG])}."
        ) from error
    return Path(name)
