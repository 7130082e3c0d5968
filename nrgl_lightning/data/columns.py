"""A feature column's name, kind and reading rules."""

from dataclasses import dataclass, field
from typing import Any, Literal

Kind = Literal["number", "boolean", "date", "category"]


@dataclass(frozen=True)
class Column:
    """A feature. Booleans are 0 or 1, dates are days since 1970, and categories index `categories`.

    `decimal`, `unit` and `date_order` are the reading rules: how the table wrote the values. A rule is None where
    the table did not show it. Columns that differ only in their rules are equal, since their values mean the same.
    """

    name: str
    kind: Kind = "number"
    categories: tuple[str, ...] = ()
    decimal: str | None = field(default=None, compare=False)  # "point" or "comma"
    unit: str | None = field(default=None, compare=False)  # such as "€", "%" or "months"; "" for bare numbers in text
    date_order: str | None = field(default=None, compare=False)  # "%d/%m" or "%m/%d"

    @classmethod
    def from_dict(cls, plain: dict[str, Any]) -> "Column":
        """The inverse of `dataclasses.asdict`, also after a round trip through JSON."""
        return cls(**{**plain, "categories": tuple(plain["categories"])})


def unnamed_columns(count: int) -> tuple[Column, ...]:
    """The columns of a plain feature matrix."""
    return tuple(Column(f"x{index}") for index in range(count))
