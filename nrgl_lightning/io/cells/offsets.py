"""Which time zones a column of times is written with."""

from dataclasses import replace

import numpy as np

from nrgl_lightning.changes.zones import CLOCK_AND_ZONE, checked_zone, written_zones
from nrgl_lightning.data.events import SECONDS_A_DAY
from nrgl_lightning.io.cells.dates import local_seconds
from nrgl_lightning.io.cells.times import Times
from nrgl_lightning.io.tables.table import SAMPLE_SIZE, TEXTS

_AFTER_CLOCK = r":\d\d[.,\d]* *[-+a-zA-Z]"  # a quick test that spares most cells without a zone the full pattern


def with_zone(times: Times) -> Times:
    """The rows' times with their `Column.zone`. They are refused if they do not suit the zone that their rules had."""
    cells = times.cells
    if not times.dates:
        return times
    if cells.type in ("varchar", "enum"):
        step = cells.table.num_rows // SAMPLE_SIZE + 1
        query = f"SELECT {cells.text} FROM {cells.table.sql} WHERE rowid % {step} = 0"
        written = [zone for (text,) in cells.table.database.execute(query).fetchall() for zone in written_zones(text)]
    else:
        written = {"date": [], "timestamp with time zone": ["Z"]}.get(cells.type, [""])
    zone = checked_zone(cells.table.origin, cells.name, written, times.column.zone)
    return replace(times, column=replace(times.column, zone=zone))


def utc_offsets(times: Times, date_format: str | None) -> np.ndarray | None:
    """Int32: the seconds by which each time is ahead of UTC, or None unless some are text with a zone.

    A time without a zone is read as UTC, so it has 0.
    """
    if not times.dates or times.cells.type not in TEXTS:
        return None
    cells = times.cells.unquoted
    zone = f"regexp_extract({cells.text}, '{CLOCK_AND_ZONE}', 2)"
    if not cells.any(f"CASE WHEN regexp_matches({cells.text}, '{_AFTER_CLOCK}') THEN {zone} <> '' END"):
        return None
    without_zone = rf"regexp_replace({cells.text}, '{CLOCK_AND_ZONE}', '\1')"
    ahead = local_seconds(cells, without_zone, times.column, date_format) - times.values * SECONDS_A_DAY
    return np.rint(np.nan_to_num(ahead)).astype(np.int32)
