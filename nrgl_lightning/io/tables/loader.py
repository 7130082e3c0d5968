"""Loading the parts of one table, each in its own format."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from nrgl_lightning.errors import InputError
from nrgl_lightning.io.scratch import shortage
from nrgl_lightning.io.tables.archives import unpack
from nrgl_lightning.io.tables.delimited import Delimited, load_delimited
from nrgl_lightning.io.tables.formats import JSON_SUFFIXES, LIST_SUFFIXES, TEXT_SUFFIXES, WORKBOOK_SUFFIXES, ZIP_SUFFIX
from nrgl_lightning.io.tables.frames import column_names, open_frame
from nrgl_lightning.io.tables.header import EmptyFile
from nrgl_lightning.io.tables.json_lines import load_json_lines
from nrgl_lightning.io.tables.parquet import Parquet, load_parquet, open_parquet
from nrgl_lightning.io.tables.spelling import fold_name, listing
from nrgl_lightning.io.tables.stacking import stack
from nrgl_lightning.io.tables.table import Table, check_width, new_name
from nrgl_lightning.io.tables.text import Header, TextFile, find_edge_list, find_header
from nrgl_lightning.io.tables.workbooks import load_workbook

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

HIVE_EMPTY = "__HIVE_DEFAULT_PARTITION__"


@dataclass
class _Run:
    """Files in a row that have one layout. DuckDB loads hundreds together almost as quickly as one."""

    origin: str
    folder_cells: dict[str, str]
    files: list[Any]  # all `Delimited`, or all `Parquet`


@dataclass
class Loader:
    """Gathers the parts of one table. A zip file or a workbook may hold several. See `Workspace.load`."""

    database: "DuckDBPyConnection"
    scratch: Path
    encoding: str | None
    keys: Sequence[str]
    ends: Sequence[str]
    parts: list[Table | _Run] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    empty: dict[str, EmptyFile] = field(default_factory=dict)

    def add(self, source: Any, origin: str, folders: Sequence[str] = ()) -> None:
        """Take a file or a frame as the next part. Its `folders` may give it more columns."""
        try:
            with _explained(origin):
                self._add(source, origin, folders)
        except EmptyFile as error:
            self.empty[origin] = error

    def whole(self, origin: str) -> Table:
        """The table of all parts."""
        if not self.parts:
            raise next(iter(self.empty.values()))
        if self.empty:
            self.notes.append(f"Skipped empty files: {listing(list(self.empty))}.")
        count = sum(len(part.files) if isinstance(part, _Run) else 1 for part in self.parts)
        if count > 1:
            self.notes.append(f"{origin}: read {count:,} parts as one table.")
        tables = [self._load_run(part) if isinstance(part, _Run) else part for part in self.parts]
        table = tables[0]
        if count > 1 or table.origin != origin:
            table = self._new_table(origin)
            stack(table, tables)
        table.notes += self.notes
        return table

    def _add(self, source: Any, origin: str, folders: Sequence[str]) -> None:
        name = source.name.lower() if isinstance(source, Path) else ""
        folder_cells = _folder_cells(folders, self.keys)
        if name.endswith(ZIP_SUFFIX):
            copies, notes = unpack(source, origin, self.scratch)
            self.notes += notes
            for copy, member in copies:
                self.add(copy, f"{origin}/{member}", [*folders, *member.split("/")[:-1]])
        elif name.endswith(TEXT_SUFFIXES):
            file = TextFile(source, origin, self.encoding)
            self._add_to_run(Delimited(*_layout(file, self.keys, self.ends)), origin, folder_cells)
        elif name.endswith(JSON_SUFFIXES):
            table = self._new_table(origin)
            load_json_lines(table, TextFile(source, origin))
            self.parts.append(_with_cells(table.without_empty_rows(), folder_cells))
        elif name.endswith(WORKBOOK_SUFFIXES):
            tables, notes = load_workbook(source, origin, [*self.keys, *self.ends], self._new_table)
            self.notes += notes
            self.parts += [_with_cells(table, folder_cells) for table in tables]
        elif name:
            self._add_to_run(open_parquet(self.database, source, origin), origin, folder_cells)
        else:
            self.parts.append(self._load_frame(source, origin))

    def _add_to_run(self, file: Delimited | Parquet, origin: str, folder_cells: dict[str, str]) -> None:
        last = self.parts[-1] if self.parts else None
        if isinstance(last, _Run) and (last.files[0].layout, last.folder_cells) == (file.layout, folder_cells):
            last.files.append(file)
        else:
            self.parts.append(_Run(origin, folder_cells, [file]))

    def _load_run(self, run: _Run) -> Table:
        table = self._new_table(run.origin)
        with _explained(run.origin if len(run.files) == 1 else f"{run.origin}, or one of the parts after it"):
            if isinstance(run.files[0], Delimited):
                load_delimited(table, run.files, self.scratch)
            else:
                load_parquet(table, run.files, self.keys)
                table = table.without_empty_rows()
        return _with_cells(table, run.folder_cells)

    def _load_frame(self, frame: Any, origin: str) -> Table:
        rows, own_names, zones = open_frame(self.database, frame)
        check_width(origin, len(own_names))
        names = column_names(own_names, rows.columns, self.keys)
        table = self._new_table(origin)
        # In a frame without ids, a row is known by its place alone, so none may vanish.
        keep_empty = bool(self.keys) and fold_name(self.keys[0]) not in map(fold_name, names)
        table.load(rows, names, keep_empty, zones)
        return table

    def _new_table(self, origin: str) -> Table:
        return Table(self.database, new_name("table"), origin)


@contextmanager
def _explained(origin: str) -> Iterator[None]:
    """Turn a failure of the system or of DuckDB into a message about `origin`."""
    import duckdb

    try:
        yield
    except (OSError, duckdb.Error) as error:
        if shortage(error):
            raise
        if isinstance(error, OSError):
            raise InputError(f"{origin}: cannot be read ({error.strerror or error}). Check the path.") from error
        cause = str(error).splitlines()[0]
        raise InputError(f"{origin}: cannot be read as a table ({cause}). Export it again.") from error


def _folder_cells(folders: Sequence[str], keys: Collection[str]) -> dict[str, str]:
    """The values that folders such as `day=2024-01-31` give to any of `keys`, as Hive and Spark write them."""
    wanted = set(map(fold_name, keys))
    pairs = [name.split("=", 1) for name in folders if "=" in name]
    return {unquote(key): unquote(value) for key, value in pairs if fold_name(unquote(key)) in wanted}


def _with_cells(table: Table, cells: dict[str, str]) -> Table:
    """The table, with a column of one value for each of `cells` that it lacks."""
    names = {fold_name(column.name) for column in table.columns}
    for name, value in cells.items():
        if fold_name(name) not in names:
            table.database.execute("SET VARIABLE cell = ?", [None if value in ("", HIVE_EMPTY) else value])
            table.columns.append(table.stored("getvariable('cell')::VARCHAR", name))
    return table


def _layout(file: TextFile, keys: Collection[str], ends: Sequence[str]) -> tuple[TextFile, Header]:
    """How to read a text file. A .txt file that is not a node table is an edge list."""
    may_be_list = ends and file.path.name.lower().endswith(LIST_SUFFIXES)
    if may_be_list and not keys:
        return find_edge_list(file, ends)
    header = find_header(file, [*keys, *ends])
    if may_be_list and set(map(fold_name, keys)).isdisjoint(header.folded):
        return find_edge_list(file, ends)
    return file, header
