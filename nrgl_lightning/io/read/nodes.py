"""One node table under a schema: its ids, times, features, entities and other columns."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from nrgl_lightning.data.columns import Column
from nrgl_lightning.data.events import NEVER, days_of
from nrgl_lightning.data.graph import NO_SPLIT, TEST, TRAIN, VAL, row_ids
from nrgl_lightning.data.schema import Schema
from nrgl_lightning.errors import InputError, Problems, option
from nrgl_lightning.io.cells.readings import Fix
from nrgl_lightning.io.cells.times import Times
from nrgl_lightning.io.read.features import read_features
from nrgl_lightning.io.read.labels import LabelColumn, read_label_column
from nrgl_lightning.io.read.sheet import Sheet, emptied
from nrgl_lightning.io.related.keys import Keys
from nrgl_lightning.io.tables.limits import MAX_ID_LENGTH
from nrgl_lightning.io.tables.spelling import BOOLEANS, EMPTY, fold, fold_name
from nrgl_lightning.io.tables.table import TableColumn, without_zero_fraction

_TOTALS = ("total", "totals", "grand total", "sum")
_SPLITS = {"train": TRAIN, "training": TRAIN, "test": TEST, "testing": TEST}
_SPLITS |= dict.fromkeys(("val", "valid", "validation", "dev"), VAL)


@dataclass
class NodeRows:
    """What one node table holds. Each array has a value per row, and is None if the table lacks that column."""

    sheet: Sheet
    id_cells: TableColumn | None = None
    ids: np.ndarray = field(init=False)
    times: Times | None = None
    ticks: np.ndarray | None = None
    columns: tuple[Column, ...] = ()
    x: np.ndarray = field(init=False)
    entities: dict[str, TableColumn] = field(default_factory=dict)
    join_keys: dict[str, Keys] = field(default_factory=dict)  # for each `main_key` of a related table
    amount: np.ndarray | None = None
    weights: np.ndarray | None = None
    split: np.ndarray | None = None
    verified: np.ndarray | None = None
    labels: LabelColumn = field(init=False)

    @property
    def num_rows(self) -> int:
        return self.sheet.table.num_rows

    @property
    def origin(self) -> str:
        return self.sheet.table.origin

    @property
    def time(self) -> np.ndarray | None:
        """Numbers as they are, and dates as days."""
        return self.times.values if self.times else None

    @property
    def offsets(self) -> np.ndarray | None:
        times = self.times
        return self.sheet.offsets(times.cells, times.column, times.values) if times else None


def read_nodes(sheet: Sheet, schema: Schema, problems: Problems, is_history: bool) -> NodeRows:
    """Read as much as can be read, and add what is wrong to `problems`. A history has no split and no weights."""
    rows = NodeRows(sheet)
    with problems.collect():
        rows.times, rows.ticks = read_row_times(sheet, schema)
    with problems.collect():
        rows.id_cells = sheet.find(schema.id)
        tells_apart = rows.times.cells if rows.times and is_history and schema.reuses_ids else None
        rows.ids = read_ids(sheet, rows.id_cells, tells_apart)
    with problems.collect():
        rows.labels = read_label_column(sheet, schema, rows.ticks)
    for name in schema.entities:
        with problems.collect():
            cells = sheet.table.require(name, f"Add it, or correct {option('data.link_by')}.")
            rows.entities[name] = emptied(cells, schema.missing_values)
    for name in dict.fromkeys(table.main_key for table in schema.related):
        with problems.collect():
            rows.join_keys[name] = Keys.read(sheet, name, "main_key", schema.missing_values)
    with problems.collect():
        if not is_history and (found := sheet.find(schema.split)):
            rows.split = _read_words(sheet, found, "split", _SPLITS, NO_SPLIT, "train, val or test")
    with problems.collect():
        if found := sheet.find(schema.verified):
            rows.verified = _read_words(sheet, found, "verified", BOOLEANS, 0, "true or false, yes or no, 1 or 0") == 1
    with problems.collect():
        if not is_history and (found := sheet.find(schema.weight)):
            rows.weights = _read_weights(sheet, found)
    with problems.collect():
        rows.columns, rows.x = read_features(sheet, schema.features, schema, days_of(rows.ticks, schema.clock))
        if schema.amount is not None:
            rows.amount = read_features(sheet, [schema.amount], schema, np.nan)[1][:, 0]
    return rows


def read_row_times(sheet: Sheet, schema: Schema) -> tuple[Times | None, np.ndarray | None]:
    """The rows' times, also as ticks. In a log, each row needs one."""
    column = schema.time
    cells = sheet.time_cells(column.name, column.time_of_day) if column else None
    if cells is None or column is None or schema.clock is None:
        if schema.needs_time:
            raise no_time(sheet, "the model's links or features depend on the order of time")
        return None, None
    times = sheet.times(cells, column, f"Times are {column.kind}s here. Correct it.")
    ticks = times.ticks(schema.clock)
    missing = ticks == NEVER
    if schema.is_log:
        cells.refuse(
            missing,
            f"is no time, and each row of a log needs one ({missing.sum():,} of {len(ticks):,} have none). "
            "Fill it in, or remove the row.",
        )
    return times, ticks


def no_time(sheet: Sheet, reason: str) -> InputError:
    """The error for a table without times. `reason` says why it needs them."""
    return InputError(
        f"{sheet.table.origin}: has no time column, and {reason}. "
        f"Add that column, or name it with {option('data.time_column')}."
    )


def read_ids(sheet: Sheet, cells: TableColumn | None, tells_apart: TableColumn | None = None) -> np.ndarray:
    """The ids as UTF-8 bytes, or else row numbers. An id may repeat only where the column `tells_apart` differs."""
    table = sheet.table
    _check_totals(cells or table.columns[0])
    if cells is None:
        return row_ids(table.num_rows)
    cells.refuse_where(f"{cells.sql} IS NULL", "cannot be an id. Give the row an id, or remove it.")
    too_long = f"length({cells.text}) > {MAX_ID_LENGTH}"
    cells.refuse_where(too_long, f"is over {MAX_ID_LENGTH} characters long. Use shorter ids.")
    key = f"{cells.text}, {tells_apart.sql}" if tells_apart else cells.text
    query = f"SELECT min(rowid), max(rowid) FROM {table.sql} GROUP BY {key} HAVING count(*) > 1 ORDER BY 1 LIMIT 1"
    for first, last in table.database.execute(query).fetchall():
        raise cells.error(
            last,
            f"is also the id on {table.place(first)}. Keep one row per id, or name another {option('data.id_column')}, "
            f"or number the rows with {option('data.id_column', 'none')}.",
        )
    return sheet.ids(cells)


def way_out(cells: TableColumn, role: str, may_be_empty: bool = True) -> tuple[str, Fix]:
    """The remedy for a bad cell, and its options. A column that only happens to have a role's name can be dropped."""
    start = "Correct it or leave it empty" if may_be_empty else "Correct it"
    if fold_name(cells.name) != role:
        return f"{start}, or change {option(f'data.{role}_column')}.", None
    return f"{start}, or list the column in {option('data.drop_columns')}.", {"data.drop_columns": [cells.name]}


def _read_words(
    sheet: Sheet, cells: TableColumn, role: str, meanings: Mapping[str, int], empty: int, wanted: str
) -> np.ndarray:
    words, codes = sheet.words(cells)
    vocabulary = {**dict.fromkeys(EMPTY, empty), **meanings}
    folded = [fold(without_zero_fraction(word)) for word in words]
    remedy, fix = way_out(cells, role)
    cells.refuse(np.array([word not in vocabulary for word in folded])[codes], f"is not {wanted}. {remedy}", fix)
    return np.array([vocabulary[word] for word in folded], np.int8)[codes]


def _read_weights(sheet: Sheet, cells: TableColumn) -> np.ndarray:
    remedy = f"Give the number of rows that this row stands for, or change {option('data.weight_column')}."
    weights = sheet.values(cells, Column(cells.name), remedy)[1]
    cells.refuse(~(weights >= 0), f"is not a weight of 0 or more. {remedy}")
    return weights


def _check_totals(cells: TableColumn) -> None:
    """Refuse a last row that is called Total or the like, unless other rows have that word too."""
    table = cells.table
    last = table.num_rows - 1
    word = table.database.execute(f"SELECT {cells.text} FROM {table.sql} WHERE rowid = {last}").fetchall()[0][0]
    if word and fold(word).rstrip(":") in _TOTALS and cells.sample.get(word, 1) == 1:
        raise cells.error(last, "looks like a row of totals. Remove it, or move it up if it is a node.")
