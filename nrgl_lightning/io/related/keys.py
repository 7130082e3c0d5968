"""The keys by which tables are joined, and what it means if they do not match."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nrgl_lightning.changes.keys import FEW_TWINS, how_changed
from nrgl_lightning.changes.long_numbers import ROUNDED, refuse_rounded
from nrgl_lightning.data.related import NO_JOIN, places_of
from nrgl_lightning.errors import InputError, option
from nrgl_lightning.io.read.codebook import Codebook
from nrgl_lightning.io.read.sheet import Sheet, emptied
from nrgl_lightning.io.related.entries import OPTION
from nrgl_lightning.io.tables.spelling import quote
from nrgl_lightning.io.tables.table import TableColumn
from nrgl_lightning.utils.arrays import sorted_set

MANY_MATCHES = 20  # If training would have matched this many keys, it is no accident that none matches.


@dataclass(frozen=True, eq=False)
class Keys:
    """A column of keys."""

    cells: TableColumn
    values: np.ndarray  # bytes, as `entity_key` gives them, or NO_JOIN

    @classmethod
    def read(cls, sheet: Sheet, name: str, field: str, missing_values: tuple[str, ...]) -> "Keys":
        """The column `name`, which an entry gives as its `field`. Its values are compared as entities are."""
        cells = sheet.table.require(name, f"Add it, or name another {field} in {option(OPTION)}.")
        filled = emptied(cells, missing_values)
        codebook = Codebook([filled], links=True)
        distinct = codebook.entity_keys()
        if cells.any(f"regexp_full_match({cells.text}, $rounded)", rounded=ROUNDED):
            refuse_rounded(sheet.table.origin, cells.name, distinct.tolist())
        return cls(cells, np.append(distinct, NO_JOIN)[codebook.codes(filled)])

    @cached_property
    def distinct(self) -> np.ndarray:
        """The different keys, sorted."""
        return sorted_set(self.values[self.values != NO_JOIN])

    @property
    def are_unique(self) -> bool:
        """Whether no key stands in two rows."""
        return len(self.distinct) == int(np.count_nonzero(self.values != NO_JOIN))

    def __str__(self) -> str:
        return f"{self.cells.table.origin}, column {quote(self.cells.name)}"

    def require_unique(self) -> None:
        """Refuse a key that stands in two rows."""
        _, first, codes = np.unique(self.values, return_index=True, return_inverse=True)
        earlier = first[codes]
        repeats = np.flatnonzero((earlier != np.arange(len(earlier))) & (self.values != NO_JOIN))
        if len(repeats):
            raise self.cells.error(
                int(repeats[0]),
                f"is also on {self.cells.table.place(int(earlier[repeats[0]]))}, but in training each key had one row "
                f"({len(repeats):,} rows repeat a key). Keep one row a key, or train again on such a table.",
            )


def check_match(main: Keys, own: Keys, usual: float | None, may_be_apart: bool = False) -> tuple[float, list[str]]:
    """The share of the `main` keys that are among a related table's `own`, and any warning.

    `usual` is that share in training, or None if this is training. Tables that `may_be_apart` need share no key.

    Raises:
        InputError: The two spell their keys differently, or none matches where many should.
    """
    wanted, present = main.distinct, own.distinct
    is_matched = places_of(wanted, present) >= 0
    if not is_matched.all():
        _refuse_twins(main, own, wanted, present)
    share = float(is_matched.mean()) if len(wanted) else 0.0
    expected = len(wanted) * (usual or 0)
    if not share and len(wanted) and len(present):
        kinds = ["numbers" if 2 * np.strings.isdigit(keys).sum() > len(keys) else "text" for keys in (present, wanted)]
        is_retyped = kinds[0] != kinds[1]
        if usual is None or is_retyped or (expected >= MANY_MATCHES and not may_be_apart):
            remedy = (
                "Write the keys in one way in both tables"
                if is_retyped
                else "Export the rows that belong to those keys"
            )
            raise InputError(
                f"{own}: none of its keys is in {main}. It has {kinds[0]} such as {_show(present[0])}, and that has "
                f"{kinds[1]} such as {_show(wanted[0])}. {remedy}, or correct key and main_key in {option(OPTION)}."
            )
    if usual is None and not share:
        raise InputError(
            f"{main if len(present) else own}: has no keys, so nothing can be joined. "
            f"Export it again, or correct key and main_key in {option(OPTION)}."
        )
    if usual is None or share >= usual / 2 or expected < 1 / 2:
        return share, []
    return share, [
        f"{own}: has rows for {is_matched.sum():,} of the {len(wanted):,} keys in {main}, against {usual:.0%} in "
        "training. The others count as having no rows. If rows are missing, export them too."
    ]


def _refuse_twins(main: Keys, own: Keys, wanted: np.ndarray, present: np.ndarray) -> None:
    """Refuse keys that would match but for leading zeros or letter case, unless those tell keys apart in one table."""
    lone, spare = wanted[places_of(wanted, present) < 0], present[places_of(present, wanted) < 0]
    bare, first = np.unique(_bare(spare), return_index=True)
    places = places_of(_bare(lone), bare)
    twins = np.flatnonzero(places >= 0)
    of_digits = twins[np.strings.isdigit(lone[twins])]
    if not len(twins) or (not len(of_digits) and 2 * len(twins) < min(len(lone), len(spare))):
        return
    if all(len(sorted_set(_bare(keys))) >= (1 - FEW_TWINS) * len(keys) for keys in (wanted, present)):
        shown = (of_digits if len(of_digits) else twins)[0]
        key, twin = spare[first[places[shown]]], lone[shown]
        raise InputError(
            f"{own}: {_show(key)} is {_show(twin)} in {main}, so they would not be joined ({len(twins):,} keys are "
            f"so). It has {how_changed(key, twin)}. Write the keys in one way in both tables, and keep them as text."
        )


def _bare(keys: np.ndarray) -> np.ndarray:
    """What the spellings of a key have in common."""
    return np.where(
        np.strings.isdigit(keys), np.strings.add(b"0", np.strings.lstrip(keys, b"0")), np.strings.lower(keys)
    )


def _show(key: bytes) -> str:
    return quote(key.decode())
