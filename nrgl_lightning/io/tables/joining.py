"""One column of times from a column of dates and a column of times of day."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nrgl_lightning.io.tables.table import TableColumn

_MIDNIGHT = r"(?i)(T|,? +)(00?:00(:00(\.0+)?)?|12:00(:00)? ?AM)(Z|[-+]\d\d(:?\d\d)?)?$"
_COMPACT_DAY = r"^((?:19|20)\d\d)(0[1-9]|1[0-2])(\d\d)$"
# The days on which spreadsheets, databases and pandas put a bare time of day.
_NO_DAY = r"^((1899-12-3[01]|1900-01-01|1970-01-01)[T ]|0 days )"
_HHMMSS = r"([01]\d|2[0-3])([0-5]\d)([0-5]\d)"
_CLOCK = r"\d\d?:\d\d.*"
HHMM_DIGITS = 4  # so short a number could also be hours and minutes, or a count of either


def joined_text(day: "TableColumn", clock: "TableColumn") -> str:
    """SQL for each date with its time of day, as text. It is empty where the date is."""
    day, clock = day.unquoted, clock.unquoted
    date = rf"regexp_replace(regexp_replace({day.written}, '{_MIDNIGHT}', ''), '{_COMPACT_DAY}', '\1-\2-\3')"
    time = f"regexp_replace({clock.text}, '{_NO_DAY}', '')"
    if any(word.isdigit() and len(word) > HHMM_DIGITS for word in clock.sample):
        digits = f"CASE WHEN regexp_full_match({time}, '[0-9]{{1,6}}') THEN lpad({time}, 6, '0') ELSE {time} END"
        time = rf"regexp_replace({digits}, '^{_HHMMSS}$', '\1:\2:\3')"
    day.refuse(
        day.fetch(f"{day.filled} AND contains({date}, ':')"),
        f"has a time of day already, so {clock.name!r} cannot be added to it. Name one of them as the time.",
    )
    clock.refuse(
        clock.fetch(f"{day.filled} AND NOT coalesce(regexp_full_match({time}, '{_CLOCK}'), false)"),
        f"is not a time of day, which the date in {day.name!r} needs. Write it like 18:30 or 6:30 PM.",
    )
    return f"CASE WHEN {day.filled} THEN {date} || ' ' || {time} END"
