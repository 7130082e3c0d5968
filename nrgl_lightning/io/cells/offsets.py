"""Which time zones a column of times is written with."""

from dataclasses import replace

import numpy as np

from nrgl_lightning.changes.zones import CLOCK_AND_ZONE, checked_zone, is_utc
from nrgl_lightning.data.columns import Column
from nrgl_lightning.data.events import SECONDS_A_DAY
from nrgl_lightning.io.cells.dates import local_seconds
from nrgl_lightning.io.tables.stored_zones import minutes_ahead
from nrgl_lightning.io.tables.table import TableColumn


def with_zone(cells: TableColumn, column: Column, days: np.ndarray) -> Column:
    """The `column` with the zone of `cells`, which were read as these `days`. They must suit any zone that it had."""
    if column.kind != "date":
        return column
    first_rows = dict(cells.zones)
    if "" in first_rows and column.whole_days:  # midnight then stands for a whole day, which needs no zone
        del first_rows[""]
        if (has_hours := cells.fetch(f"coalesce({cells.zone_of_cell} = '', false)") & (days % 1 > 0)).any():
            first_rows[""] = int(has_hours.argmax())
    places = {zone: cells.table.where(row) for zone, row in first_rows.items()}
    return replace(column, zone=checked_zone(cells.name, places, column.zone or "any"))


def utc_offsets(cells: TableColumn, column: Column, days: np.ndarray, date_format: str | None) -> np.ndarray | None:
    """Int32: the seconds by which each time is ahead of UTC, or None if all are in UTC or without a zone.

    Such times may have been converted, so they do not tell the local hour.
    """
    if column.kind != "date" or all(map(is_utc, cells.zones)):
        return None
    if cells.zone:
        return cells.fetch(f"coalesce(60 * {minutes_ahead(cells.sql, cells.zone)}, 0)::INTEGER")
    cells = cells.unquoted
    without_zone = rf"regexp_replace({cells.text}, '{CLOCK_AND_ZONE}', '\1')"
    ahead = local_seconds(cells, without_zone, column, date_format) - days * SECONDS_A_DAY
    return np.rint(np.nan_to_num(ahead)).astype(np.int32)
