"""Which files a table's source stands for."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from nrgl_lightning.errors import InputError, option
from nrgl_lightning.io.tables.formats import LIST_SUFFIXES, SUFFIXES, TEXT_SUFFIXES, is_clutter, is_table, natural_order
from nrgl_lightning.io.tables.patterns import is_pattern, matches, split_pattern
from nrgl_lightning.io.tables.spelling import listing

__all__ = ["Located", "Parts", "files_of", "is_table", "locate"]


@dataclass(frozen=True, eq=False)
class Parts:
    """The files or data frames whose rows make one table, in order."""

    origin: str | None  # the table's name in messages, unless it is to be named after its first part
    sources: tuple[Any, ...]
    places: tuple[Path, ...] = ()  # the folders and patterns in which a new table would be a part too
    skipped: tuple[Path, ...] = ()  # the files there that are not tables


@dataclass(frozen=True)
class Located:
    """A node table and any edge table, each as a path, a data frame or `Parts`."""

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


def locate(nodes: Any, edges: Any = None, besides: Iterable[Path] = ()) -> Located:
    """Find the tables that a file, a folder, a pattern, a data frame or a list of these stands for.

    A folder with a table called `nodes` stands for that, and for its `edges` unless `edges` is given. In any other
    folder, all tables are parts of one. The files of `edges` and those in `besides`, such as lists of labels, are
    never taken from a folder or a pattern.
    """
    given = None if edges is None else _locate(edges, "edges", set()).nodes
    taken = {os.path.realpath(path) for path in (*files_of(given), *besides)}
    found = _locate(nodes, "nodes", taken, find_edges=given is None)
    return found if given is None else replace(found, edges=given)


def files_of(table: Any) -> list[Path]:
    """The files among the parts of a table that has been located."""
    return [source for source in _as_parts(table).sources if isinstance(source, Path)]


def _locate(source: Any, stem: str, taken: set[str], find_edges: bool = False) -> Located:
    if isinstance(source, list | tuple):
        if not source:
            raise InputError(f"The list of tables given as {stem} is empty. Name at least one.")
        found = [_locate(item, stem, taken, find_edges) for item in source]
        edges = [item.edges for item in found if item.edges is not None]
        unread = tuple(path for item in found for path in item.unread)
        return Located(_chained([item.nodes for item in found]), _chained(edges) if edges else None, unread)
    if not isinstance(source, str | os.PathLike):
        return Located(source)
    path = Path(os.path.expanduser(source))  # noqa: PTH111 (Path.expanduser raises for an unknown user)
    if not _is_folder(path):
        return Located(_parts_in(path, taken) if is_pattern(path) else path)

    tables = [entry for entry in _entries(path) if is_table(entry)]
    main = _table_called(stem, tables)
    if main is None:
        return Located(_parts_in(path, taken))
    own_edges = _table_called("edges", tables) if find_edges else None
    others = tuple(table for table in tables if table not in (main, own_edges) and os.path.realpath(table) not in taken)
    # Spark writes a table as a folder with a table's suffix.
    return Located(_locate(main, stem, taken).nodes, _locate(own_edges, "edges", taken).nodes, others)


def _parts_in(place: Path, taken: set[str]) -> Parts:
    """The tables at any depth of a folder, or of what a pattern matches."""
    start = split_pattern(place)[0]
    found = [place] if place == start else [path for path in matches(place) if not is_clutter(path.relative_to(start))]
    files = {file for path in found for file in _files_below(path) if os.path.realpath(file) not in taken}
    ordered = _distinct(sorted(sorted(files), key=natural_order))
    tables = tuple(filter(is_table, ordered))
    if not tables:
        verb = "holds" if place == start else "matches"
        raise InputError(f"{place}: {verb} no table ({', '.join(SUFFIXES)}). Check the path.")
    return Parts(str(place), tables, (place,), tuple(file for file in ordered if not is_table(file)))


def _chained(tables: Sequence[Any]) -> Parts:
    groups = list(map(_as_parts, tables))
    return Parts(
        groups[0].origin if len(groups) == 1 else None,
        _distinct(source for group in groups for source in group.sources),
        tuple(place for group in groups for place in group.places),
        tuple(file for group in groups for file in group.skipped),
    )


def _as_parts(table: Any) -> Parts:
    return table if isinstance(table, Parts) else Parts(None, (table,))


def _distinct(sources: Iterable[Any]) -> tuple[Any, ...]:
    """The sources, with a file that is named twice only at its first place."""
    first: dict[object, Any] = {}
    for number, source in enumerate(sources):
        first.setdefault(os.path.realpath(source) if isinstance(source, Path) else number, source)
    return tuple(first.values())


def _files_below(path: Path) -> Iterator[Path]:
    if _is_folder(path):
        for entry in _entries(path):
            yield from _files_below(entry)
    else:
        yield path


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted(path for path in folder.iterdir() if not is_clutter(Path(path.name)))
    except OSError as error:
        raise InputError(f"{folder}: cannot be read ({error.strerror}). Check the path.") from error


def _is_folder(path: Path) -> bool:
    return os.path.isdir(path)  # noqa: PTH112 (Path.is_dir may raise)


def _table_called(stem: str, tables: list[Path]) -> Path | None:
    """The table called `stem`, in any letter case. CSV, TSV and Parquet come before .txt, and that before the rest."""
    preferred = [suffix for suffix in (*TEXT_SUFFIXES, ".parquet") if suffix not in LIST_SUFFIXES]
    for suffixes in (preferred, LIST_SUFFIXES, SUFFIXES):
        found = [path for path in tables if path.name.lower() in [stem + suffix for suffix in suffixes]]
        if len(found) > 1:
            raise InputError(
                f"{found[0].parent}: holds both {found[0].name} and {found[1].name}. "
                f"Name the files to use with {option('data.source')} and {option('data.edges')}."
            )
        if found:
            return found[0]
    return None
