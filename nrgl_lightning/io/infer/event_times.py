"""Guessing which column says when a row happened, and which says when its label became known."""

from collections.abc import Sequence

import numpy as np

from nrgl_lightning.data.clock import EPOCH_SECONDS, epoch_unit
from nrgl_lightning.data.columns import Column
from nrgl_lightning.data.events import SECONDS_A_DAY
from nrgl_lightning.io.infer import names
from nrgl_lightning.io.infer.identifiers import is_counter
from nrgl_lightning.io.infer.profiles import Guess, Profile
from nrgl_lightning.io.infer.suggestions import named_id

NEARLY_ALL = 0.95
MAX_LOG_DAYS = 20 * 365  # Dates that spread further than this are no events, but births or the like.
MIN_ROWS = 20  # the values of fewer rows do not show a log
MIN_STEPS = 20  # fewer values may be in order because the table was sorted by a category
RARELY = 0.1  # times as often as among the rows of another label


def guess_time(columns: Sequence[Profile], of_accounts: bool) -> Guess | None:
    """The time of the events, or None if the table seems to be no log.

    Args:
        columns: The columns without a role.
        of_accounts: Whether the rows seem to be accounts. A date must then be called as the time of an event is.
    """
    candidates = [column for column in columns if _may_be_event_time(column)]
    if of_accounts:
        candidates = [column for column in candidates if column.named(names.TIME) and not column.named(names.CREATED)]
    if not candidates:
        return None
    best = max(candidates, key=_merit)
    alone = [_merit(column) for column in candidates].count(_merit(best)) == 1
    if not best.is_date:
        signs = best.named(names.TIME) + is_epoch(best) + best.is_sorted
        what = "Its numbers never fall" if best.is_sorted else "Its name or its numbers are those of a time"
        return Guess(best.name, f"{what}, and no column has the events' dates.", alone and signs > 1)
    clocks = [] if best.has_hours else [column for column in columns if column.is_time_of_day]
    is_only_moment = len(candidates) == 1 and (best.has_hours or bool(clocks)) and not best.named(names.CHANGED)
    sure = alone and (best.named(names.TIME) or is_only_moment)
    if clocks:
        clock = max(clocks, key=lambda column: column.named(names.TIME))
        return Guess([best.name, clock.name], "A date and a time of day.", sure)
    return Guess(best.name, "It has a date for each row, which seems to be that of the event.", sure)


def guess_label_time(columns: Sequence[Profile], time: Profile, label: Profile) -> Guess | None:
    """A time that is not before the event, and is filled in for one label or is called as such times are."""
    merits = {}
    for column in columns:
        if is_like(column, time) and not column.named(names.NO_EVENT):
            merit = ("label" in column.words, _follows_label(column, label), column.named(names.REPORT))
            if any(merit) and _comes_after(column, time):
                merits[column] = merit
    if not merits:
        return None
    best = max(merits, key=merits.__getitem__)
    says_label, follows_label, _ = merits[best]
    if not (says_label or follows_label):
        return Guess(best.name, "It is called as the time of a report is, and is not before the event.")
    reason = "It goes with the label, and is not before the event. As a feature it would give the label away."
    return Guess(best.name, reason, sure=list(merits.values()).count(merits[best]) == 1)


def spare_times(columns: Sequence[Profile], time: Profile, label: Profile | None) -> list[Profile]:
    """Further times that must not be features: numbers that follow absolute time, and the dates of reports."""
    spare = []
    for column in columns:
        is_other_event = column.named(names.TIME_WORD) and not column.named(names.TIME)
        if column.is_date or (is_other_event and is_epoch(column) and as_dates(time)):
            if "label" in column.words or (label and _follows_label(column, label)):
                spare.append(column)
        elif column.named(names.TIME_WORD) and _may_be_event_time(column) and (column.is_sorted or is_epoch(column)):
            spare.append(column)
    return spare


def is_like(column: Profile, time: Profile) -> bool:
    """Whether a column holds times of the same kind as `time`."""
    if time.is_date or (column.is_date and is_epoch(time)):
        return column.is_date
    return column.named(names.TIME_WORD) and not column.named(names.MEASURE) and column.kind == "number"


def is_epoch(column: Profile) -> bool:
    """Whether the numbers can be the times of a log, counted from 1970."""
    return _epoch(column) is not None


def as_dates(column: Profile) -> Column | None:
    """The rules for reading a column as dates, if it holds dates or times since 1970."""
    if column.is_date:
        return Column(column.name, "date")
    unit = _epoch(column)
    return None if unit is None else Column(column.name, "date", epoch=unit)


def _epoch(column: Profile) -> int | None:
    if (column.first_numbers < EPOCH_SECONDS[0]).any() or not (column.named(names.TIME_WORD) or column.whole_range):
        return None
    least, most = column.aggregate(f"min({column.number}), max({column.number})")
    unit = None if least is None else epoch_unit(least, most)
    return unit if unit and (most - least) / unit / SECONDS_A_DAY < MAX_LOG_DAYS else None


def lags(later: Profile, event: Profile) -> np.ndarray | None:
    """How long after the event each filled time is. Where either has only days, whole days are compared."""
    if later.times is None or event.times is None:
        return None
    ends, starts = _comparable(later, event)
    in_days = any(column.is_date and not column.has_hours for column in (later, event))
    lag = np.floor(ends) - np.floor(starts) if in_days else ends - starts
    return lag[~np.isnan(lag)]


def _comparable(later: Profile, event: Profile) -> tuple[np.ndarray, np.ndarray]:
    """Both columns' times: in days if the events have dates or times since 1970, and else as they are."""
    assert later.times is not None and event.times is not None
    if not (later.is_date or as_dates(event)):
        return later.times, event.times
    ends, starts = (1 if one.is_date else (_epoch(one) or np.nan) * SECONDS_A_DAY for one in (later, event))
    return later.times / ends, event.times / starts


def _may_be_event_time(column: Profile) -> bool:
    if column.named(names.NO_EVENT, names.REPORT):
        return False
    if column.cells.table.num_rows < MIN_ROWS and not column.named(names.TIME):
        return False
    if column.is_date:
        holds_times = column.named(names.TIME) or column.times is None or _span(column.times) < MAX_LOG_DAYS
    elif column.named(names.TIME):
        holds_times = column.kind == "number" and not column.is_boolean
    elif named_id(column) or column.named(names.MEASURE, names.ENTITY, names.CODE, names.COUNTER):
        return False
    elif is_epoch(column):
        numbers = column.cells.floats(column.number)
        holds_times = 2 * column.distinct > len(numbers) and not is_counter(numbers, len(numbers))
    else:
        least_steps = 3 if column.named(names.TIME_WORD) else MIN_STEPS
        in_order = column.is_sorted and column.whole_range is not None
        holds_times = in_order and least_steps <= column.distinct < column.cells.table.num_rows
    return holds_times and column.filled_share >= NEARLY_ALL and len(column.cells.sample) > 1


def _span(days: np.ndarray) -> float:
    """How far the middle of the dates spreads, so that a placeholder such as 1900-01-01 has no effect."""
    known = days[~np.isnan(days)]
    return float(np.ptp(np.quantile(known, [1 - NEARLY_ALL, NEARLY_ALL]))) if len(known) else np.inf


def _merit(column: Profile) -> tuple[bool, ...]:
    is_fine = column.has_hours if column.is_date else is_epoch(column)
    return column.named(names.TIME), column.is_date, is_fine, column.named(names.EVENT)


def _follows_label(column: Profile, label: Profile) -> bool:
    """Whether the column is seldom filled in for the commonest label, and mostly for another."""
    table = column.cells.table
    query = (
        f"SELECT avg(({column.cells.filled})::INT) FROM {table.sql} "
        f"GROUP BY {label.cells.sql} ORDER BY count(*) DESC, 1"
    )
    usual, *others = (share for (share,) in table.database.execute(query).fetchall())
    most = max(others, default=0)
    return most >= 1 / 2 and usual <= RARELY * most


def _comes_after(column: Profile, time: Profile) -> bool:
    """Whether the times follow their events. Times that all follow the last event only date the export."""
    lag = lags(column, time)
    if lag is None or column.times is None or time.times is None:
        return True  # the reader refuses the cells that cannot be read
    ends, starts = _comparable(column, time)
    return bool(len(lag) and np.mean(lag >= 0) >= NEARLY_ALL and np.nanmin(ends) <= np.nanmax(starts))
