"""Times that have lost or gained a time zone. A time without one is read as UTC, so either change can shift it."""

import re
from collections.abc import Mapping
from datetime import datetime, timezone, tzinfo

from nrgl_lightning.data.columns import Zone
from nrgl_lightning.data.text import quote
from nrgl_lightning.errors import InputError

# The groups are the end of a time of day, and the zone after it or "". Python and DuckDB read the pattern alike.
CLOCK_AND_ZONE = r"(?i)(\d(?::\d\d)+(?:[.,]\d+)?(?: ?[ap]m\b)?) *((?:[a-z/_]|-[a-z])*(?:[-+]\d[\d:]*)?)"
_zone_in = re.compile(CLOCK_AND_ZONE).search
_UTC = re.compile(r"(?i)(?:z|(?:etc/)?(?:utc|gmt)|wet)?(?:[-+][0:]+)?")


def is_utc(zone: str) -> bool:
    """Whether a zone is a spelling of UTC, or is "" and so is read as UTC. `Europe/London` is neither."""
    return bool(_UTC.fullmatch(zone))


def zone_name(zone: tzinfo, time: datetime | None = None) -> str | None:
    """A zone's name, or else its offset, such as `UTC+09:00`. None if that takes a `time`, and there is none."""
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None):  # from zoneinfo, or from pytz
        return name
    ahead = zone.utcoffset(time)
    return None if ahead is None else timezone(ahead).tzname(None)


def written_zone(time: object) -> str | None:
    """The zone of one time, or "" if it has none. A value without a time of day gives None."""
    if isinstance(time, datetime):
        return zone_name(time.tzinfo, time) if time.tzinfo else ""
    found = _zone_in(str(time))
    return found[2] if found else None


def checked_zone(name: str, places: Mapping[str, str], expected: Zone) -> Zone:
    """The `Column.zone` of some times, which must suit those of training or of another column.

    Args:
        name: Their column.
        places: Each zone that they are written with, and where it first stands.
        expected: The `Column.zone` of the other times.

    Raises:
        InputError: Some of these or of the other times have offsets from UTC, and some have no zone.
    """
    offset = next((zone for zone in places if not is_utc(zone)), None)
    if expected == "none" and offset:
        zone, change = offset, f"has the time zone {offset}, but training's times have none"
        remedy = "Write this column without a zone, on that same clock, or train with a zone on all times"
    elif (expected == "offset" or offset) and "" in places:
        other = f"another has {offset}" if offset else "training's times have one"
        zone, change = "", f"lacks a time zone, but {other}"
        remedy = "Write all times with their zone"
    else:
        return "offset" if offset else "none" if "" in places else expected
    raise InputError(
        f"{places[zone]}, column {quote(name)}: a time {change}. A time without a zone is read as UTC, so they may be "
        f"hours apart. {remedy}."
    )
