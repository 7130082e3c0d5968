"""Handing a Parquet file to DuckDB, with its own column names and with its durations."""

import glob
import struct
from pathlib import Path
from typing import TYPE_CHECKING

from nrgl_lightning.io.tables.durations import duration_units

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection, DuckDBPyRelation


def open_parquet(database: "DuckDBPyConnection", path: Path) -> tuple["DuckDBPyRelation", list[str], dict[int, int]]:
    """A Parquet file's rows, its column names, and the `duration_units` of its integers."""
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
    integers = [position for position, kind in enumerate(rows.types) if kind.id == "bigint"]
    return rows, names, {position: units[position] for position in integers if position in units}
