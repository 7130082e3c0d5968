"""Times and spans of time as whole ticks of a `Clock`."""

import math
import re
from datetime import UTC, date, datetime, timedelta
from fractions import Fraction
from numbers import Integral
from typing import Any

import numpy as np

from nrgl_lightning.data.events import NEVER, TICKS_PER_DAY, Clock
from nrgl_lightning.errors import InputError, option

TICKS_PER_SECOND = 1_000_000
MAX_TICKS = 2**62  # so that the sum or the difference of two times fits an int64
EXACT_WHOLE = 2**53  # float64 holds every whole number up to this one
MAX_DECIMALS = 9  # a finer clock would leave little room for times that are later than training's

EPOCH_SECONDS = (6.3e8, 2.3e9)  # the years 1990 to 2042

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TICK = timedelta(microseconds=1)
_SPANS = {
    "day": TICKS_PER_DAY,
    "hour": 3600 * TICKS_PER_SECOND,
    "minute": 60 * TICKS_PER_SECOND,
    "second": TICKS_PER_SECOND,
}
_UNITS = {
    **dict.fromkeys(("w", "week", "weeks"), 7 * TICKS_PER_DAY),
    **dict.fromkeys(("d", "day", "days"), _SPANS["day"]),
    **dict.fromkeys(("h", "hour", "hours"), _SPANS["hour"]),
    **dict.fromkeys(("m", "min", "minute", "minutes"), _SPANS["minute"]),
    **dict.fromkeys(("s", "sec", "second", "seconds"), _SPANS["second"]),
}
_DELAY = re.compile(r"\s*(?P<count>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d\d?)?)\s*(?P<unit>[a-zA-Z]*)\s*")


def number_clock(times: np.ndarray) -> Clock:
    """The clock for times that are numbers: a tick is 1 if all are whole, else the finest decimal that they hold."""
    known = times[~np.isnan(times)]
    if not (known % 1).any():
        return Clock(1, dates=False)
    decimals = math.floor(math.log10(EXACT_WHOLE / max(np.abs(known).max(), 1)))
    return Clock(10 ** min(max(decimals, 0), MAX_DECIMALS), dates=False)


def epoch_unit(least: float, most: float) -> int | None:
    """How many units make a second, if numbers in this range can be times since 1970."""
    earliest, latest = EPOCH_SECONDS
    units = (1, 10**3, 10**6, 10**9)
    return next((unit for unit in units if earliest * unit <= least and most <= latest * unit), None)


def out_of_range(times: np.ndarray, clock: Clock) -> np.ndarray:
    """Which of some numbers are too large for the clock."""
    return np.abs(times) >= MAX_TICKS / clock.ticks_per_unit


def number_ticks(times: np.ndarray, clock: Clock) -> np.ndarray:
    """Numbers that are in range as int64 ticks, with NEVER for NaN. A clock of whole numbers drops any fraction."""
    if times.dtype.kind in "iub":
        return times.astype(np.int64) * clock.ticks_per_unit
    missing = np.isnan(times)
    times = np.where(missing, 0, times).astype(np.float64)
    whole = np.floor(times)
    ticks = whole.astype(np.int64) * clock.ticks_per_unit
    if clock.ticks_per_unit > 1:
        ticks += np.rint((times - whole) * clock.ticks_per_unit).astype(np.int64)
    return np.where(missing, NEVER, ticks)


def to_ticks(value: Any, clock: Clock) -> int:
    """One time as ticks, as a table that holds it would be read. None, NaN and NaT give NEVER.

    Args:
        value: A datetime, a date, ISO 8601 text or a NumPy or pandas time; or a number, if the clock counts numbers.
            A time without a zone is in UTC.
        clock: How to count.

    Example:
        >>> to_ticks("1970-01-01T01:00:01+01:00", Clock())
        1000000
    """
    if is_missing(value):
        return NEVER
    try:
        return _date_ticks(value) if clock.dates else _number_ticks(value, clock)
    except (TypeError, ValueError, OverflowError):
        wanted = "a datetime, or text such as 2024-01-31T18:30:00" if clock.dates else "a number"
        raise InputError(f"{value!r} is not a time like those of training. Give {wanted}.") from None


def parse_time(text: str, clock: Clock | None) -> float:
    """A time that a user typed, in ticks if there is a clock. Where times count from 1970, it may be a date too.

    Raises:
        ValueError: It is not such a time.
    """
    if clock is None:
        return float(text)
    if clock.dates or (clock.day and "-" in text[1:]):
        return int(clock.from_dates(_date_ticks(text)))
    return _number_ticks(text, clock)


def show_time(time: float, clock: Clock | None) -> str:
    """The inverse of `parse_time`.

    Example:
        >>> show_time(TICKS_PER_DAY, Clock())
        '1970-01-02'
    """
    if clock is None or not clock.day:
        return f"{time / (clock.ticks_per_unit if clock else 1):.15g}"
    moment = _EPOCH + _TICK * (int(time) * TICKS_PER_DAY // clock.day)
    return moment.replace(tzinfo=None).isoformat().removesuffix("T00:00:00")


def is_missing(value: Any) -> bool:
    """Whether a Python value is None, NaN, NaT or pandas' NA."""
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas' NA is neither true nor false
        return True


def parse_delay(delay: object, clock: Clock) -> int:
    """A delay such as `7d`, `36h`, `90m` or `2w` as ticks; or a bare number, if the clock counts numbers.

    A part of a tick is dropped, which changes for no time whether it is later than the end of the delay.

    Example:
        >>> parse_delay("90m", Clock())
        5400000000
    """
    given = f"{option('data.label_delay')} is {delay!r}"
    found = _DELAY.fullmatch(f"{delay.total_seconds()}s" if isinstance(delay, timedelta) else str(delay))
    with_unit = "a number and one of the units s, m, h, d and w, such as 7d or 36h"
    bare = "a bare number, in the units of the time column"
    if found is None:
        raise InputError(f"{given}, which is not a delay of 0 or more. Give {with_unit if clock.day else bare}.")
    count = Fraction(found["count"])
    unit = found["unit"]
    if unit and not clock.day:
        seconds = float(count) * _UNITS.get(unit, 0) / TICKS_PER_SECOND
        example = f": {seconds:.15g} if they are seconds" if seconds else ""
        raise InputError(f"{given}, but the times are numbers, whose unit is unknown. Give {bare}{example}.")
    if clock.dates and not unit and count:
        raise InputError(f"{given}, but the times are dates, so it needs a unit. Give {with_unit}.")
    if unit and (unit == "M" or unit.lower() not in _UNITS):  # M is as often a month as a minute
        raise InputError(f"{given}, whose unit {unit!r} is not known. Give {with_unit}.")
    size = Fraction(_UNITS[unit.lower()] * clock.day, TICKS_PER_DAY) if unit and clock.day else clock.ticks_per_unit
    ticks = math.floor(count * size)
    if ticks >= MAX_TICKS:
        raise InputError(f"{given}, which is longer than times can be counted. Give a shorter delay.")
    return ticks


def show_span(ticks: float, clock: Clock) -> str:
    """A span of ticks in words, in the largest unit that it holds once, or twice unless it is whole in that unit.

    Example:
        >>> show_span(parse_delay("36h", Clock()), Clock())
        '36 hours'
    """
    name = "time unit"
    size = clock.ticks_per_unit
    if clock.day:
        ticks = ticks * (TICKS_PER_DAY / clock.day)
        fitting = (name for name, size in _SPANS.items() if abs(ticks) >= 2 * size or abs(ticks) == size)
        name = next(fitting, "second")
        size = _SPANS[name]
    count = ticks / size
    shown = f"{count:,.0f}" if abs(count) >= 100 else f"{count:.3g}"
    return f"{shown} {name}" if shown == "1" else f"{shown} {name}s"


def _date_ticks(value: Any) -> int:
    if isinstance(value, np.datetime64):
        return int(value.astype("datetime64[us]").astype(np.int64))
    if isinstance(value, str):
        value = datetime.fromisoformat(value.strip())
    if not isinstance(value, date):
        raise TypeError
    if not isinstance(value, datetime):
        value = datetime(value.year, value.month, value.day)
    if value.tzinfo is None:
        value = value.replace(tzinfo=UTC)
    return (value - _EPOCH) // _TICK


def _number_ticks(value: Any, clock: Clock) -> int:
    if isinstance(value, np.datetime64):
        raise TypeError
    if isinstance(value, Integral) or (isinstance(value, str) and value.strip().lstrip("+-").isdigit()):
        ticks = int(value) * clock.ticks_per_unit
    else:
        number = float(value)
        whole = math.floor(number)
        ticks = whole * clock.ticks_per_unit
        if clock.ticks_per_unit > 1:
            ticks += round((number - whole) * clock.ticks_per_unit)
    if abs(ticks) >= MAX_TICKS:
        raise OverflowError
    return ticks
