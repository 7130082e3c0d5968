"""What only Arrow's schema tells of a Parquet file's columns: the units of durations, and the zones of times."""

import struct
from base64 import b64decode

PREFIX_BYTES = 8  # a marker and a length stand before the schema's message
TIMESTAMP, DURATION = 10, 18  # their numbers among Arrow's types
MILLISECONDS = 1  # the default among Arrow's units: seconds, milliseconds, microseconds and nanoseconds
# The places of some fields in the FlatBuffers tables of Arrow's Message.fbs and Schema.fbs.
MESSAGE_HEADER, SCHEMA_FIELDS, FIELD_TYPE_NUMBER, FIELD_TYPE, DURATION_UNIT, TIMESTAMP_ZONE = 2, 1, 2, 3, 0, 1


def units_and_zones(arrow_schema: bytes) -> tuple[dict[int, int], dict[int, str]]:
    """By position: how many stored units make a second in each column of durations, and each zoned column's zone.

    The schema is read here because pyarrow, which would do it, is no dependency of this package.
    """
    buffer = b64decode(arrow_schema)[PREFIX_BYTES:]

    def number(code: str, place: int) -> int:
        return struct.unpack_from(f"<{code}", buffer, place)[0]

    def follow(place: int) -> int:
        return place + number("I", place)

    def field(table: int, index: int) -> int:
        """Where a table's field is, or 0 if it has its default."""
        offsets = table - number("i", table)
        entry = 4 + 2 * index
        offset = number("H", offsets + entry) if entry < number("H", offsets) else 0
        return offset and table + offset

    columns = follow(field(follow(field(follow(0), MESSAGE_HEADER)), SCHEMA_FIELDS))
    units, zones = {}, {}
    for position in range(number("I", columns)):
        column = follow(columns + 4 + 4 * position)
        kind, details = number("B", field(column, FIELD_TYPE_NUMBER)), follow(field(column, FIELD_TYPE))
        if kind == DURATION:
            unit = field(details, DURATION_UNIT)
            units[position] = 1000 ** (number("h", unit) if unit else MILLISECONDS)
        elif kind == TIMESTAMP and (zone := field(details, TIMESTAMP_ZONE)):
            zones[position] = buffer[follow(zone) + 4 :][: number("I", follow(zone))].decode()
    return units, zones
