"""Which time zones a column of times is written with."""

from dataclasses import replace

from nrgl_lightning.changes.zones import checked_zone, written_zones
from nrgl_lightning.io.cells.times import Times
from nrgl_lightning.io.tables.table import SAMPLE_SIZE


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
