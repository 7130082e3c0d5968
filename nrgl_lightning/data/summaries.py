"""The features that related tables give to events. A whole table and a single row both get them here.

The rows of a table are sorted by key, time and content. An event then reads one range of them, which starts at its
key's first row. A feature is a running value at the end of that range, so it is a function of those rows alone.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from nrgl_lightning.data.bags import NO_KEY, Bag, category_keys
from nrgl_lightning.data.columns import Column
from nrgl_lightning.data.content import float_bits, id_hash, mix, text_hash
from nrgl_lightning.data.events import NEVER, Clock, days_of
from nrgl_lightning.data.related import ALWAYS, NO_JOIN, Related, RelatedRows, encoded, places_of
from nrgl_lightning.data.schema import Schema
from nrgl_lightning.data.text import fold

Values = list[tuple[Column, np.ndarray]]  # each feature with its cells, which are as in `RelatedRows.cells`

STATISTICS = {"number": ("sum", "mean", "min", "max"), "boolean": ("sum", "mean"), "date": ("min", "max")}
_SUFFIXES = re.compile(r"(?:\.(?:sum|mean|min|max|distinct|latest|ago))+$")


def related_features(
    schema: Schema, tables: Mapping[str, RelatedRows], keys: Mapping[str, np.ndarray], ticks: np.ndarray
) -> tuple[Values, dict[str, Bag]]:
    """The features and the bags of N events. Beside the events' own dates, a date becomes its distance from them.

    Args:
        schema: How the tables are joined.
        tables: The rows of each table, by its name. Rows that none of the events can reach may be left out.
        keys: The events' keys [N], for each `main_key`.
        ticks: The events' times [N]. One that is NEVER reads no row that has a time.
    """
    joiner = _Joiner(tables, schema.clock)
    starts = np.where(ticks == NEVER, ALWAYS, ticks)
    values = [pair for table in schema.related for pair in joiner.join(table, keys[table.main_key], starts)]
    if schema.timed and schema.time and schema.clock and schema.clock.day:
        days = days_of(ticks, schema.clock)
        for place, (column, cells) in enumerate(values):
            if column.kind == "date":
                values[place] = replace(column, kind="number", since=schema.time.name), cells - days
    return values, joiner.bags


def source_of(feature: str) -> str:
    """The column of a related table that a feature is made from.

    Example:
        >>> source_of("items.price.max"), source_of("customers.segment")
        ('items.price', 'customers.segment')
    """
    return _SUFFIXES.sub("", feature)


@dataclass
class _Joiner:
    """Joins tables to events, and gathers the bags."""

    tables: Mapping[str, RelatedRows]
    clock: Clock | None
    bags: dict[str, Bag] = field(default_factory=dict)

    def join(self, table: Related, keys: np.ndarray, ticks: np.ndarray, rows: RelatedRows | None = None) -> Values:
        """The features from `table` and its nested tables, for events with these `keys` and `ticks`."""
        rows = rows or self.tables[table.name]
        columns = [replace(column, name=f"{table.name}.{column.name}", table=table.name) for column in rows.columns]
        own = list(zip(columns, rows.cells, strict=True))
        nested = list(zip(table.related, rows.links, strict=True))
        if not table.is_lookup:
            # Each row is joined as an event would be. The bags of those joins are not those of events.
            inner = _Joiner(self.tables, self.clock)
            own += [one for child, link in nested if not child.is_pooled for one in inner.join(child, link, rows.ticks)]
        ranges = _Ranges(rows, own, keys, ticks)

        values = [] if table.is_lookup else list(self._summaries(table, own, ranges, keys))
        if table.is_lookup or table.time:
            suffix = "" if table.is_lookup else ".latest"
            values += [(replace(column, name=column.name + suffix), ranges.latest(cells)) for column, cells in own]
        if table.time and table.shows_time:
            values.append(self._age(table, ranges.latest(rows.ticks), ticks))
        for child, link in nested:
            if table.is_lookup:
                values += self.join(child, ranges.latest(link), ticks)
            elif child.is_pooled:
                values += self.join(child, keys, ticks, _pooled(self.tables[child.name], rows, link))
        return values

    def _summaries(
        self, table: Related, own: Values, ranges: "_Ranges", keys: np.ndarray
    ) -> Iterator[tuple[Column, np.ndarray]]:
        plain = Column("", stored_as="typed", table=table.name)
        if table.shows_count:
            yield replace(plain, name=f"{table.name}.count"), (ranges.stop - ranges.start).astype(float)
        holder = None
        for column, cells in own:
            if column.kind != "category":
                found = ranges.statistics(cells)
                like = plain if column.kind == "boolean" else column
                yield from ((replace(like, name=f"{column.name}.{one}"), found[one]) for one in STATISTICS[column.kind])
                continue
            if holder is None:
                distinct, codes = np.unique(keys, return_inverse=True)
                holder = _hashed([fold(key.decode()) for key in distinct.tolist()])[codes]
            words, codes = encoded(cells)
            bag = Bag(_hashed(words)[codes[ranges.order]], ranges.start, ranges.stop, holder)
            self.bags[column.name] = bag
            yield replace(plain, name=f"{column.name}.distinct"), ranges.distinct(bag.keys)

    def _age(self, table: Related, latest: np.ndarray, ticks: np.ndarray) -> tuple[Column, np.ndarray]:
        """The latest row's date or, if the unit of time is unknown, how many units ago it was."""
        assert table.time is not None and self.clock is not None
        column = Column(f"{table.name}.{table.time.name}", stored_as="typed", table=table.name)
        if self.clock.day:
            name = column.name if table.is_lookup else f"{column.name}.latest"
            return replace(column, name=name, kind="date"), np.asarray(days_of(latest, self.clock))
        ago = np.where(latest == NEVER, np.nan, (ticks - latest) / self.clock.ticks_per_unit)
        return replace(column, name=f"{column.name}.ago"), ago


class _Ranges:
    """The rows in sorted order, and for each event those that have its key and are known strictly before it.

    Attributes:
        order: The rows, sorted.
        start: Each event's first place in `order`.
        stop: The place after its last.
    """

    def __init__(self, rows: RelatedRows, own: Values, keys: np.ndarray, ticks: np.ndarray) -> None:
        distinct, codes = np.unique(rows.keys, return_inverse=True)
        times, ranks = np.unique(rows.known, return_inverse=True)
        width = len(times) + 1
        slots = codes * width + ranks
        ties = _content_hashes(rows, own) if len(distinct) < len(codes) else []
        self.order = np.lexsort([*ties, rows.ticks, slots])
        slots = slots[self.order]
        self._codes = slots // width
        self._place = np.arange(len(slots)) - np.searchsorted(self._codes, self._codes)  # within the row's key
        first = places_of(keys, distinct) * width  # negative for an unknown key, whose range is thus empty
        self.start = np.searchsorted(slots, first)
        self.stop = np.searchsorted(slots, first + np.searchsorted(times, np.maximum(ticks, ALWAYS + 1)))
        self._last = np.where(self.stop > self.start, self.stop - 1, -1)

    def latest(self, cells: np.ndarray) -> np.ndarray:
        """The cell of each event's last row, or an empty one."""
        empty = {"f": np.nan, "i": NEVER, "O": "", "S": NO_JOIN}[cells.dtype.kind]
        return np.append(cells[self.order], np.array([empty], cells.dtype))[self._last]

    def statistics(self, cells: np.ndarray) -> dict[str, np.ndarray]:
        """The sum, mean, min and max of each event's filled cells. Without any, only the sum is a number."""
        cells = cells[self.order] + 0.0  # −0 becomes 0
        running = {
            "sum": (np.add, np.nan_to_num(cells)),
            "min": (np.fmin, cells.copy()),
            "max": (np.fmax, cells.copy()),
        }
        # Each pass doubles the rows that a value covers. Unlike in one cumulative sum, other keys add no rounding.
        for step in 2 ** np.arange(int(self._place.max(initial=0)).bit_length()):
            has_earlier = self._place[step:] >= step
            for combine, values in running.values():
                with np.errstate(over="ignore", invalid="ignore"):
                    combine(values[step:], values[:-step], out=values[step:], where=has_earlier)
        found = {name: np.append(values, np.nan)[self._last] for name, (_, values) in running.items()}
        found["sum"][self._last < 0] = 0
        filled = self._count(~np.isnan(cells))
        return found | {"mean": found["sum"] / np.where(filled > 0, filled, np.nan)}

    def distinct(self, values: np.ndarray) -> np.ndarray:
        """How many different categories each event has, given their keys in sorted order."""
        by_value = np.lexsort([values, self._codes])
        is_first = values != NO_KEY
        is_first[by_value[1:]] &= (np.diff(values[by_value]) != 0) | (np.diff(self._codes[by_value]) != 0)
        return self._count(is_first)

    def _count(self, marked: np.ndarray) -> np.ndarray:
        total = np.append(0, np.cumsum(marked))
        return (total[self.stop] - total[self.start]).astype(float)


def _pooled(rows: RelatedRows, parents: RelatedRows, links: np.ndarray) -> RelatedRows:
    """The `rows` under the keys of their parents, whose `links` lead to them. None counts before its parent does."""
    places = places_of(rows.keys, links)
    rows, places = rows.take(places >= 0), places[places >= 0]
    ticks = np.where(rows.ticks == ALWAYS, parents.ticks[places], rows.ticks)
    return replace(rows, keys=parents.keys[places], ticks=ticks, known=np.maximum(rows.known, parents.known[places]))


def _content_hashes(rows: RelatedRows, own: Values) -> list[np.ndarray]:
    """Hashes of each row's exact and rounded cells. Two programs may parse the same text a last digit apart."""
    hashes = np.zeros((2, len(rows.keys)), np.uint64)
    for column, cells in own:
        if column.kind == "category":
            words, codes = encoded(cells)
            hashes = mix(hashes + np.array(list(map(text_hash, words)))[codes])
        else:
            with np.errstate(over="ignore"):
                hashes = mix(hashes + float_bits(np.array([cells, cells.astype(np.float32)])))
    for links in rows.links:
        hashes = mix(hashes + id_hash(links))
    return list(hashes)


def _hashed(words: Sequence[str]) -> np.ndarray:
    return np.where([bool(word) for word in words], category_keys(words), np.uint64(NO_KEY))
