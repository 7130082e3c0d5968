"""The durations in a Parquet file. They are stored as bare integers, and only Arrow's schema gives their unit."""

import struct
from base64 import b64decode

PREFIX_BYTES = 8  # a marker and a length stand before the schema's message
DURATION = 18  # its number among Arrow's types
MILLISECONDS = 1  # the default among Arrow's units: seconds, milliseconds, microseconds and nanoseconds
# The places of some fields in the FlatBuffers tables of Arrow's Message.fbs and Schema.fbs.
MESSAGE_HEADER, SCHEMA_FIELDS, FIELD_TYPE_NUMBER, FIELD_TYPE, DURATION_UNIT = 2, 1, 2, 3, 0


def duration_units(arrow_schema: bytes) -> dict[int, int]:
    """How many stored units make a second, by the position of each column of durations.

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
    units = {}
    for position in range(number("I", columns)):
        column = follow(columns + 4 + 4 * position)
        if number("B", field(column, FIELD_TYPE_NUMBER)) == DURATION:
            unit = field(follow(field(column, FIELD_TYPE)), DURATION_UNIT)
            units[position] = 1000 ** (number("h", unit) if unit else MILLISECONDS)
    return units
