"""Rows as the journal keeps them: with all their cells as they came, so that any later model can read them."""

import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from datetime import date, datetime, timedelta
from decimal import Decimal
from hashlib import md5
from pathlib import Path
from typing import Any

import numpy as np

from nrgl_lightning.data.clock import is_missing
from nrgl_lightning.io.read.row import CONTAINERS, flat_cells
from nrgl_lightning.io.scratch import scratch_folder
from nrgl_lightning.io.tables.table import Table

NO_ID = " "  # starts the key of an event that has no id. No id starts so
_REVIVERS: dict[str, Any] = {
    "datetime": datetime.fromisoformat,
    "date": date.fromisoformat,
    "timedelta": lambda seconds: timedelta(seconds=seconds),
    "decimal": Decimal,
}


def row_text(row: Mapping[str, Any]) -> str:
    """A row as JSON. A value that JSON lacks is a list of its type and its content, since no cell is a list."""
    return json.dumps({name: _plain(value) for name, value in flat_cells(row) if not isinstance(value, CONTAINERS)})


def text_row(text: str) -> dict[str, Any]:
    """The inverse of `row_text`."""
    return {name: _REVIVERS[one[0]](one[1]) if isinstance(one, list) else one for name, one in json.loads(text).items()}


def row_key(text: str) -> str:
    """What a row without an id is known by."""
    return NO_ID + md5(json.dumps(json.loads(text), sort_keys=True).encode(), usedforsecurity=False).hexdigest()


def table_keys(table: Table, left_out: Collection[str]) -> list[str]:
    """What each row of a table without ids is known by: its cells, and how many equal rows stand before it."""
    columns = [group[0] for _, group in sorted(table.by_name.items()) if group[0].name not in left_out]
    content = f"md5([{', '.join(cells.text for cells in columns)}]::VARCHAR)"
    number = f"row_number() OVER (PARTITION BY {content} ORDER BY rowid)"
    return columns[0].fetch(f"'{NO_ID}' || {content} || {number}").tolist()


def table_bytes(table: Table, left_out: Collection[str] = ()) -> bytes:
    """A table as a Parquet file, with the columns that a model could name, but for those with the names `left_out`."""
    import duckdb

    columns = [group[0] for name, group in table.by_name.items() if name and len(group) == 1]
    fields = [
        duckdb.SQLExpression(cells.written if "huge" in cells.type or cells.has_offsets else cells.sql).alias(
            cells.name
        )
        for cells in columns
        if cells.name not in left_out
    ]
    with scratch_folder() as scratch:
        table.database.table(table.sql).project(*fields).write_parquet(str(scratch / "rows"), compression="zstd")
        return (scratch / "rows").read_bytes()


@contextmanager
def table_file(content: bytes) -> Iterator[Path]:
    """The inverse of `table_bytes`, as a file that lasts as long as the block."""
    with scratch_folder() as scratch:
        (path := scratch / "journal.parquet").write_bytes(content)
        yield path


def _plain(value: Any) -> Any:
    if type(value) in (str, int, float, bool):
        return value
    if is_missing(value):
        return None
    if isinstance(value, np.datetime64 | np.timedelta64):
        value = value.astype(f"{value.dtype.kind}8[us]")
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, date):
        return ["datetime" if isinstance(value, datetime) else "date", value.isoformat()]
    if isinstance(value, timedelta):
        return ["timedelta", value.total_seconds()]
    if isinstance(value, Decimal):
        return ["decimal", str(value)]
    return value if isinstance(value, int | float) else str(value)
