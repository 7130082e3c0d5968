"""Loading each kind of table into DuckDB."""

import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nrgl_lightning.errors import InputError
from nrgl_lightning.io.scratch import scratch_folder, shortage
from nrgl_lightning.io.tables.delimited import load_delimited
from nrgl_lightning.io.tables.folders import LIST_SUFFIXES, SUFFIXES, TEXT_SUFFIXES, is_table
from nrgl_lightning.io.tables.frames import NamedColumns, open_frame, open_parquet
from nrgl_lightning.io.tables.spelling import fold_name
from nrgl_lightning.io.tables.table import Table, check_width
from nrgl_lightning.io.tables.text import Header, TextFile, find_edge_list, find_header

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


@dataclass
class Workspace:
    """A database in memory, and a folder for what does not fit there."""

    database: "DuckDBPyConnection"
    scratch: Path
    encoding: str | None = None
    num_tables: int = 0

    def load(self, source: Any, name: str, keys: Sequence[str] = (), ends: Sequence[str] = ()) -> Table:
        """Load a path or a data frame.

        Args:
            source: The path or the frame.
            name: What to call a frame in messages, such as `nodes`.
            keys: The columns that it may have, if it can be a node table. The first is that of the ids.
            ends: The source and the target column, if it can be an edge table.
        """
        import duckdb

        origin = str(source) if isinstance(source, Path) else f"the {name} data frame"
        if isinstance(source, NamedColumns):
            origin = source.origin
        if not is_table(source):
            shown = origin if isinstance(source, Path) else f"the {type(source).__name__} given as {name}"
            raise InputError(f"{shown}: is not a table. Save it as one of {', '.join(SUFFIXES)}.")
        self.num_tables += 1
        table = Table(self.database, f"table{self.num_tables}", origin)
        try:
            if isinstance(source, Path) and source.name.lower().endswith(TEXT_SUFFIXES):
                load_delimited(table, *_layout(TextFile(source, self.encoding), keys, ends), self.scratch)
            else:
                self._load_typed(table, source, keys)
        except (OSError, duckdb.Error) as error:
            if shortage(error):
                raise
            if isinstance(error, OSError):
                raise InputError(f"{origin}: cannot be read ({error.strerror}). Check the path.") from error
            cause = str(error).splitlines()[0]
            raise InputError(f"{origin}: cannot be read as a table ({cause}). Export it again.") from error
        return table

    def _load_typed(self, table: Table, source: Any, keys: Sequence[str]) -> None:
        opener = open_parquet if isinstance(source, Path) else open_frame
        rows, own_names = opener(self.database, source)
        check_width(table.origin, len(own_names))
        # DuckDB calls a second `label` `label_1`. That name holds only where a model or an option asks for it.
        wanted = set(map(fold_name, keys))
        names = []
        for own, numbered in zip(own_names, rows.columns, strict=True):
            repeated = own and numbered.startswith(f"{own}_") and fold_name(numbered) not in wanted
            names.append(own if repeated else numbered)
        # In a frame without ids, a row is known by its place alone, so none may vanish.
        lacks_ids = bool(keys) and fold_name(keys[0]) not in map(fold_name, names)
        table.load(rows, names, keep_empty=lacks_ids and not isinstance(source, Path))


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
