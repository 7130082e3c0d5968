"""When the rows of a related table happened, on the clock of the events."""

from dataclasses import replace

import numpy as np

from nrgl_lightning.data.clock import epoch_unit
from nrgl_lightning.data.columns import Column, Zone
from nrgl_lightning.data.events import NEVER, Clock
from nrgl_lightning.errors import InputError, option
from nrgl_lightning.io.cells.days import with_days
from nrgl_lightning.io.cells.kinds import infer_kind
from nrgl_lightning.io.cells.times import known_from, read_times
from nrgl_lightning.io.read.sheet import Sheet
from nrgl_lightning.io.related.entries import OPTION
from nrgl_lightning.io.tables.spelling import quote
from nrgl_lightning.io.tables.table import TableColumn

MANY_MIDNIGHTS = 20  # if so many times are all at midnight, an export has cut off their time of day


def infer_time(sheet: Sheet, names: list[str], clock: Clock, zone: Zone | None) -> Column:
    """The rules for the time in the columns `names`. It must suit the events' `clock` and `zone`."""
    first = sheet.table.require(names[0], _correct())
    column = Column(first.name, time_of_day=names[1] if len(names) > 1 else None)
    cells = _cells(sheet, column)
    if infer_kind(cells, sheet.spelling) == "date":
        if not clock.day:
            raise _unlike(cells, "dates", "numbers")
        column = replace(column, kind="date")
    elif clock.day:
        unit = _unit(read_times(cells, column, sheet.spelling, _correct()).values)
        if unit is None:
            raise _unlike(cells, "numbers that do not count from 1970", "dates or times since 1970")
        column = column if unit == clock.epoch else replace(column, kind="date", epoch=unit)
    times = sheet.times(cells, column, _correct())
    ticks = times.ticks(clock)
    whole_days = bool(clock.day) and not (ticks[ticks != NEVER] % clock.day).any()
    return sheet.with_days_and_zone(cells, replace(times.column, whole_days=whole_days, zone=zone), times.values)


def read_time(sheet: Sheet, column: Column, clock: Clock) -> tuple[np.ndarray, np.ndarray]:
    """Each row's tick or NEVER, and the tick after which it counts. That is the day's last, if it has only a day."""
    cells = _cells(sheet, column)
    times = sheet.times(cells, column, f"Times are {column.kind}s here. Correct it.")
    if not times.dates and not np.isnan(times.values).all() and clock.epoch not in (None, _unit(times.values)):
        raise _unlike(cells, "numbers in another unit", f"times since 1970 with {clock.epoch:,} to a second")
    ticks = times.ticks(clock)
    may_be_cut = not column.whole_days and len(ticks) >= MANY_MIDNIGHTS
    if may_be_cut and with_days(column, times.values, sheet.offsets(cells, times.column, times.values)).whole_days:
        column = replace(column, whole_days=True)
        ticks = sheet.times(cells, column, _correct()).ticks(clock)
    is_day = np.array(bool(column.whole_days))
    if times.dates and not column.epoch:
        is_day = is_day | cells.fetch(f"coalesce(NOT contains({cells.text}, ':'), false)")
    return ticks, np.where(is_day, known_from(ticks, replace(column, whole_days=True), clock), ticks)


def _cells(sheet: Sheet, column: Column) -> TableColumn:
    found = [sheet.table.require(name, _correct()) for name in (column.name, column.time_of_day) if name]
    return sheet.time_cells(column.name, column.time_of_day) or found[0]


def _unit(numbers: np.ndarray) -> int | None:
    known = numbers[~np.isnan(numbers)]
    middle = float(np.median(known)) if len(known) else 0.0
    return epoch_unit(middle, middle)


def _correct() -> str:
    return f"Correct it, or name another time_column in {option(OPTION)}."


def _unlike(cells: TableColumn, own: str, main: str) -> InputError:
    return InputError(
        f"{cells.table.origin}, column {quote(cells.name)}: holds {own}, but the main table's times are {main}, so "
        f"there is no telling which is earlier. Write both in one way, or name another time_column in {option(OPTION)}."
    )
