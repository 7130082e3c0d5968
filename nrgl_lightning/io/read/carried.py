"""The source's own cells, to be written out beside its rows' scores."""

from collections.abc import Sequence

import numpy as np

from nrgl_lightning.data.schema import Schema
from nrgl_lightning.errors import InputError, Problems, option
from nrgl_lightning.io.locations import holds_tables
from nrgl_lightning.io.options import SourceOptions
from nrgl_lightning.io.read.sheets import load_sheets
from nrgl_lightning.io.sources import table_sources
from nrgl_lightning.io.tables.table import FLOATS, INTEGERS, TableColumn
from nrgl_lightning.io.tables.workspace import workspace


def carried_columns(data: SourceOptions, schema: Schema, names: Sequence[str]) -> dict[str, np.ndarray]:
    """The columns with these `names`, for the rows that are scored. Text stays as it was written."""
    if not names:
        return {}
    if not holds_tables(data.source):
        raise InputError(f"The source is not a table, so it has no {option('columns')} to carry. Leave that out.")
    sources = table_sources(data.source, data.edges, None, data.labels, data.related)
    problems = Problems()
    with workspace(data.encoding) as space:
        sheets = load_sheets(space, sources, data, [*data.node_keys(schema.id), *schema.names()], (), problems)
        sheets.keep(data.id_column or schema.id or "id", None)
        found = [sheets.main.table.require(name, f"Correct {option('columns')}.") for name in names]
        return {cells.name: _values(cells) for cells in found}


def _values(cells: TableColumn) -> np.ndarray:
    if cells.type in FLOATS:
        return cells.floats(cells.text)
    if cells.type in INTEGERS and "huge" not in cells.type and not cells.any(f"{cells.sql} IS NULL"):
        return cells.fetch(cells.sql)
    return cells.fetch(f"coalesce({cells.written}, '')")
