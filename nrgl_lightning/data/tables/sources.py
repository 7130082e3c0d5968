"""Finding tables, and loading each kind into DuckDB."""

import glob
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from nrgl_lightning.data.tables.delimited import load_delimited
from nrgl_lightning.data.tables.table import Table, check_width
from nrgl_lightning.errors import InputError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection, DuckDBPyRelation

TEXT_SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz")
SUFFIXES = (*TEXT_SUFFIXES, ".parquet")


def is_table(source: object) -> bool:
    """Whether `source` is a data frame (pandas, polars or Arrow), or a path with a table's suffix."""
    if isinstance(source, str | os.PathLike):
        return str(source).lower().endswith(SUFFIXES)
    return any(hasattr(type(source), protocol) for protocol in ("__arrow_c_stream__", "__dataframe__"))


def locate(nodes: Any, edges: Any) -> tuple[Any, Any]:
    """The node and the edge table, as paths or data frames. A folder stands for its own, unless `edges` is given."""
    nodes, edges = (Path(it).expanduser() if isinstance(it, str | os.PathLike) else it for it in (nodes, edges))
    if not (isinstance(nodes, Path) and nodes.is_dir()):
        return nodes, edges
    if found := _table_in(nodes, "nodes"):
        return found, _table_in(nodes, "edges") if edges is None else edges
    raise InputError(f"{nodes}: holds no table called nodes ({', '.join(SUFFIXES)}). Add one, or name a file.")


def _table_in(folder: Path, stem: str) -> Path | None:
    """The table called `stem` in `folder`, in any letter case and format."""
    names = [stem + suffix for suffix in SUFFIXES]
    found = sorted(path for path in folder.iterdir() if path.name.lower() in names)
    if len(found) > 1:
        raise InputError(
            f"{folder}: holds both {found[0].name} and {found[1].name}. "
            "Name the files to use with --data.source and --data.edges."
        )
    return found[0] if found else None


@dataclass(frozen=True)
class Workspace:
    """A database in memory, and a folder for what does not fit there."""

    database: "DuckDBPyConnection"
    scratch: Path

    def load(self, source: Any, name: str, keys: Sequence[str]) -> Table:
        """Load a path or a data frame as the table `name`. `keys` are columns that its header should have."""
        import duckdb

        origin = str(source) if isinstance(source, Path) else f"the {name} data frame"
        table = Table(self.database, name, origin)
        try:
            if isinstance(source, Path) and source.name.lower().endswith(TEXT_SUFFIXES):
                load_delimited(table, source, keys, self.scratch)
            else:
                rows = self._parquet(source) if isinstance(source, Path) else self._frame(source)
                check_width(origin, len(rows.columns))
                table.load(rows, rows.columns)
        except OSError as error:
            raise InputError(f"{origin}: cannot be read ({error.strerror}). Check the path.") from error
        except duckdb.Error as error:
            cause = str(error).splitlines()[0]
            raise InputError(f"{origin}: cannot be read as a table ({cause}). Export it again.") from error
        return table

    def _parquet(self, path: Path) -> "DuckDBPyRelation":
        if not is_table(path):
            raise InputError(f"{path}: is not a table. Save it as one of {', '.join(SUFFIXES)}.")
        path.open("rb").close()  # the system names the cause better than DuckDB does
        return self.database.read_parquet(glob.escape(str(path.absolute())), hive_partitioning=False)

    def _frame(self, frame: Any) -> "DuckDBPyRelation":
        index_names = getattr(getattr(frame, "index", None), "names", ())
        if named := [name for name in index_names if name is not None and name not in frame.columns]:
            frame = frame.reset_index(named)  # DuckDB does not see a pandas index, where ids often are
        self.database.register("frame", frame)
        return self.database.view("frame")


@contextmanager
def workspace() -> Iterator[Workspace]:
    """Open a workspace that leaves nothing behind, downloads nothing, and ignores the local time zone."""
    import duckdb

    with (
        TemporaryDirectory(prefix="nrgl-") as scratch,
        duckdb.connect(config={"temp_directory": scratch, "autoinstall_known_extensions": False}) as database,
    ):
        database.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
        # Typed from a sample, a pandas column of objects that are mostly integers has its fractions rounded.
        database.execute(f"SET pandas_analyze_sample = {sys.maxsize}")
        # This pass takes minutes on a table with thousands of columns.
        database.execute("SET disabled_optimizers = 'common_subexpressions'")
        yield Workspace(database, Path(scratch))
