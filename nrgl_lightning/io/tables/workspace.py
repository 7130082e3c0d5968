"""Loading each kind of table into DuckDB."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scipy.sparse import issparse

from nrgl_lightning.errors import InputError
from nrgl_lightning.io.scratch import scratch_folder
from nrgl_lightning.io.tables.folders import Parts
from nrgl_lightning.io.tables.formats import SUFFIXES, is_table
from nrgl_lightning.io.tables.frames import NamedColumns
from nrgl_lightning.io.tables.loader import Loader
from nrgl_lightning.io.tables.matrices import load_matrix
from nrgl_lightning.io.tables.spelling import PADDING, listing
from nrgl_lightning.io.tables.table import Table, new_name

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

FRUGAL_MEGABYTES = 1500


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
            table = Table(self.database, new_name("table"), f"the {name} matrix")
            load_matrix(table, source, ends)
            return table
        loader = Loader(self.database, self.scratch, self.encoding, keys, ends)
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


def _origin(source: Any, name: str, number: int | None = None) -> str:
    """What messages call a file or a frame, which may be the part `number` of a list."""
    if isinstance(source, NamedColumns):
        return source.origin
    origin = str(source) if isinstance(source, Path) else f"the {name} data frame{f' {number}' if number else ''}"
    if not is_table(source):
        shown = origin if isinstance(source, Path) else f"the {type(source).__name__} given as {name}"
        raise InputError(f"{shown}: is not a table. Save it as one of {', '.join(SUFFIXES)}.")
    return origin


@contextmanager
def workspace(encoding: str | None = None, is_frugal: bool = False) -> Iterator[Workspace]:
    """Open a workspace that leaves nothing behind, downloads nothing, and ignores the local time zone.

    A frugal one keeps most of a large table on disk.
    """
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
        if is_frugal:
            database.execute(f"SET VARIABLE least_memory = {FRUGAL_MEGABYTES}")
        yield Workspace(database, scratch, encoding)
