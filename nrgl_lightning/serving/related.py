"""The related tables of a `Scorer`, which grow by a row at a time."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from nrgl_lightning.data.inputs import Inputs
from nrgl_lightning.data.related import ALWAYS, NO_JOIN, Related, RelatedRows, with_nested
from nrgl_lightning.data.schema import Schema
from nrgl_lightning.data.summaries import related_features
from nrgl_lightning.errors import InputError, Problems, nearest, option
from nrgl_lightning.io.cells.keys import cell_text
from nrgl_lightning.io.cells.times import known_from
from nrgl_lightning.io.read.row import ORIGIN, Cells, Row, RowReader, called
from nrgl_lightning.io.read.sheet import Sheet
from nrgl_lightning.io.related.read import RelatedTables
from nrgl_lightning.io.related.sheets import load_related, load_sheet
from nrgl_lightning.io.table_options import TableOptions
from nrgl_lightning.io.tables.spelling import fold_name, quote
from nrgl_lightning.io.tables.workspace import workspace
from nrgl_lightning.serving.related_table import LiveTable
from nrgl_lightning.serving.store.journal import Batch, Entry, Journal
from nrgl_lightning.serving.store.raw import row_text, table_bytes, table_file, text_row

WHOLES = "related tables"  # the journal's fact: for each table, the batch that it last came in as a whole, or None


class LiveRelated:
    """Gives a row its related columns and bags. The journal keeps the tables. Without any, it changes nothing.

    Args:
        schema: The model's schema.
        inputs: Its codes for categories.
        spelling: The options that its tables were read with.
        journal: The state's.
    """

    def __init__(self, schema: Schema, inputs: Inputs, spelling: TableOptions, journal: Journal) -> None:
        self.schema = schema
        self.inputs = inputs
        self.spelling = spelling
        self.journal = journal
        self._tables = {one.name: LiveTable(one, RelatedRows.empty(one)) for one in with_nested(schema.related)}
        self.applied = 0  # the last of the journal's batches that the tables have

    def start(self, given: Any) -> list[str]:
        """Give the journal those of the tables in the option `related` that have changed. Returns warnings."""
        found = RelatedTables(self.schema)
        problems = Problems()
        batches = []
        with workspace(self.spelling.encoding) as space:
            for loaded in load_related(space, given, self.spelling, self.schema.related):
                sheets = [(one.table, one.sheet, one.time_column) for one in loaded.with_nested() if one.sheet]
                batches += [self._batch(*each) for each in sheets]
                found.read(loaded, [], problems)
        problems.stop()
        wholes = dict.fromkeys(self._tables) | (self.journal.fact(WHOLES) or {})
        for batch in batches:
            old = wholes[str(batch.related)]
            if old is None or self.journal.batch(old).content != batch.content:
                self.journal.forget_batch(old or 0)
                self.journal.write(Entry(batches=[batch]))
                wholes[str(batch.related)] = batch.number
        self.journal.note(WHOLES, wholes)
        return found.warnings

    def lacking(self) -> list[str]:
        """The model's tables that the journal has never been given."""
        return [name for name in self._tables if name not in (self.journal.fact(WHOLES) or ())]

    def catch_up(self) -> None:
        """Take in the journal's rows that the tables lack. A whole table replaces the earlier rows that it covers."""
        if lacking := self.lacking():
            raise InputError(
                f"The model reads the related table {quote(lacking[0])}, which the state lacks. "
                f"Start again with {option('data.related')}."
            )
        wholes = self.journal.fact(WHOLES) or {}
        batches = self.journal.related_after(self.applied)
        for batch in sorted(batches, key=lambda one: one.number not in wholes.values()):
            name = str(batch.related)
            if name not in self._tables or not (parts := self._read_batch(self._tables[name].table, batch)):
                continue
            live, rows, whole = self._tables[name], RelatedRows.stacked(parts), wholes[name] or 0
            if batch.number == whole:
                self._tables[name] = LiveTable(live.table, rows)
            else:
                live.add(rows if batch.number > whole else live.beyond_first(rows))
        self.applied = max((batch.number for batch in batches), default=self.applied)

    def _read_batch(self, table: Related, batch: Batch) -> list[RelatedRows]:
        if isinstance(batch.content, str):
            return [self._read_row(table, text_row(text)) for text in json.loads(batch.content)]
        reading = json.loads(str(batch.reading))
        with table_file(batch.content) as path, workspace() as space:
            sheet = Sheet(space.load(path, table.name), self.spelling)
            sheet.table.separator = reading["separator"]
            return self._read_sheet(table, sheet, reading["time_column"])[0]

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

    def add(self, name: str, rows: Any) -> list[str]:
        """Add a dict, a list of dicts or a table to the related table `name`, or none of them. Returns warnings."""
        live = self._find(name)
        rows = [rows] if isinstance(rows, Mapping) else rows
        are_dicts = isinstance(rows, list | tuple) and all(isinstance(row, Mapping) for row in rows)

        def origin(place: int) -> str:
            row = f"row {place + 1}" if are_dicts and len(rows) > 1 else ORIGIN if are_dicts else "a row"
            return f"{row} for {quote(live.table.name)}"

        lines: list[str] = []
        if are_dicts:
            parts = []
            for place, row in enumerate(rows):
                with called(origin(place)):
                    parts.append(self._read_row(live.table, row))
            batch = Batch(
                next(self.journal.batch_numbers), live.table.name, None, json.dumps(list(map(row_text, rows)))
            )
        else:
            with workspace(self.spelling.encoding) as space:
                sheet = load_sheet(space, rows, live.table, self.spelling)
                batch = self._batch(live.table, sheet)
                parts, lines = self._read_sheet(live.table, sheet)
        if parts:
            live.check_new(new := RelatedRows.stacked(parts), origin)
            self.journal.write(Entry(batches=[batch]))
            live.add(new)
            self.applied = batch.number
        return lines

    def _batch(self, table: Related, sheet: Sheet, time_column: Sequence[str] = ()) -> Batch:
        reading = json.dumps({"separator": sheet.table.separator, "time_column": list(time_column)})
        return Batch(next(self.journal.batch_numbers), table.name, reading, table_bytes(sheet.table))

    def _read_sheet(
        self, table: Related, sheet: Sheet, time_column: Sequence[str] = ()
    ) -> tuple[list[RelatedRows], list[str]]:
        """The rows, if there are any, and warnings."""
        found = RelatedTables(self.schema)
        if sheet.table.num_rows:
            found.read_rows(table, sheet, time_column)
        return list(found.rows.values()), found.warnings

    def _reach(self, table: Related, keys: Iterable[bytes], reached: dict[str, RelatedRows]) -> None:
        """Gather the rows of `table` that have these keys, and those that they lead to."""
        rows = reached[table.name] = self._tables[table.name].rows_of(keys)
        for child, links in zip(table.related, rows.links, strict=True):
            self._reach(child, set(links.tolist()), reached)

    def _find(self, name: str) -> LiveTable:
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
