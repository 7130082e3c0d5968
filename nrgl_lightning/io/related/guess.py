"""Which tables of an export describe the rows of the main one, going by the names and the values of their columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from nrgl_lightning.io.infer import names
from nrgl_lightning.io.infer.event_times import guess_time
from nrgl_lightning.io.infer.profiles import Profile, profiles
from nrgl_lightning.io.infer.suggestions import named_id
from nrgl_lightning.io.table_options import TableOptions
from nrgl_lightning.io.tables.table import Table
from nrgl_lightning.utils.arrays import sorted_set
from nrgl_lightning.utils.values import as_list

NAMED_SHARE = 0.5  # Columns whose names go together are a key if this share of one's values is in the other.
UNNAMED_SHARE = 0.9  # The share that is needed where the columns' names say nothing.
MIN_UNNAMED_KEYS = 20  # fewer values, such as those of two ratings, are equal by chance
STEM_LETTERS = 4  # by which `cust_id` names the table `customers`


@dataclass(eq=False)
class Candidate:
    """A table of an export, with its `source` as an option would give it and the `name` of its file."""

    source: Any
    name: str
    tables: Sequence[Table]
    options: TableOptions

    @cached_property
    def keys(self) -> dict[Profile, np.ndarray]:
        """The columns that could hold keys, each with the hashes of its values in all parts."""
        found = {}
        for column in profiles(self.tables[0], self.options):
            is_code = column.kind == "category" or (column.kind == "number" and column.whole_range is not None)
            if is_code and not column.is_boolean and not column.named(names.MEASURE, names.TIME):
                parts = [cells for table in self.tables if (cells := table.find(column.name))]
                # Without zeros and case, so that the reader gets to name a key whose spelling differs.
                hashes = [
                    cells.fetch(f"hash(ltrim(lower({cells.text}), '0'))")[cells.fetch(cells.filled)] for cells in parts
                ]
                found[column] = sorted_set(np.concatenate(hashes))
        return found

    def has_ids_like(self, column: Profile) -> bool:
        """Whether another table's column is called as the ids of this table's rows are, or after this table."""
        return self.is_named_by(column) or any(own.words == column.words and own.is_unique for own in self.keys)

    def is_named_by(self, column: Profile) -> bool:
        """Whether another table's column is called after this table, as `order_id` is after `orders`."""
        stems = {word[:STEM_LETTERS] for word in names.words_of(self.name.partition(".")[0]) if len(word) > 2}
        return any(word[:STEM_LETTERS] in stems for word in column.words.split())


@dataclass(frozen=True)
class Link:
    """A column of one table whose values are those of a column of another."""

    main_key: Profile
    key: Profile
    is_named: bool  # whether the names say so too
    overlap: float  # the smaller of the shares of each column's values that the other has


def best_link(main: Candidate, other: Candidate) -> Link | None:
    """The likeliest pair of columns by which `other` describes the rows of `main`."""
    links = []
    for left, left_values in main.keys.items():
        for right, right_values in other.keys.items():
            is_same = left.words == right.words and left.words != "id"
            is_keyed = left.is_unique or right.is_unique
            if not is_keyed and not (is_same and (named_id(left) or left.named(names.ENTITY))):
                continue
            is_named = (
                is_same
                or (left.is_unique and named_id(left) and main.is_named_by(right))
                or (right.is_unique and other.is_named_by(left))
            )
            shared = np.isin(left_values, right_values, assume_unique=True).sum()
            least, most = sorted([shared / len(left_values), shared / len(right_values)])
            # Small numbers are among any serial ids, so they must cover those too.
            is_clear = most >= UNNAMED_SHARE and (left.kind == "category" or least >= NAMED_SHARE)
            if most >= NAMED_SHARE if is_named else is_clear and shared >= MIN_UNNAMED_KEYS:
                links.append(Link(left, right, is_named, float(least)))
    return max(links, key=lambda link: (link.is_named, link.overlap, link.key.distinct), default=None)


def guess_related(main: Candidate, others: Sequence[Candidate]) -> tuple[list[dict[str, Any]], list[Candidate]]:
    """Entries for the option `related`, and the tables among `others` that they name.

    A table goes under the one that it has the likeliest link to. Of equal links, that nearest the main table wins.
    """
    entries: dict[Candidate, dict[str, Any]] = {main: {}}
    joins: dict[Candidate, tuple[Candidate, Link]] = {}
    left = [other for other in others if not _has_rows_like(other.tables[0], main.tables[0])]
    links = {(main, other): best_link(main, other) for other in left}
    while found := [(pair, link) for pair, link in links.items() if link and pair[1] not in entries]:
        (above, other), link = max(found, key=lambda item: item[1].is_named)
        if above in joins and link.main_key is joins[above][1].key:  # both tables have the same keys
            above, link = joins[above][0], replace(link, main_key=joins[above][1].main_key)
        joins[other] = above, link
        entry = entries[other] = {"source": other.source, "key": link.key.name}
        if link.main_key.name != link.key.name:
            entry["main_key"] = link.main_key.name
        # Below rows that are summarised and share a key, a time could only be compared with theirs.
        can_be_timed = (
            above is main or ("time_column" in entries[above]) or (link.main_key.is_unique and joins[above][0] is main)
        )
        if can_be_timed and (time := _time_of(other, link.key)):
            entry["time_column"] = time
        entries[above].setdefault("related", []).append(entry)
        links |= {(other, rest): best_link(other, rest) for rest in left if rest not in entries}
    return entries.pop(main).get("related", []), list(entries)


def without_times(entries: Any) -> list[dict[str, Any]]:
    """Guessed entries, for a main table that has no times."""
    plain = [{name: value for name, value in entry.items() if name != "time_column"} for entry in entries]
    return [entry | {"related": without_times(entry["related"])} if "related" in entry else entry for entry in plain]


def _time_of(table: Candidate, key: Profile) -> object:
    """The time of a table's rows, if one key's rows differ in it. Otherwise it may be a copy of the event's."""
    rows = table.tables[0]
    guess = None if key.is_unique else guess_time(profiles(rows, table.options), of_accounts=False)
    if guess is None:
        return None
    times = ", ".join(rows.require(name, "").sql for name in as_list(guess.value))
    return guess.value if key.aggregate(f"count(DISTINCT ({key.cells.sql}, {times}))")[0] > key.distinct + 1 else None


def _has_rows_like(table: Table, main: Table) -> bool:
    """Whether a table holds more rows of the main table's kind, perhaps without their labels, or scores of them."""
    shared = len(table.by_name.keys() & main.by_name.keys())
    return (shared > 2 and shared >= len(main.by_name) - 1) or {"id", "score", "flagged"} <= table.by_name.keys()
