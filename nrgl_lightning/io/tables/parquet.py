"""Loading Parquet files, with their own column names, their durations and their time zones."""

import glob
import json
import struct
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from nrgl_lightning.data.clock import TICKS_PER_SECOND
from nrgl_lightning.io.tables.arrow_schema import units_and_zones
from nrgl_lightning.io.tables.frames import column_names
from nrgl_lightning.io.tables.stored_zones import zone_sql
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
    units: dict[int, int]  # by position: how many of a duration's integers make a second
    zones: dict[int, str]  # by position: the name of a time's zone

    @property
    def layout(self) -> object:
        """What files must share to be loaded together."""
        return self.names, self.types, self.units, self.zones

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
    zones = {position: zone_sql(table.database, name) for position, name in first.zones.items()}
    table.load(rows.project(", ".join(cells)), names, keep_empty=True, zones=zones)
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
    metadata = dict(database.execute("SELECT key, value FROM parquet_kv_metadata(?)", [pattern]).fetchall())
    try:
        units, zones = _units_and_zones(metadata, names)
    except (ValueError, LookupError, struct.error):  # the rows do not depend on this metadata
        units, zones = {}, {}
    types = list(map(str, rows.types))
    durations = {
        position: units[position] for position, kind in enumerate(types) if position in units and kind == "BIGINT"
    }
    return Parquet(pattern, origin, names, types, durations, zones)


def _units_and_zones(metadata: dict[bytes, bytes], names: Sequence[str]) -> tuple[dict[int, int], dict[int, str]]:
    """As `units_and_zones`. fastparquet stores no Arrow schema, and gives the zones in that of pandas."""
    if b"ARROW:schema" in metadata:
        return units_and_zones(metadata[b"ARROW:schema"])
    columns = json.loads(metadata[b"pandas"])["columns"] if b"pandas" in metadata else []
    zones = {column["field_name"]: (column["metadata"] or {}).get("timezone", "") for column in columns}
    return {}, {position: zones[name] for position, name in enumerate(names) if zones.get(name)}
