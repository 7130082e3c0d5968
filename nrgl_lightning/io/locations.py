"""Which files, if any, a source stands for."""

import os
from pathlib import Path
from typing import Any

from nrgl_lightning.errors import InputError
from nrgl_lightning.io.graphs.catalogue import DATASETS, local_files
from nrgl_lightning.io.tables.folders import is_table, locate

NO_SOURCE = "none"
DEMO_LOG = "demo_log"  # the one name that stands for a table, and not for a graph


def listed_sources(given: Any) -> list[Any]:
    """The sources that an option such as `history` or `labels` names. None and `none` name none."""
    sources = list(given) if isinstance(given, list | tuple) else [given]
    return [one for one in sources if one is not None and not (isinstance(one, str) and one.lower() == NO_SOURCE)]


def source_files(source: Any, root: str | Path | None = None, edges: Any = None, history: Any = None) -> list[Path]:
    """The files that `load_graph` may read, after any download. None at all if any part is held in memory."""
    if is_demo_log(source):
        return []
    if is_named(source):
        return local_files(source, root)
    earlier = [part for part in listed_sources(history) if not is_demo_log(part)]
    if not all(isinstance(part, str | Path | None) for part in (edges, *earlier)) or not isinstance(source, str | Path):
        return []
    paths: list[Path] = []
    for located in (locate(existing(source), edges), *map(locate, earlier)):
        paths += filter(None, (located.nodes, located.edges))
    return paths if all(path.exists() for path in paths) else []  # else the reader will name the cause


def absolute(source: Any) -> str | None:
    """A source as text that means the same from any folder, or None for data in memory."""
    if is_named(source):
        return source
    return str(Path(source).expanduser().absolute()) if isinstance(source, str | Path) else None


def holds_tables(source: Any) -> bool:
    """Whether `source` is a table, a data frame or a folder."""
    is_path = isinstance(source, str | Path) and not is_named(source)
    return is_demo_log(source) or is_table(source) or (is_path and existing(source).is_dir())


def is_named(source: Any) -> bool:
    return isinstance(source, str) and source in (*DATASETS, DEMO_LOG)


def is_demo_log(source: Any) -> bool:
    return isinstance(source, str) and source == DEMO_LOG


def existing(source: str | Path) -> Path:
    name = os.path.expanduser(source)  # noqa: PTH111 (a Path would read "" as the current folder)
    try:
        os.stat(name)  # noqa: PTH116
    except OSError as error:
        raise InputError(
            f"{source}: is not a data set's name, and cannot be opened as a file ({error.strerror}). "
            f"Check the path, or choose from {', '.join([*DATASETS, DEMO_LOG])}."
        ) from error
    return Path(name)
