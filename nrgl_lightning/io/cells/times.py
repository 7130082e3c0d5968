"""A column of times, read exactly."""

from dataclasses import dataclass, replace

import numpy as np

from nrgl_lightning.data.clock import EXACT_WHOLE, TICKS_PER_SECOND, number_ticks, out_of_range
from nrgl_lightning.data.columns import Column
from nrgl_lightning.data.events import NEVER, SECONDS_A_DAY, Clock
from nrgl_lightning.io.cells.dates import parse_seconds
from nrgl_lightning.io.cells.kinds import infer_kind, read_column, stores_dates
from nrgl_lightning.io.cells.readings import Fix
from nrgl_lightning.io.table_options import TableOptions
from nrgl_lightning.io.tables.table import TableColumn


@dataclass(frozen=True, eq=False)
class Times:
    """Times as they were read. Numbers become ticks only once all tables have had their say on the clock."""

    cells: TableColumn
    column: Column  # the rules that they were read by
    values: np.ndarray  # float64: numbers as they are, and dates as days. NaN is an empty cell
    date_ticks: np.ndarray | None = None

    @property
    def dates(self) -> bool:
        return self.date_ticks is not None

    def ticks(self, clock: Clock) -> np.ndarray:
        """The times as int64 ticks, with NEVER for an empty cell."""
        if self.date_ticks is not None:
            return clock.from_dates(self.date_ticks)
        self.cells.refuse(
            out_of_range(self.values, clock), "is too large for a time. Correct it, or use a larger unit."
        )
        ticks = number_ticks(self.values, clock)
        if (np.abs(self.values) >= EXACT_WHOLE).any():  # as in nanoseconds since 1970, which float64 rounds
            digits = rf"regexp_extract({self.cells.text}, '^([-+]?\d+)(?:\.0*)?$', 1)"
            exact = self.cells.fetch(f"coalesce(try_cast({digits} AS BIGINT), {NEVER})")
            ticks = np.where(exact == NEVER, ticks, exact * clock.ticks_per_unit)
        return ticks


def read_times(cells: TableColumn, rules: Column | None, options: TableOptions, remedy: str, fix: Fix = None) -> Times:
    """Read dates or numbers: by the `rules` of another table's column, or else as the one that they seem to be."""
    column = rules or Column(cells.name, "date" if infer_kind(cells, options) == "date" else "number")
    if column.kind != "date":
        return Times(cells, *read_column(cells, column, options, remedy, fix))
    if stores_dates(cells):
        column, days = read_column(cells, column, options, remedy, fix)
        return Times(cells, column, days, cells.fetch(f"coalesce(epoch_us({cells.sql}), {NEVER})"))
    if column.epoch and infer_kind(cells, options) != "date":
        column, days = read_column(cells, column, options, remedy, fix)
        return Times(cells, column, days, number_ticks(days * SECONDS_A_DAY, Clock(TICKS_PER_SECOND, dates=False)))
    column, seconds = parse_seconds(cells.unquoted, replace(column, stored_as="text"), options.date_format, remedy, fix)
    ticks = number_ticks(seconds, Clock(TICKS_PER_SECOND, dates=False))
    return Times(cells, column, seconds / SECONDS_A_DAY, ticks)


def known_from(label_ticks: np.ndarray, column: Column, clock: Clock) -> np.ndarray:
    """When labels count as known. One that is dated by its day alone may have come at that day's very end.

    Beside times with offsets, the day's own zone is unknown. It then ends with the last zone, 12 hours after UTC.
    """
    if not (column.whole_days and clock.day):
        return label_ticks
    length = clock.day * 3 // 2 if column.zone == "offset" else clock.day
    return label_ticks + ((label_ticks != NEVER) & (label_ticks % clock.day == 0)) * (length - 1)
