"""The rows of one related table, found by their keys."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

import numpy as np

from nrgl_lightning.changes.keys import MANY_KEYS, ListedKeys, shape
from nrgl_lightning.changes.long_numbers import refuse_rounded
from nrgl_lightning.data.related import NO_JOIN, Related, RelatedRows, places_of
from nrgl_lightning.errors import InputError
from nrgl_lightning.io.tables.spelling import quote


class LiveTable:
    """One table's rows by key: those that it started with in sorted order, and apart from them any changed key's."""

    def __init__(self, table: Related, rows: RelatedRows) -> None:
        self.table = table
        self._first = rows.take(np.argsort(rows.keys, kind="stable"))
        self._changed: dict[bytes, RelatedRows] = {}
        distinct, starts = np.unique(self._first.keys, return_index=True)
        self._bounds = np.append(starts, len(rows.keys))
        self._codes = {key: code for code, key in enumerate(distinct.tolist())}
        self._known = ListedKeys(table.key, self._codes, set(map(shape, self._codes)))
        self._numbers = sum(key.isdigit() for key in self._codes)
        self._links = {
            place: set(rows.links[place].tolist()) for place, one in enumerate(table.related) if one.is_pooled
        }

    def check(self, key: bytes, column: str, origin: str) -> None:
        """Refuse a new key that is a known one in another spelling."""
        if key != NO_JOIN and key not in self._codes:
            refuse_rounded(origin, column, [key] if any(map(str.isdigit, self._known.shapes)) else [])
            self._known.name = column
            self._known.check_key(origin, key)

    def rows_of(self, keys: Iterable[bytes]) -> RelatedRows:
        """The rows that have one of these distinct keys."""
        known = [key for key in keys if key in self._codes]
        codes = [self._codes[key] for key in known if key not in self._changed]
        places = [np.arange(self._bounds[code], self._bounds[code + 1]) for code in codes]
        first = self._first.take(np.concatenate([np.zeros(0, np.int64), *places]))
        changed = [self._changed[key] for key in known if key in self._changed]
        return RelatedRows.stacked([first, *changed]) if changed else first

    def beyond_first(self, rows: RelatedRows) -> RelatedRows:
        """The `rows` that the starting table lacks: each has a new key, or is later than all rows with its key."""
        if not len(self._first.keys):
            return rows
        places = places_of(rows.keys, self._first.keys[self._bounds[:-1]])
        return rows.take((places < 0) | (rows.ticks > self._last_ticks[places]))

    @cached_property
    def _last_ticks(self) -> np.ndarray:
        return np.maximum.reduceat(self._first.ticks, self._bounds[:-1])

    def check_new(self, rows: RelatedRows, origin: Callable[[int], str]) -> None:
        """Refuse rows, which `origin` names by place, if they do not fit the others."""
        for key, own in _by_key(rows).items():
            self.check(key, self.table.key, origin(own[0]))
            self._check_kind(key, origin(own[0]))
        self._check_links(rows.links, origin)

    def add(self, rows: RelatedRows) -> None:
        """In a looked-up table without a time, each row replaces its key's."""
        for place, known in self._links.items():
            known.update(rows.links[place].tolist())
        replaces = self.table.is_lookup and not self.table.time
        for key, own in _by_key(rows).items():
            new = rows.take(np.array(own[-1:] if replaces else own))
            self._changed[key] = new if replaces else RelatedRows.stacked([self.rows_of([key]), new])
            self._numbers += key.isdigit() and key not in self._codes
            self._codes.setdefault(key, len(self._codes))

    def _check_kind(self, key: bytes, origin: str) -> None:
        """Refuse a number among many keys that are all text, and text among many that are all numbers."""
        alike = self._numbers if key.isdigit() else len(self._codes) - self._numbers
        if not alike and len(self._codes) >= MANY_KEYS:
            own, others = ("a number", "text") if key.isdigit() else ("text", "numbers")
            raise InputError(
                f"{origin}, column {quote(self.table.key)}: {quote(key.decode())} is {own}, but the table's keys are "
                f"{others} such as {quote(next(iter(self._codes)).decode())}. Write the keys in one way."
            )

    def _check_links(self, links: Sequence[np.ndarray], origin: Callable[[int], str]) -> None:
        """A key that leads to a pooled table may stand in one row only."""
        new: dict[int, set[bytes]] = {place: set() for place in self._links}
        for place, known in self._links.items():
            for row, key in enumerate(links[place].tolist()):
                if key != NO_JOIN and (key in known or key in new[place]):
                    raise InputError(
                        f"{origin(row)}, column {quote(self.table.related[place].main_key)}: {quote(key.decode())} is "
                        f"in {quote(self.table.name)} already, but in training each had one row. Add each row once."
                    )
                new[place].add(key)


def _by_key(rows: RelatedRows) -> dict[bytes, list[int]]:
    places: dict[bytes, list[int]] = {}
    for place, key in enumerate(rows.keys.tolist()):
        places.setdefault(key, []).append(place)
    return places
