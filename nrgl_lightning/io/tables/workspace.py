"""Loading each kind of table into DuckDB."""

import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from scipy.sparse import issparse

from nrgl_lightning.data.clock import TICKS_PER_SECOND
from nrgl_lightning.errors import InputError
from nrgl_lightning.io.scratch import scratch_folder, shortage
from nrgl_lightning.io.tables.archives import unpack
from nrgl_lightning.io.tables.delimited import load_delimited
from nrgl_lightning.io.tables.folders import Parts
from nrgl_lightning.io.tables.formats import (
    JSON_SUFFIXES,
    LIST_SUFFIXES,
    SUFFIXES,
    TEXT_SUFFIXES,
    WORKBOOK_SUFFIXES,
    ZIP_SUFFIX,
    is_table,
)
from nrgl_lightning.io.tables.frames import NamedColumns, open_frame
from nrgl_lightning.io.tables.header import EmptyFile
from nrgl_lightning.io.tables.json_lines import load_json_lines
from nrgl_lightning.io.tables.matrices import load_matrix
from nrgl_lightning.io.tables.parquet import open_parquet
from nrgl_lightning.io.tables.spelling import PADDING, fold_name, listing
from nrgl_lightning.io.tables.stacking import stack
from nrgl_lightning.io.tables.table import Table, check_width, new_name
from nrgl_lightning.io.tables.text import Header, TextFile, find_edge_list, find_header
from nrgl_lightning.io.tables.workbooks import load_workbook

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

HIVE_EMPTY = "__HIVE_DEFAULT_PARTITION__"


@dataclass
class Workspace:
    """A database in memory, and a folder for what does not fit there."""

    database: "DuckDBPyConnection"
    scratch: Path
    encoding: str | None = None

    def load(self, source: Any, name: str, keys: Sequence[str] = (), ends: Sequence[str] = ()) -> Table:
        """Load a table that `locate` has found.

        Args:
            source: A path, a data frame or `Parts`. An edge table may also be a SciPy sparse matrix.
            name: What to call a frame in messages, such as `nodes`.
            keys: The columns that it may have, if it can be a node table. The first is that of the ids.
            ends: The source and the target column, if it can be an edge table.
        """
        if ends and not keys and issparse(source):
            table = self.new_table(f"the {name} matrix")
            load_matrix(table, source, ends)
            return table
        loader = _Loader(self, keys, ends)
        if not isinstance(source, Parts):
            origin = _origin(source, name)
            loader.add(source, origin)
            return loader.whole(origin)

        origins = [_origin(part, name, number) for number, part in enumerate(source.sources, 1)]
        for part, origin in zip(source.sources, origins, strict=True):
            loader.add(part, origin, part.absolute().parent.parts if isinstance(part, Path) else ())
        if source.skipped:
            loader.notes.append(f"Not read, as they are not tables: {listing(list(map(str, source.skipped)))}.")
        return loader.whole(source.origin or listing(origins, most=1))

    def new_table(self, origin: str) -> Table:
        """A table that is still to be filled."""
        return Table(self.database, new_name("table"), origin)


@dataclass
class _Loader:
    """Gathers the parts of one table. A zip file or a workbook may hold several."""

    space: Workspace
    keys: Sequence[str]
    ends: Sequence[str]
    parts: list[Table] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    empty: dict[str, EmptyFile] = field(default_factory=dict)

    def add(self, source: Any, origin: str, folders: Sequence[str] = ()) -> None:
        """Load a file or a frame. Names such as `day=2024-01-31` among its `folders` may give it more columns."""
        import duckdb

        try:
            if isinstance(source, Path) and source.name.lower().endswith(ZIP_SUFFIX):
                copies, notes = unpack(source, origin, self.space.scratch)
                self.notes += notes
                for copy, name in copies:
                    self.add(copy, f"{origin}/{name}", [*folders, *name.split("/")[:-1]])
                return
            for table in self._tables(source, origin):
                _add_folder_columns(table, folders, self.keys)
                self.parts.append(table)
        except EmptyFile as error:
            self.empty[origin] = error
        except (OSError, duckdb.Error) as error:
            if shortage(error):
                raise
            if isinstance(error, OSError):
                raise InputError(f"{origin}: cannot be read ({error.strerror or error}). Check the path.") from error
            cause = str(error).splitlines()[0]
            raise InputError(f"{origin}: cannot be read as a table ({cause}). Export it again.") from error

    def whole(self, origin: str) -> Table:
        """The table of all parts."""
        if not self.parts:
            raise next(iter(self.empty.values()))
        if self.empty:
            self.notes.append(f"Skipped empty files: {listing(list(self.empty))}.")
        table = self.parts[0]
        if len(self.parts) > 1 or table.origin != origin:
            table = self.space.new_table(origin)
            stack(table, self.parts)
        if len(self.parts) > 1:
            self.notes.append(f"{origin}: read {len(self.parts):,} parts as one table.")
        table.notes += self.notes
        return table

    def _tables(self, source: Any, origin: str) -> list[Table]:
        name = source.name.lower() if isinstance(source, Path) else ""
        if name.endswith(WORKBOOK_SUFFIXES):
            tables, notes = load_workbook(source, origin, [*self.keys, *self.ends], self.space.new_table)
            self.notes += notes
            return tables
        table = self.space.new_table(origin)
        if name.endswith(TEXT_SUFFIXES):
            file = TextFile(source, origin, self.space.encoding)
            load_delimited(table, *_layout(file, self.keys, self.ends), self.space.scratch)
        elif name.endswith(JSON_SUFFIXES):
            load_json_lines(table, TextFile(source, origin))
            table = table.without_empty_rows()
        else:
            _load_typed(table, source, self.keys)
        return [table]


def _origin(source: Any, name: str, number: int | None = None) -> str:
    """What messages call a file or a frame, which may be the part `number` of a list."""
    if isinstance(source, NamedColumns):
        return source.origin
    origin = str(source) if isinstance(source, Path) else f"the {name} data frame{f' {number}' if number else ''}"
    if not is_table(source):
        shown = origin if isinstance(source, Path) else f"the {type(source).__name__} given as {name}"
        raise InputError(f"{shown}: is not a table. Save it as one of {', '.join(SUFFIXES)}.")
    return origin


def _load_typed(table: Table, source: Any, keys: Sequence[str]) -> None:
    is_file = isinstance(source, Path)
    rows, own_names, units = (
        open_parquet(table.database, source) if is_file else (*open_frame(table.database, source), {})
    )
    check_width(table.origin, len(own_names))
    # DuckDB calls a second `label` `label_1`. That name holds only where a model or an option asks for it.
    wanted = set(map(fold_name, keys))
    names = []
    for own, numbered in zip(own_names, rows.columns, strict=True):
        repeated = own and numbered.startswith(f"{own}_") and fold_name(numbered) not in wanted
        names.append(own if repeated else numbered)
    if units:
        cells = [f"#{position + 1}" for position in range(len(names))]
        for position, unit in units.items():
            cells[position] = f"to_microseconds(({cells[position]}::HUGEINT * {TICKS_PER_SECOND} // {unit})::BIGINT)"
        rows = rows.project(", ".join(cells))
    # In a frame without ids, a row is known by its place alone, so none may vanish.
    lacks_ids = bool(keys) and fold_name(keys[0]) not in map(fold_name, names)
    table.load(rows, names, keep_empty=lacks_ids and not is_file)
    for position, unit in units.items():
        table.columns[position].units_a_second = unit


def _add_folder_columns(table: Table, folders: Sequence[str], keys: Collection[str]) -> None:
    """Add a column for each folder called `key=value`, as Hive and Spark write them, if `keys` asks for it."""
    lacking = set(map(fold_name, keys)) - {fold_name(cells.name) for cells in table.columns}
    pairs = dict(map(unquote, name.split("=", 1)) for name in folders if "=" in name)
    for key, value in pairs.items():
        if fold_name(key) in lacking:
            table.database.execute("SET VARIABLE cell = ?", [None if value in ("", HIVE_EMPTY) else value])
            table.columns.append(table.stored("getvariable('cell')::VARCHAR", key))


@contextmanager
def workspace(encoding: str | None = None) -> Iterator[Workspace]:
    """Open a workspace that leaves nothing behind, downloads nothing, and ignores the local time zone."""
    import duckdb

    with (
        scratch_folder() as scratch,
        duckdb.connect(config={"temp_directory": str(scratch), "autoinstall_known_extensions": False}) as database,
    ):
        database.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
        # Typed from a sample, a pandas column of objects that are mostly integers has its fractions rounded.
        database.execute(f"SET pandas_analyze_sample = {sys.maxsize}")
        # This pass takes minutes on a table with thousands of columns.
        database.execute("SET disabled_optimizers = 'common_subexpressions'")
        database.execute("SET VARIABLE padding = ?", [PADDING])
        yield Workspace(database, scratch, encoding)


def _layout(file: TextFile, keys: Collection[str], ends: Sequence[str]) -> tuple[TextFile, Header]:
    """How to read a text file. A .txt file that is not a node table is an edge list."""
    may_be_list = ends and file.path.name.lower().endswith(LIST_SUFFIXES)
    if may_be_list and not keys:
        return find_edge_list(file, ends)
    header = find_header(file, [*keys, *ends])
    if may_be_list and set(map(fold_name, keys)).isdisjoint(header.folded):
        return find_edge_list(file, ends)
    return file, header
