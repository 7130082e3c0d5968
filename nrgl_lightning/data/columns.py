"""A feature column's name, kind and reading rules."""

from dataclasses import dataclass, field
from typing import Literal

Kind = Literal["number", "boolean", "date", "category"]
Zone = Literal["none", "offset", "any"]


@dataclass(frozen=True)
class Column:
    """A feature. Booleans are 0 or 1, dates are days since 1970, and categories index `categories`.

    The other fields are the reading rules, which say how a table wrote the values. A rule is None where no table
    showed it. Columns that differ only in their rules are equal, since their values mean the same.

    Args:
        decimal: The decimal mark, `point` or `comma`.
        decimal_option: The `decimal` option that the column was read under. Only another value overrules `decimal`.
        unit: A unit such as `€`, `%` or `months`, or "" for bare numbers.
        date_order: `%d/%m` or `%m/%d`.
        whole_days: Whether a midnight stands for its whole day. A label then counts from that day's end.
        zoned_days: Whether all dates were midnights with offsets from UTC.
        time_of_day: The column that holds the time of day, if this one holds just the date.
        since: The rows' time column, if the cells are dates and the values are their distance from it, in days.
        epoch: How many units make a second, if dates were written as numbers that count from 1970.
        stored_as: Whether the table held text, or values of a type such as integers.
        zone: Whether dates had no zone, or offsets from UTC. Times in UTC suit both, and give `any`.
        table: The related table that it is made from, if it is not one of the main table's own.
    """

    name: str
    kind: Kind = "number"
    categories: tuple[str, ...] = ()
    decimal: str | None = field(default=None, compare=False)
    decimal_option: str | None = field(default=None, compare=False)
    unit: str | None = field(default=None, compare=False)
    date_order: str | None = field(default=None, compare=False)
    whole_days: bool | None = field(default=None, compare=False)
    zoned_days: bool | None = field(default=None, compare=False)
    time_of_day: str | None = field(default=None, compare=False)
    since: str | None = field(default=None, compare=False)
    epoch: int | None = field(default=None, compare=False)
    stored_as: Literal["text", "typed"] | None = field(default=None, compare=False)
    zone: Zone | None = field(default=None, compare=False)
    table: str | None = field(default=None, compare=False)


def unnamed_columns(count: int) -> tuple[Column, ...]:
    """The columns of a plain feature matrix."""
    return tuple(Column(f"x{index}") for index in range(count))
