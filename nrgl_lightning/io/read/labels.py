"""Labels and their times as a table has them: in a node table's columns, or in a file of label events."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nrgl_lightning.data.events import NEVER
from nrgl_lightning.data.graph import NORMAL, UNLABELLED
from nrgl_lightning.data.schema import LabelWords, Schema
from nrgl_lightning.io.cells.labels import BLANK, NO_MEANING, count_words, meanings_of, no_label
from nrgl_lightning.io.cells.times import known_from
from nrgl_lightning.io.read.sheet import Sheet
from nrgl_lightning.io.tables.spelling import quote
from nrgl_lightning.io.tables.table import TableColumn

ABSENT = -4  # in place of a label, in a table that has no label column
HOURS_AHEAD = (-12, 0, 14)  # of the last zone, UTC and the first. Every zone is on the day of one of these


@dataclass(frozen=True, eq=False)
class LabelColumn:
    """What each row of a table says about a label.

    Args:
        labels: Int8: ANOMALY, NORMAL, UNLABELLED, BLANK or ABSENT.
        ticks: Int64: the label's own time, or NEVER.
        has_times: Whether the table has a column for those.
    """

    labels: np.ndarray
    ticks: np.ndarray
    has_times: bool


def read_label_column(sheet: Sheet, schema: Schema, row_ticks: np.ndarray | None) -> LabelColumn:
    """The labels in a node table, whose rows have these times."""
    cells = sheet.find(schema.labels.column)
    count = sheet.table.num_rows
    if cells is None:
        return LabelColumn(np.full(count, ABSENT, np.int8), np.full(count, NEVER), False)
    labels = read_words(sheet, cells, schema.labels.words)
    time_cells = sheet.find(schema.labels.time.name) if schema.labels.time else None
    if time_cells is None or row_ticks is None:
        return LabelColumn(labels, np.full(count, NEVER), False)
    ticks = read_label_times(sheet, time_cells, schema)
    if schema.labels.blank == "unreported":
        labels = np.where((labels == BLANK) & (ticks != NEVER), np.int8(NORMAL), labels)
    ticks = np.where(labels > UNLABELLED, ticks, NEVER)
    return LabelColumn(labels, own_times(time_cells, ticks, row_ticks, schema), True)


def read_words(sheet: Sheet, cells: TableColumn, words: LabelWords) -> np.ndarray:
    """Int8: what each cell says. One that has no meaning is refused."""
    texts, codes = sheet.words(cells)
    labels = meanings_of(texts, words)[codes]
    if (labels == NO_MEANING).any():
        cells.refuse(labels == NO_MEANING, no_label(count_words(texts, codes), words))
    return labels


def read_label_times(sheet: Sheet, cells: TableColumn, schema: Schema) -> np.ndarray:
    """Int64: from when each label counts as known, or NEVER for an empty cell."""
    column = schema.labels.time
    assert column is not None and schema.time is not None and schema.clock is not None
    if not cells.sample:
        return np.full(sheet.table.num_rows, NEVER)
    remedy = f"It must be a {column.kind}, as in {quote(schema.time.name)}. Correct it or leave it empty."
    return known_from(sheet.times(cells, column, remedy).ticks(schema.clock), column, schema.clock)


def is_instant(ticks: Any, row_ticks: Any, schema: Schema) -> Any:
    """Which labels are dated at their own row's time, or by its day alone: with offsets, its day in any zone."""
    column, clock = schema.labels.time, schema.clock
    if not (column and column.whole_days and clock and clock.day):
        return ticks == row_ticks
    clocks = np.add.outer(np.array(HOURS_AHEAD if column.zone == "offset" else [0]) * clock.day // 24, row_ticks)
    return (ticks == row_ticks) | (ticks == known_from(clocks - clocks % clock.day, column, clock)).any(0)


def own_times(cells: TableColumn, ticks: np.ndarray, row_ticks: np.ndarray, schema: Schema) -> np.ndarray:
    """The labels' `ticks`, with NEVER for any that the schema skips. One that is before its row is refused."""
    assert schema.labels.time is not None and schema.time is not None and schema.clock is not None
    early = (ticks < row_ticks) & (row_ticks != NEVER)
    hint = " Check the time zones." if schema.clock.dates else ""
    cells.refuse(
        early,
        f"is before the row's {quote(schema.time.name)}, but a label cannot be known before its event "
        f"({early.sum():,} of {len(ticks):,} rows are so). Correct it.{hint}",
    )
    return np.where(schema.labels.skips_instant & is_instant(ticks, row_ticks, schema), NEVER, ticks)
