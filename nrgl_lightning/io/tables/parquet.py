"""Loading Parquet files, with their own column names and with their durations."""

import glob
import struct
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from nrgl_lightning.data.clock import TICKS_PER_SECOND
from nrgl_lightning.io.tables.durations import duration_units
from nrgl_lightning.io.tables.frames import column_names
from nrgl_lightning.io.tables.table import Table, check_width

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


@dataclass(frozen=True)
class Parquet:
    """A Parquet file whose schema has been read."""

    pattern: str  # its path, as DuckDB takes it
    origin: str
    names: list[str]
    types: list[str]
    units: dict[int, int]  # the `duration_units` of its integers

    @property
    def layout(self) -> object:
        """What files must share to be loaded together."""
        return self.names, self.types, self.units

    def trace(self, row: int) -> tuple[str, str]:
        return self.origin, f"row {row + 1}"


def load_parquet(table: Table, parts: Sequence[Parquet], keys: Collection[str]) -> None:
    """Fill `table` with all rows of files of one layout."""
    first = parts[0]
    check_width(table.origin, len(first.names))
    patterns = [part.pattern for part in parts]
    rows = table.database.read_parquet(patterns, hive_partitioning=False)
    names = column_names(first.names, rows.columns, keys)
    cells = [f"#{position + 1}" for position in range(len(names))]
    for position, unit in first.units.items():
        cells[position] = f"to_microseconds(({cells[position]}::HUGEINT * {TICKS_PER_SECOND} // {unit})::BIGINT)"
    table.load(rows.project(", ".join(cells)), names, keep_empty=True)
    for position, unit in first.units.items():
        table.columns[position].units_a_second = unit
    if len(parts) > 1:
        query = "SELECT num_rows FROM parquet_file_metadata(?)"
        sizes = [table.database.execute(query, [pattern]).fetchall()[0][0] for pattern in patterns]
        table.set_parts(sizes, [part.trace for part in parts])


def open_parquet(database: "DuckDBPyConnection", path: Path, origin: str) -> Parquet:
    """Read a file's schema."""
    path.open("rb").close()  # the system names the cause better than DuckDB does
    pattern = glob.escape(str(path.absolute()))
    rows = database.read_parquet(pattern, hive_partitioning=False)
    # The schema is a tree, listed depth first. The columns are the children of its root.
    fields = database.execute("SELECT name, coalesce(num_children, 0) FROM parquet_schema(?)", [pattern]).fetchall()
    names = []
    nested = 0
    for name, children in fields[1:]:
        if nested:
            nested -= 1
        else:
            names.append(name)
        nested += children
    query = "SELECT value FROM parquet_kv_metadata(?) WHERE key = 'ARROW:schema'"
    schemas = database.execute(query, [pattern]).fetchall()
    try:
        units = duration_units(schemas[0][0]) if schemas else {}
    except (ValueError, struct.error):  # the rows do not depend on this schema
        units = {}
    types = list(map(str, rows.types))
    durations = {
        position: units[position] for position, kind in enumerate(types) if position in units and kind == "BIGINT"
    }
    return Parquet(pattern, origin, names, types, durations)
