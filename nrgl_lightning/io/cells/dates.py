"""Dates as people write them, read as days since 1970 in UTC."""

import re
from dataclasses import replace
from datetime import datetime

import numpy as np

from nrgl_lightning.data.columns import Column
from nrgl_lightning.data.events import SECONDS_A_DAY
from nrgl_lightning.errors import InputError, option
from nrgl_lightning.io.cells.readings import Fix, complete, disagreement, mostly
from nrgl_lightning.io.cells.zones import split_zones
from nrgl_lightning.io.scratch import shortage
from nrgl_lightning.io.tables.spelling import quote
from nrgl_lightning.io.tables.table import TableColumn

DAY_FIRST = "%d/%m"
MONTH_FIRST = "%m/%d"
_MONTHS_A_YEAR = 12
_YEAR_100 = -683_003 * SECONDS_A_DAY  # in seconds since 1970

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_YEAR = r"(?:\d{4}|\d{2})"
_DAY = "|".join(
    [
        r"\d{4}[-/.]\d\d?[-/.]\d\d?",
        rf"\d\d?[-/]\d\d?[-/]{_YEAR}",
        r"\d\d?\.\d\d?\.\d{4}|[0-3]\d\.[01]\d\.\d\d",  # but not a version such as 1.2.10
        rf"\d\d?[-/ ]{_MONTH}[-/ ]{_YEAR}",
        rf"{_MONTH} \d\d?,? \d{{4}}",
    ]
)
_DATE = re.compile(rf"(?i)^({_DAY})(?:(?:T|,? +)(\d\d?:\d\d.*))?$")
_EITHER_ORDER = re.compile(rf"(?P<first>\d\d?)(?P<gap>[-/])(?P<second>\d\d?)[-/](?P<year>{_YEAR})")

# Two-digit years come first, since %Y would take 24 for the year 24.
_YEARS = ("%y", "%Y")
_CLOCKS = ("", " %H:%M:%S", " %H:%M", " %I:%M:%S %p", " %I:%M %p")
_NAMED = [f"%d{gap}{month}{gap}{year}" for year in _YEARS for gap in " -/" for month in ("%b", "%B")]
_CLEAR = ["%d.%m.%y", "%d.%m.%Y", *_NAMED, "%b %d %Y", "%B %d %Y"]


def looks_like_dates(cells: TableColumn, date_format: str | None) -> bool:
    """Whether a column of text is meant as dates, though it may have typos."""
    styles = _with_clocks(date_format) if date_format else []
    return mostly(cells, lambda word: _DATE.match(word) or any(_has_format(word, style) for style in styles))


def parse_dates(
    cells: TableColumn, column: Column, date_format: str | None, remedy: str, fix: Fix
) -> tuple[Column, np.ndarray]:
    """As `parse_seconds`, in days."""
    column, seconds = parse_seconds(cells, column, date_format, remedy, fix)
    return column, seconds / SECONDS_A_DAY


def parse_seconds(
    cells: TableColumn, column: Column, date_format: str | None, remedy: str, fix: Fix
) -> tuple[Column, np.ndarray]:
    """Read text as seconds, and return it after `column` with the order of day and month that it was read by.

    `date_format` settles the order. Without it the values do, and then the rule that `column` brings from training.
    """
    text, ahead = split_zones(cells, date_format, fix)
    if date_format:
        readings = {_order_in(date_format): _read_as_told(cells, text, date_format)}
    else:
        readings = {order: _read(cells, text, _formats(order)) for order in (DAY_FIRST, MONTH_FIRST)}
    problem = f"is not a date like the rest of its column. {remedy} {option('data.date_format')} sets another style."
    readings = complete(cells, readings, problem, fix)
    order = next(iter(readings)) if len(readings) == 1 else column.date_order
    unclear = disagreement(readings)
    if order is None and unclear.any():
        raise _open_order(cells, int(unclear.argmax()))
    seconds = readings[DAY_FIRST if order is None else order]
    return replace(column, date_order=order or None), seconds - ahead


def local_seconds(cells: TableColumn, text: str, column: Column, date_format: str | None) -> np.ndarray:
    """The SQL `text`, which is the cells without their zones, as seconds on their own clocks. NaN where none fits."""
    if date_format:
        return _read_as_told(cells, text, re.sub(" ?%[zZ]", "", date_format))
    return _read(cells, text, _formats(column.date_order or DAY_FIRST))


def shown_order(cells: TableColumn) -> str | None:
    """The order of day and month that a column's own text proves, if it proves one."""
    orders = set()
    for date in filter(None, map(_EITHER_ORDER.match, cells.sample)):
        if int(date["first"]) > _MONTHS_A_YEAR:
            orders.add(DAY_FIRST)
        if int(date["second"]) > _MONTHS_A_YEAR:
            orders.add(MONTH_FIRST)
    return orders.pop() if len(orders) == 1 else None


def _open_order(cells: TableColumn, row: int) -> InputError:
    """The error for a cell that both orders explain. Its fix is the order of the other columns, or else day first."""
    date = _EITHER_ORDER.match(cells.fetch(cells.text)[row])
    gap = date["gap"] if date else "/"
    year = "%y" if date and len(date["year"]) == 2 else "%Y"
    formats = {order: f"{order}/{year}".replace("/", gap) for order in (DAY_FIRST, MONTH_FIRST)}
    shown = {shown_order(other) for other in cells.table.columns if other.type == "varchar"}
    likelier = MONTH_FIRST if MONTH_FIRST in shown else DAY_FIRST
    return cells.error(
        row,
        f"could have the day or the month first. Use {option('data.date_format', formats[DAY_FIRST])} for the day, "
        f"or {option('data.date_format', formats[MONTH_FIRST])} for the month.",
        {"data.date_format": formats[likelier]},
    )


def _formats(order: str) -> list[str]:
    """The formats of dates that have the day and the month in this order, and then the year."""
    return [f"{order}/{year}".replace("/", gap) for gap in "/-" for year in _YEARS]


def _order_in(date_format: str) -> str:
    """The order of day and month that a format starts with, or ""."""
    order = re.sub("[-. ]", "/", date_format[: len(DAY_FIRST)])
    return order if order in (DAY_FIRST, MONTH_FIRST) else ""


def _with_clocks(date_format: str) -> list[str]:
    """A format and, if it describes only the day, the same with a time of day after it."""
    return [date_format] if re.search("%-?[HIXTc]", date_format) else [date_format + clock for clock in _CLOCKS]


def _has_format(word: str, date_format: str) -> bool:
    # Python's %Z knows only the zones of the machine that it runs on.
    if "%Z" in date_format:
        word = re.sub(r"(?<=\d) (?![AP]M)[A-Z]{3,4}\b|(?<=[AP]M) [A-Z]{3,4}\b", " UTC", word)
    try:
        moment = datetime.strptime(word, date_format)
    except (ValueError, re.error):
        return False
    # With %Y%m%d, strptime takes the amount 123456 for 6 May 1234.
    return not word.isdigit() or word == moment.strftime(date_format)


def _read_as_told(cells: TableColumn, text: str, date_format: str) -> np.ndarray:
    """Seconds by a format, which may describe whole cells or just their days. Other styles are still read."""
    import duckdb

    try:
        seconds = cells.floats(
            f"coalesce(epoch(try_strptime({text}, $format)), epoch(try_strptime({text}, $without_zone)))",
            format=_with_clocks(date_format),
            without_zone=re.sub(" ?%Z", "", date_format),
        )
    except duckdb.Error as error:
        if shortage(error):
            raise
        raise InputError(
            f"{option('data.date_format')} {quote(date_format)} is not a strptime format. Write it like %d/%m/%Y."
        ) from error
    order = _order_in(date_format)
    other_styles = _read(cells, text, [date_format, *(_formats(order) if order else [])])
    seconds = np.where(np.isfinite(seconds), seconds, other_styles)
    short_year = (seconds < _YEAR_100) & ("%Y" in date_format)  # 24 taken for the year 24
    return np.where(short_year, np.nan, seconds)


def _read(cells: TableColumn, text: str, formats: list[str]) -> np.ndarray:
    """The SQL `text` as seconds since 1970, by `formats` and the styles that need none. NaN where none fits."""
    day = f"regexp_extract({text}, $pattern, 1)"
    clock = f"regexp_extract({text}, $pattern, 2)"
    midnight = (
        rf"CASE WHEN regexp_matches({text}, '^\d{{4}}') "
        f"THEN try_cast(translate({day}, './', '--') AS TIMESTAMP) "
        f"ELSE try_strptime(replace({day}, ',', ''), $formats) END"
    )
    hour = (
        f"CASE WHEN {clock} = '' THEN '00:00:00' WHEN regexp_matches({text}, '(?i)[ap]m$') "
        f"THEN try_strptime(replace({clock}, ' ', ''), ['%I:%M:%S%p', '%I:%M%p'])::TIME::VARCHAR "
        rf"ELSE regexp_replace({clock}, ' ([-+])', '\1') END"
    )
    return cells.floats(
        rf"CASE WHEN regexp_full_match({text}, '\d{{4}}-\d\d-\d\d([ T]\d\d:\d\d:\d\d)?') "
        f"THEN epoch(try_cast({text} AS TIMESTAMP)) "
        f"ELSE epoch(try_cast(strftime({midnight}, '%Y-%m-%d ') || {hour} AS TIMESTAMPTZ)) END",
        pattern=_DATE.pattern,
        formats=formats + _CLEAR,
    )
