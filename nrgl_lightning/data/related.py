"""Tables that describe the rows of another table: how they are joined, and their rows in memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nrgl_lightning.data.columns import Column

ALWAYS = np.iinfo(np.int64).min  # the time of a row in a table without times
NO_JOIN = b""  # the key of an empty cell, which matches nothing


@dataclass(frozen=True)
class Related:
    """What training inferred about a related table. It holds no value of any row.

    Args:
        name: What its features' names start with. That of a nested table starts with its parent's.
        key: Its column of keys.
        main_key: The column with those keys in the table that it describes.
        is_lookup: Whether an event gets the columns of one row, and not summaries of several.
        is_pooled: Whether each of its keys names one row of a summarised table. Its rows are then summarised together
            for all of an event's rows in that table.
        columns: The columns that give features, with their reading rules.
        time: The column that says from when each row counts.
        shows_count: Whether the number of rows is a feature.
        shows_time: Whether the time since the latest row is a feature.
        matched: The share of the different values of `main_key` that it had rows for in training.
        related: Its own related tables.
    """

    name: str
    key: str
    main_key: str
    is_lookup: bool = False
    is_pooled: bool = False
    columns: tuple[Column, ...] = ()
    time: Column | None = None
    shows_count: bool = True
    shows_time: bool = True
    matched: float = 1.0
    related: tuple["Related", ...] = ()


def with_nested(tables: Sequence[Related]) -> Iterator[Related]:
    """Each table, followed by its own related tables at any depth."""
    for table in tables:
        yield table
        yield from with_nested(table.related)


@dataclass(frozen=True, eq=False)
class Join:
    """What a graph keeps of a related table, for the checks of its features.

    Args:
        is_empty: Whether the table has no rows.
        time: The name of its time column, if it has one.
        last_tick: The time of its latest row.
        holders: Int32 [N], if neither it nor a table above has times: a code for the key by which each node got its
            features, or −1.
    """

    is_empty: bool
    time: str | None = None
    last_tick: int | None = None
    holders: np.ndarray | None = None

    def take(self, nodes: np.ndarray) -> Self:
        """The join of `nodes` alone, in the order given."""
        return self if self.holders is None else replace(self, holders=self.holders[nodes])


@dataclass(frozen=True, eq=False)
class RelatedRows:
    """The rows of a related table, in any order. Each array has one value per row."""

    columns: tuple[Column, ...]  # with the rules that they were read by
    keys: np.ndarray  # bytes, as `entity_key` gives them
    ticks: np.ndarray  # int64, or ALWAYS
    known: np.ndarray  # int64: the row counts for events with a greater tick
    cells: tuple[np.ndarray, ...]  # for each column: float64 with NaN if empty, or a category's text with "" if empty
    links: tuple[np.ndarray, ...]  # for each nested table: the keys that lead there

    @classmethod
    def empty(cls, table: Related) -> Self:
        """No rows."""
        keys, ticks = np.zeros(0, "S1"), np.zeros(0, np.int64)
        cells = tuple(np.zeros(0, object if column.kind == "category" else float) for column in table.columns)
        return cls(table.columns, keys, ticks, ticks, cells, (keys,) * len(table.related))

    @classmethod
    def stacked(cls, parts: Sequence[Self]) -> Self:
        """The rows of one or more parts of a table."""
        arrays = zip(*(part.arrays() for part in parts), strict=True)
        return parts[0].with_arrays(list(map(np.concatenate, arrays)))

    def take(self, rows: np.ndarray | slice) -> Self:
        """Just these rows, in the order given."""
        return self.with_arrays([values[rows] for values in self.arrays()])

    def arrays(self) -> list[np.ndarray]:
        """All arrays, in the order of the fields."""
        return [self.keys, self.ticks, self.known, *self.cells, *self.links]

    def with_arrays(self, arrays: Sequence[np.ndarray]) -> Self:
        """The inverse of `arrays`."""
        keys, ticks, known, *rest = arrays
        count = len(self.cells)
        return replace(self, keys=keys, ticks=ticks, known=known, cells=tuple(rest[:count]), links=tuple(rest[count:]))


def encoded(words: np.ndarray) -> tuple[list[str], np.ndarray]:
    """The different texts in sorted order, always starting with "", and each cell's place among them."""
    cells = words.tolist()
    place = {word: index for index, word in enumerate(sorted({"", *cells}))}
    return list(place), np.fromiter(map(place.__getitem__, cells), np.int64, len(cells))


def places_of(wanted: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Where each `wanted` key is among distinct `keys`, or −1."""
    if not len(keys):
        return np.full(len(wanted), -1)
    order = np.argsort(keys, kind="stable")
    places = order[np.searchsorted(keys[order], wanted).clip(max=len(keys) - 1)]
    return np.where((keys[places] == wanted) & (wanted != NO_JOIN), places, -1)
