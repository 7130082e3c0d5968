"""Which files a table's source stands for."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nrgl_lightning.errors import InputError, option
from nrgl_lightning.io.tables.frames import is_frame
from nrgl_lightning.io.tables.spelling import listing

LIST_SUFFIXES = (".txt", ".txt.gz")  # these files may be edge lists without a header
TEXT_SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", *LIST_SUFFIXES)
SUFFIXES = (*TEXT_SUFFIXES, ".parquet")


@dataclass(frozen=True)
class Located:
    """A node table and any edge table, as paths or data frames."""

    nodes: Any
    edges: Any = None
    unread: tuple[Path, ...] = ()  # the other tables in their folder

    def unread_note(self, name: str) -> list[str]:
        """A line that names the unread tables, and the option `name` that would use one."""
        if not self.unread:
            return []
        files = listing([path.name for path in self.unread])
        example = option(name, str(self.unread[0])) if name == "data.edges" else option(name)
        return [f"{self.unread[0].parent}: not read: {files}. If one of them holds edges, name it with {example}."]


def is_table(source: object) -> bool:
    """Whether `source` is a data frame (pandas, polars or Arrow), or a path with a table's suffix."""
    if isinstance(source, str | os.PathLike):
        return str(source).lower().endswith(SUFFIXES)
    return is_frame(source)


def locate(nodes: Any, edges: Any = None) -> Located:
    """Find the tables. A folder stands for its `nodes.*`, and for its `edges.*` unless `edges` is given."""
    nodes = _as_path(nodes)
    edges = _as_path(edges)
    if not (isinstance(nodes, Path) and os.path.isdir(nodes)):  # noqa: PTH112 (Path.is_dir may raise)
        return Located(nodes, edges)
    folder = nodes
    try:
        tables = sorted(path for path in folder.iterdir() if is_table(path) and not path.name.startswith("."))
    except OSError as error:
        raise InputError(f"{folder}: cannot be read ({error.strerror}). Check the path.") from error
    nodes = _table_called("nodes", tables)
    if nodes is None:
        seen = f", only {listing([path.name for path in tables])}" if tables else f" ({', '.join(SUFFIXES)})"
        raise InputError(f"{folder}: holds no table called nodes{seen}. Add one, or name a file.")
    if edges is None:
        edges = _table_called("edges", tables)
    used = [path.resolve() for path in (nodes, edges) if isinstance(path, Path)]
    unread = [path for path in tables if path.resolve() not in used and path.stem.lower() not in ("readme", "license")]
    return Located(nodes, edges, tuple(unread))


def _as_path(source: Any) -> Any:
    if not isinstance(source, str | os.PathLike):
        return source
    return Path(os.path.expanduser(source))  # noqa: PTH111 (Path.expanduser raises for an unknown user)


def _table_called(stem: str, tables: list[Path]) -> Path | None:
    """The table called `stem`, in any letter case and format. A .txt file counts only if there is no other."""
    names = [stem + suffix for suffix in SUFFIXES]
    found = [path for path in tables if path.name.lower() in names]
    found = [path for path in found if not path.name.lower().endswith(LIST_SUFFIXES)] or found
    if len(found) > 1:
        raise InputError(
            f"{found[0].parent}: holds both {found[0].name} and {found[1].name}. "
            f"Name the files to use with {option('data.source')} and {option('data.edges')}."
        )
    return found[0] if found else None
