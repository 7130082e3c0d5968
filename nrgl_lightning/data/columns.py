"""A feature column's name and kind."""

from dataclasses import dataclass
from typing import Any, Literal

Kind = Literal["number", "boolean", "date", "category"]


@dataclass(frozen=True)
class Column:
    """A feature. Booleans are 0 or 1, dates are days since 1970, and categories index `categories`."""

    name: str
    kind: Kind = "number"
    categories: tuple[str, ...] = ()

    @classmethod
    def from_dict(cls, plain: dict[str, Any]) -> "Column":
        """The inverse of `dataclasses.asdict`, also after a round trip through JSON."""
        return cls(**{**plain, "categories": tuple(plain["categories"])})


def unnamed_columns(count: int) -> tuple[Column, ...]:
    """The columns of a plain feature matrix."""
    return tuple(Column(f"x{index}") for index in range(count))
