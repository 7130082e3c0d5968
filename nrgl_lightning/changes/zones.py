"""Times that have lost or gained a time zone. A time without one is read as UTC, so either change can shift it."""

import re
from collections.abc import Collection
from datetime import datetime

from nrgl_lightning.data.columns import Zone
from nrgl_lightning.data.text import quote
from nrgl_lightning.errors import InputError

# The groups are the end of a time of day, and the zone after it or "". Python and DuckDB read the pattern alike.
CLOCK_AND_ZONE = r"(?i)(\d(?::\d\d)+(?:[.,]\d+)?(?: ?[ap]m\b)?) *((?:[a-z/_]|-[a-z])*(?:[-+]\d[\d:]*)?)"
_zone_in = re.compile(CLOCK_AND_ZONE).search
_is_utc = re.compile(r"(?i)(?:z|(?:etc/)?(?:utc|gmt)|wet)?(?:[-+][0:]+)?").fullmatch


def written_zones(time: object) -> list[str]:
    """The zone that one time is written with, or "" if it has none. A value without a time of day gives no item."""
    found = _zone_in(time.isoformat() if isinstance(time, datetime) else str(time))
    return [found[2]] if found else []


def checked_zone(origin: str, name: str, written: Collection[str], expected: Zone | None) -> Zone | None:
    """The `Column.zone` of times with the `written` zones, which must suit those of training or of another table.

    Raises:
        InputError: One side has times without a zone, and the other has offsets from UTC.
    """
    offsets = sorted(zone for zone in written if not _is_utc(zone))
    if expected == "offset" and "" in written:
        change = "has lost its time zone, which training or another table has. Such a time is read as UTC"
        remedy = "Write the times with their zone, or convert them to UTC and end them in Z"
    elif expected == "none" and offsets:
        change = f"has gained the time zone {offsets[0]}. Training or another table has none, and was read as UTC"
        remedy = "Write the times without a zone, on the clock of training"
    elif bool(offsets) == ("" in written):
        return expected or "any"
    else:
        return "offset" if offsets else "none"
    raise InputError(f"{origin}, column {quote(name)}: a time {change}, so they may be hours apart. {remedy}.")
