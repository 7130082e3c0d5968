"""The related tables of a `Scorer`, which grow by a row at a time."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from nrgl_lightning.changes.keys import MANY_KEYS, KnownKeys, shape
from nrgl_lightning.changes.long_numbers import refuse_rounded
from nrgl_lightning.data.inputs import Inputs
from nrgl_lightning.data.related import ALWAYS, NO_JOIN, Related, RelatedRows, encoded, with_nested
from nrgl_lightning.data.schema import Schema
from nrgl_lightning.data.summaries import related_features
from nrgl_lightning.errors import InputError, Problems, nearest, warn
from nrgl_lightning.io.cells.keys import cell_text
from nrgl_lightning.io.cells.times import known_from
from nrgl_lightning.io.locations import listed_sources
from nrgl_lightning.io.read.row import ORIGIN, Cells, Row, RowReader
from nrgl_lightning.io.related.read import RelatedTables
from nrgl_lightning.io.related.sheets import load_related, load_sheet
from nrgl_lightning.io.table_options import TableOptions
from nrgl_lightning.io.tables.spelling import fold_name, quote
from nrgl_lightning.io.tables.workspace import workspace
from nrgl_lightning.serving.saved import damaged


class LiveRelated:
    """Gives a row its related columns and bags. For a model without related tables, it changes nothing.

    Args:
        schema: The model's schema.
        inputs: Its codes for categories.
        spelling: The options that its tables were read with.
        given: The tables so far, as the option `related` names them. With `none`, all start without rows.
    """

    def __init__(self, schema: Schema, inputs: Inputs, spelling: TableOptions, given: Any) -> None:
        self.schema = schema
        self.inputs = inputs
        self.spelling = spelling
        found = RelatedTables(schema)
        if schema.related or listed_sources(given):
            problems = Problems()
            with workspace(spelling.encoding) as space:
                for loaded in load_related(space, given, spelling, schema.related):
                    found.read(loaded, [], problems)
            problems.stop()
        warn(found.warnings)
        self._tables = {one.name: _LiveTable(one, found.rows[one.name]) for one in with_nested(schema.related)}

    def complete(self, row: Row) -> Row:
        """The `row` with the features and the bags that a table of it would get."""
        if not self._tables:
            return row
        reached: dict[str, RelatedRows] = {}
        for table in self.schema.related:
            origin = f"{ORIGIN}, beside the related table {quote(table.name)}"
            self._tables[table.name].check(row.join_keys[table.main_key], table.main_key, origin)
            self._reach(table, [row.join_keys[table.main_key]], reached)
        keys = {name: np.array([key]) for name, key in row.join_keys.items()}
        values, bags = related_features(self.schema, reached, keys, np.array([row.ticks]))
        words = {column.name: cells[0] for column, cells in values if column.kind == "category"}
        numbers = {column.name: cells[0] for column, cells in values}
        numbers |= {name: self.inputs.category_code(name, word) if word else np.nan for name, word in words.items()}
        x = np.append(row.x, [numbers[column.name] for column in self.inputs.columns[len(row.x) :]])
        return replace(row, x=x, words=row.words | words, bags=bags)

    def add(self, name: str, rows: Any) -> None:
        """Add a dict, a list of dicts or a table to the related table `name`. A refusal adds none of them."""
        live = self._find(name)
        rows = [rows] if isinstance(rows, Mapping) else rows
        are_dicts = isinstance(rows, list | tuple) and all(isinstance(row, Mapping) for row in rows)

        def origin(place: int) -> str:
            row = f"row {place + 1}" if are_dicts and len(rows) > 1 else ORIGIN if are_dicts else "a row"
            return f"{row} for {quote(live.table.name)}"

        if are_dicts:
            parts = []
            for place, row in enumerate(rows):
                with _called(origin(place)):
                    parts.append(self._read_row(live.table, row))
        else:
            found = RelatedTables(self.schema)
            with workspace(self.spelling.encoding) as space:
                sheet = load_sheet(space, rows, live.table, self.spelling)
                if sheet.table.num_rows:
                    found.read_rows(live.table, sheet)
            warn(found.warnings)
            parts = list(found.rows.values())
        if parts:
            live.add(RelatedRows.stacked(parts), origin)

    def arrays(self) -> dict[str, np.ndarray]:
        """All rows, as arrays of numbers and of bytes."""
        arrays = {}
        for number, live in enumerate(self._tables.values()):
            for place, values in enumerate(live.all_rows().arrays()):
                if values.dtype == object:
                    words, values = encoded(values)
                    arrays[f"related_{number}_{place}_words"] = np.frombuffer(json.dumps(words).encode(), np.uint8)
                arrays[f"related_{number}_{place}"] = values
        return arrays

    def restore(self, arrays: Mapping[str, np.ndarray], path: Path) -> None:
        """The inverse of `arrays`, which were read from `path`."""

        def stored(name: str, like: np.ndarray) -> np.ndarray:
            if like.dtype != object:
                return arrays[name]
            return np.array(json.loads(arrays[f"{name}_words"].tobytes()), object)[arrays[name]]

        for number, table in enumerate(with_nested(self.schema.related)):
            empty = RelatedRows.empty(table)
            try:
                found = [stored(f"related_{number}_{place}", like) for place, like in enumerate(empty.arrays())]
                self._tables[table.name] = _LiveTable(table, empty.with_arrays(found))
            except (KeyError, IndexError, TypeError, ValueError) as error:
                raise damaged(path) from error

    def _reach(self, table: Related, keys: Iterable[bytes], reached: dict[str, RelatedRows]) -> None:
        """Gather the rows of `table` that have these keys, and those that they lead to."""
        rows = reached[table.name] = self._tables[table.name].rows_of(keys)
        for child, links in zip(table.related, rows.links, strict=True):
            self._reach(child, set(links.tolist()), reached)

    def _find(self, name: str) -> "_LiveTable":
        """The table of this name. A nested one may go without its parent's name, if no other is called so."""
        wanted = fold_name(str(name))
        found = [own for own in self._tables if fold_name(own) == wanted]
        found = found or [own for own in self._tables if fold_name(own).endswith(f".{wanted}")]
        if len(found) != 1:
            raise InputError(
                f"The model has no related table {quote(str(name))} (nearest: {nearest(str(name), self._tables)}). "
                "Give the name with which its features start."
            )
        return self._tables[found[0]]

    def _read_row(self, table: Related, row: Mapping[str, Any]) -> RelatedRows:
        """A dict, read as the row of a main table whose entities are the keys."""
        links = [child.main_key for child in table.related]
        layout = {"features": table.columns, "entities": (table.key, *links), "id": None}
        schema = replace(self.schema, **layout, time=table.time, is_log=bool(table.time), amount=None, related=())  # type: ignore[arg-type]
        found = RowReader(schema, None, self.spelling).row(row, with_label=False)
        if found.entities[table.key] is None:
            raise InputError(f"{ORIGIN}: its {quote(table.key)} is empty, so no event could read it. Fill it in.")
        ticks = known = np.array([found.ticks if table.time else ALWAYS])
        if table.time and schema.clock:
            time = table.time
            has_clock = time.epoch or time.time_of_day or ":" in cell_text(Cells(row).require(time.name))
            is_day = time.whole_days or (time.kind == "date" and not has_clock)
            known = known_from(ticks, replace(time, whole_days=is_day), schema.clock)
        cells = [
            np.array(["" if np.isnan(value) else found.words[column.name]], object)
            if column.kind == "category"
            else np.array([value])
            for column, value in zip(table.columns, found.x, strict=True)
        ]
        key, *leads = (np.array([found.entities[name] or NO_JOIN]) for name in (table.key, *links))
        return RelatedRows(table.columns, key, ticks, known, tuple(cells), tuple(leads))


@contextmanager
def _called(origin: str) -> Iterator[None]:
    """Say `origin` in an error of the block, where the reader of one row speaks of just that row."""
    try:
        yield
    except InputError as error:
        raise InputError(re.sub(rf"(^|(?<=\) )){ORIGIN}(, row 1)?", lambda _: origin, str(error))) from None


class _LiveTable:
    """One table's rows by key: those that it started with in sorted order, and apart from them any changed key's."""

    def __init__(self, table: Related, rows: RelatedRows) -> None:
        self.table = table
        self._first = rows.take(np.argsort(rows.keys, kind="stable"))
        self._changed: dict[bytes, RelatedRows] = {}
        distinct, starts = np.unique(self._first.keys, return_index=True)
        self._bounds = np.append(starts, len(rows.keys))
        self._codes = {key: code for code, key in enumerate(distinct.tolist())}
        self._known = KnownKeys(table.key, self._codes, set(map(shape, self._codes)))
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

    def all_rows(self) -> RelatedRows:
        first = self._first.take(~np.isin(self._first.keys, np.array(list(self._changed), bytes)))
        return RelatedRows.stacked([first, *self._changed.values()])

    def add(self, rows: RelatedRows, origin: Callable[[int], str]) -> None:
        """Add rows, which `origin` names by place. In a looked-up table without a time, each replaces its key's row."""
        places: dict[bytes, list[int]] = {}
        for place, key in enumerate(rows.keys.tolist()):
            places.setdefault(key, []).append(place)
        for key, own in places.items():
            self.check(key, self.table.key, origin(own[0]))
            self._check_kind(key, origin(own[0]))
        self._claim_links(rows.links, origin)
        replaces = self.table.is_lookup and not self.table.time
        for key, own in places.items():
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

    def _claim_links(self, links: Sequence[np.ndarray], origin: Callable[[int], str]) -> None:
        """Note the keys that lead to pooled tables. Each may stand in one row only."""
        new: dict[int, set[bytes]] = {place: set() for place in self._links}
        for place, known in self._links.items():
            for row, key in enumerate(links[place].tolist()):
                if key != NO_JOIN and (key in known or key in new[place]):
                    raise InputError(
                        f"{origin(row)}, column {quote(self.table.related[place].main_key)}: {quote(key.decode())} is "
                        f"in {quote(self.table.name)} already, but in training each had one row. Add each row once."
                    )
                new[place].add(key)
        for place, keys in new.items():
            self._links[place] |= keys
