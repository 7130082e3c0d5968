"""Reading related tables by the schema, and adding their features to a graph."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from nrgl_lightning.data.events import NEVER
from nrgl_lightning.data.graph import NO_ENTITY, Graph
from nrgl_lightning.data.related import ALWAYS, NO_JOIN, Join, Related, RelatedRows, encoded, places_of, with_nested
from nrgl_lightning.data.schema import Schema
from nrgl_lightning.data.summaries import related_features, source_of
from nrgl_lightning.errors import InputError, Problems, option
from nrgl_lightning.io.read.features import describe_features, read_features
from nrgl_lightning.io.read.sheet import Sheet
from nrgl_lightning.io.related.entries import OPTION
from nrgl_lightning.io.related.keys import Keys, check_match
from nrgl_lightning.io.related.sheets import RelatedSheet
from nrgl_lightning.io.related.times import read_time
from nrgl_lightning.io.tables.spelling import fold_name, quote

MANY_EVENTS = 20  # fewer may all lack earlier rows by chance


@dataclass
class RelatedTables:
    """The rows of the related tables by name, with lines for the summary and warnings."""

    schema: Schema
    rows: dict[str, RelatedRows] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def read(self, loaded: RelatedSheet, mains: Sequence[Keys], problems: Problems) -> None:
        """Read a table and those within it. `mains` are the keys that lead to it: a table's, then its history's."""
        table, sheet = loaded.table, loaded.sheet
        links: Sequence[Sequence[Keys]] = [[] for _ in table.related]
        with problems.collect():
            if sheet is None or not sheet.table.num_rows:
                self.rows[table.name] = RelatedRows.empty(table)
                self.warnings += [f"{quote(table.name)} has no rows, so it tells nothing about any event."] * bool(
                    mains
                )
            else:
                keys, own_links = self.read_rows(table, sheet, loaded.time_column)
                links = [[link] for link in own_links]
                for place, main in enumerate(mains):
                    # A history may be older than the table's rows, which is no reason to refuse it.
                    self.warnings += check_match(main, keys, table.matched, may_be_apart=place > 0)[1]
        for child, link in zip(loaded.related, links, strict=True):
            self.read(child, link, problems)

    def read_rows(self, table: Related, sheet: Sheet, time_column: Sequence[str] = ()) -> tuple[Keys, list[Keys]]:
        """Read one table into `rows`. Returns its keys, and those that lead to each of its related tables."""
        schema = self.schema
        keys = Keys.read(sheet, table.key, "key", schema.missing_values)
        links = [Keys.read(sheet, child.main_key, "main_key", schema.missing_values) for child in table.related]
        if table.is_lookup and not table.time:
            keys.require_unique()
        for child, link in zip(table.related, links, strict=True):
            if child.is_pooled:
                link.require_unique()
        ticks = known = np.full(len(keys.values), ALWAYS)
        if table.time and schema.clock:
            column = replace(table.time, name=time_column[0]) if time_column else table.time
            ticks, known = read_time(sheet, column, schema.clock)
        columns, x = read_features(sheet, table.columns, schema, np.nan)
        cells = [
            np.array([*column.categories, ""], object)[np.nan_to_num(values, nan=-1).astype(int)]
            if column.kind == "category"
            else values
            for column, values in zip(columns, x.T, strict=True)
        ]
        rows = RelatedRows(
            tuple(replace(column, categories=()) for column in columns),
            keys.values,
            ticks,
            known,
            tuple(cells),
            tuple(link.values for link in links),
        )
        is_unusable = (rows.keys == NO_JOIN) | (ticks == NEVER)
        if is_unusable.any():
            self.warnings.append(
                f"{sheet.table.origin}: {is_unusable.sum():,} of {len(ticks):,} rows have no key"
                f"{' or no time' * bool(table.time)}, and are left out. The first is "
                f"{sheet.table.place(int(is_unusable.argmax()))}."
            )
        self.rows[table.name] = rows.take(~is_unusable)
        described = " ".join(describe_features(columns, x))
        self.notes += [*sheet.table.notes, f"{_heading(table, sheet.table.origin, len(ticks))} {described}".strip()]
        return keys, links

    def added_to(self, graph: Graph, keys: Mapping[str, np.ndarray]) -> Graph:
        """The graph with the tables' features after its own, and with their bags. `keys` are its nodes' keys."""
        ticks = np.full(graph.num_nodes, NEVER) if graph.log is None else graph.log.ticks
        values, bags = related_features(self.schema, self.rows, keys, ticks)
        columns = list(graph.columns)
        arrays = [graph.x]
        for column, cells in values:
            if column.kind == "category":
                words, codes = encoded(cells)
                column, cells = replace(column, categories=tuple(words[1:])), np.where(codes > 0, codes - 1, np.nan)
            columns.append(column)
            arrays.append(cells)
        name, count = max(
            Counter(fold_name(one.name) for one in columns).items(), key=lambda pair: pair[1], default=("", 0)
        )
        if count > 1:
            raise InputError(
                f"{graph.origin}: two features would be called {quote(name)}. Rename the column, or give the related "
                f"table another name in {option(OPTION)}."
            )
        warnings = [*graph.warnings, *self.warnings]
        for table in with_nested(self.schema.related) if graph.num_nodes >= MANY_EVENTS else ():
            ages = [
                cells
                for one, cells in values
                if table.time and source_of(one.name) == f"{table.name}.{table.time.name}"
            ]
            leading = [rows for name, rows in self.rows.items() if f"{table.name}.".startswith(f"{name}.")]
            if ages and np.isnan(ages).all() and all(len(rows.keys) for rows in leading):
                warnings.append(
                    f"No row of {quote(table.name)} is earlier than an event with its key, so none counts. "
                    f"Check its time_column in {option(OPTION)}."
                )
        notes = (*graph.notes, *self.notes)
        x = np.column_stack(arrays)
        joins = dict(pair for table in self.schema.related for pair in self._joins(table, keys[table.main_key]))
        return replace(
            graph, x=x, columns=tuple(columns), bags=bags, joins=joins, notes=notes, warnings=tuple(warnings)
        )

    def _joins(self, table: Related, keys: np.ndarray | None) -> Iterator[tuple[str, Join]]:
        """The joins of a table and of those within it. `keys` lead the nodes there, unless that depends on time."""
        rows = self.rows[table.name]
        last_tick = int(rows.ticks.max()) if table.time and len(rows.ticks) else None
        keys = None if table.time else keys
        holders = None
        if keys is not None:
            holders = np.where(keys == NO_JOIN, NO_ENTITY, np.unique(keys, return_inverse=True)[1]).astype(np.int32)
        yield table.name, Join(not len(rows.keys), table.time.name if table.time else None, last_tick, holders)
        for child, link in zip(table.related, rows.links, strict=True):
            if keys is not None and table.is_lookup:
                yield from self._joins(child, np.append(link, NO_JOIN)[places_of(keys, rows.keys)])
            else:
                yield from self._joins(child, keys)


def _heading(table: Related, origin: str, count: int) -> str:
    how = "looked up" if table.is_lookup else "summarised"
    when = f", if their {quote(table.time.name)} is before the event" if table.time else ""
    return f"Related table {quote(table.name)}: {count:,} rows of {origin} are {how} by {quote(table.main_key)}{when}."
