"""Dates as people write them, read as days since 1970 in UTC."""

import re
from datetime import datetime

import numpy as np

from nrgl_lightning.data.tables.readings import complete, disagreement, mostly
from nrgl_lightning.data.tables.spelling import quote
from nrgl_lightning.data.tables.table import TableColumn
from nrgl_lightning.errors import InputError

SECONDS_A_DAY = 86_400
_YEAR_100 = -683_003  # in days since 1970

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

# Two-digit years come first, since %Y would take 24 for the year 24.
_NAMED = [f"%d{gap}{month}{gap}{year}" for year in ("%y", "%Y") for gap in " -/" for month in ("%b", "%B")]
_CLEAR = ["%d.%m.%y", "%d.%m.%Y", *_NAMED, "%b %d %Y", "%B %d %Y"]
_ORDERS = {
    order: [f"{order}/%y", f"{order}/%Y", f"{order}-%y".replace("/", "-"), f"{order}-%Y".replace("/", "-")]
    for order in ("%d/%m", "%m/%d")
}


def looks_like_dates(cells: TableColumn, date_format: str | None) -> bool:
    """Whether a column of text is meant as dates, though it may have typos."""
    return mostly(cells, lambda word: _DATE.match(word) or (date_format and _has_format(word, date_format)))


def parse_dates(cells: TableColumn, date_format: str | None, remedy: str) -> np.ndarray:
    """Read text as days. Unless `date_format` says, the values must show whether day or month comes first."""
    if date_format:
        readings = {date_format: _read_as_told(cells, date_format)}
    else:
        readings = {order: _read(cells, formats) for order, formats in _ORDERS.items()}
    problem = f"is not a date like the rest of its column. {remedy} --data.date_format sets another style."
    readings = complete(cells, readings, problem)
    cells.refuse(
        disagreement(readings),
        "could have the day or the month first. Set --data.date_format, such as %d/%m/%Y or %m/%d/%Y.",
    )
    return next(iter(readings.values()))


def _has_format(word: str, date_format: str) -> bool:
    try:
        moment = datetime.strptime(word, date_format)
    except (ValueError, re.error):
        return False
    # With %Y%m%d, strptime takes the amount 123456 for 6 May 1234.
    return not word.isdigit() or word == moment.strftime(date_format)


def _read_as_told(cells: TableColumn, date_format: str) -> np.ndarray:
    """The format may describe whole cells or just their days. Styles that need no format are still read."""
    import duckdb

    try:
        seconds = cells.floats(f"epoch(try_strptime({cells.text}, $format))", format=date_format)
    except duckdb.Error as error:
        raise InputError(
            f"--data.date_format {quote(date_format)} is not a strptime format. Write it like %d/%m/%Y."
        ) from error
    days = np.where(np.isfinite(seconds), seconds / SECONDS_A_DAY, _read(cells, [date_format]))
    short_year = (days < _YEAR_100) & ("%Y" in date_format)  # 24 taken for the year 24
    return np.where(short_year, np.nan, days)


def _read(cells: TableColumn, formats: list[str]) -> np.ndarray:
    text = cells.text
    day, clock = (f"regexp_extract({text}, $pattern, {group})" for group in (1, 2))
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
    seconds = cells.floats(
        rf"CASE WHEN regexp_full_match({text}, '\d{{4}}-\d\d-\d\d([ T]\d\d:\d\d:\d\d)?') "
        f"THEN epoch(try_cast({text} AS TIMESTAMP)) "
        f"ELSE epoch(try_cast(strftime({midnight}, '%Y-%m-%d ') || {hour} AS TIMESTAMPTZ)) END",
        pattern=_DATE.pattern,
        formats=formats + _CLEAR,
    )
    return seconds / SECONDS_A_DAY
