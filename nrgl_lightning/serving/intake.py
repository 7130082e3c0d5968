"""Adding whole tables to a state. What it has already counts once."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from nrgl_lightning.data.graph import Graph
from nrgl_lightning.data.schema import Schema
from nrgl_lightning.errors import InputError, option
from nrgl_lightning.features.history.kernel import AMOUNT
from nrgl_lightning.io.from_tables import Tables
from nrgl_lightning.io.options import SourceOptions
from nrgl_lightning.io.read.events import EventReader
from nrgl_lightning.io.read.sheet import Sheet
from nrgl_lightning.io.streaming.sample import WINDOWS_IN_MEMORY
from nrgl_lightning.io.streaming.windows import Window
from nrgl_lightning.io.tables.spelling import quote
from nrgl_lightning.serving.labels import journal_labels
from nrgl_lightning.serving.replay import Replay
from nrgl_lightning.serving.store.events import Events
from nrgl_lightning.serving.store.journal import Batch, Entry, Event, Label
from nrgl_lightning.serving.store.raw import table_bytes, table_keys

WINDOW_CELLS = 20_000_000  # keep a window's batch well below SQLite's limit on one value
NEW = 0  # in place of an event's number


@dataclass
class Intake:
    """Its caller keeps the journal and the histories `together`.

    Args:
        replay: What brings the histories up to date.
        data: The tables.
        schema: The model's, with or without its related tables.
    """

    replay: Replay
    data: SourceOptions
    schema: Schema
    warnings: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.log = self.replay.log
        self.journal = self.log.journal

    def run(self, look: Callable[[Graph, np.ndarray], None]) -> None:
        """Add all rows and labels. First, `look` is given each window's rows and their places, and may refuse them."""
        with self.data.opened(
            self.schema, lambda words: list(map(str.encode, self.journal.ids_like(words).values()))
        ) as tables:
            windows = tables.windows()
            self._refuse_other_rules(tables.schema)
            self.warnings += tables.jobs.warnings
            size = WINDOW_CELLS // len(tables.sheets.main.table.columns)
            for window in windows.in_time(min(size, (self.data.max_rows or size) // WINDOWS_IN_MEMORY)):
                look(window.dataset.graph, window.places)
                self._add(window, tables.schema)
            self._add_labels(tables)

    def _refuse_other_rules(self, schema: Schema) -> None:
        def rules(of: Schema) -> dict[str, object]:
            return {"link_by": of.entities, "parties": of.parties, "max_links": of.max_links} | {
                "label_delay": of.labels.delay,
                "blank_labels": of.labels.blank,
            }

        for name, value in rules(schema).items():
            if value != rules(self.schema)[name]:
                raise InputError(
                    f"A state follows the model's {option(f'data.{name}')}. Leave that out, or train with it."
                )

    def _add(self, window: Window, schema: Schema) -> None:
        graph, sheets = window.dataset.rows, window.sheets.nodes
        assert graph.log is not None
        ids = np.concatenate([_ids(sheet, schema) for sheet in sheets])[window.rows]
        numbers, corrected = self._known(graph, ids.tolist(), schema)
        entry = Entry(withdrawn=list(corrected.values()))
        earlier = self.journal.labels([*numbers[numbers != NEW].tolist(), *entry.withdrawn])
        new = np.flatnonzero(numbers == NEW)
        new = new[np.argsort(graph.log.ticks[new], kind="stable")]
        starts = np.cumsum([0, *(sheet.table.num_rows for sheet in sheets)])
        parts = np.searchsorted(starts, window.rows[new], "right") - 1
        self.replay.batches = {}
        for part in np.unique(parts).tolist():
            nodes = new[parts == part]
            batch = self._batch(sheets[part], window.rows[nodes] - starts[part], schema)
            numbers[nodes] = own = [next(self.journal.event_numbers) for _ in nodes]
            entry.batches.append(batch)
            pairs = enumerate(zip(own, ids[nodes].tolist(), strict=True))
            entry.events += [Event(number, id, None, batch.number, place) for place, (number, id) in pairs]
            self.replay.batches[batch.number] = graph.subgraph(nodes)

        heirs = {old: int(numbers[node]) for node, old in corrected.items()}
        entry.labels = [label._replace(event=heirs[label.event]) for label in earlier if label.event in heirs]
        self._write(entry, journal_labels(schema, window.dataset.events, numbers), [*earlier, *entry.labels])

    def _known(self, graph: Graph, ids: list[str], schema: Schema) -> tuple[np.ndarray, dict[int, int]]:
        """Each node's number or NEW, and for each node that corrects an event's cells, the number of that event."""
        assert graph.log is not None
        numbers = np.full(len(ids), NEW)
        found = self.journal.ids_like(ids)
        stored = self.log.stored(self.log.histories.shelf, list(found))
        self._refuse_early(graph, int(graph.log.ticks.min()))
        if not len(stored):
            return numbers, {}
        stored_ids = list(map(found.__getitem__, stored.numbers.tolist()))
        place_of = {pair: place for place, pair in enumerate(zip(stored_ids, stored.ticks.tolist(), strict=True))}
        places = np.array([place_of.get(pair, -1) for pair in zip(ids, graph.log.ticks.tolist(), strict=True)])
        moved = {ids[node] for node in np.flatnonzero(places < 0)}.intersection(stored_ids)
        if moved and not schema.reuses_ids:
            raise InputError(
                f"{graph.origin}: the id {quote(min(moved))} has another time in the state, but an id is one event "
                f"({len(moved):,} rows are so). Correct the time, or withdraw that event first. If ids start again "
                f"in each table, use {option('data.id_column', 'none')}."
            )
        nodes = np.flatnonzero(places >= 0)
        stored = stored.take(places[nodes])
        is_same = _are_same(self.log.coder.of_graph(graph).take(nodes), stored)
        numbers[nodes[is_same]] = stored.numbers[is_same]
        return numbers, dict(zip(nodes[~is_same].tolist(), stored.numbers[~is_same].tolist(), strict=True))

    def _refuse_early(self, graph: Graph, tick: int) -> None:
        if tick < self.log.histories.progress.floor:
            self.log.limits.check_age(f"first row of {graph.origin}", tick, self.log.histories.progress)

    def _batch(self, sheet: Sheet, rows: np.ndarray, schema: Schema) -> Batch:
        given, usual = vars(self.data.table_options()), vars(self.replay.spelling)
        options = {name: value for name, value in given.items() if json.dumps(value) != json.dumps(usual[name])}
        reading = {"origin": sheet.table.origin, "separator": sheet.table.separator, "options": options}
        table = sheet.table.take(rows)
        content = table_bytes(table, _label_columns(sheet, schema))
        table.drop()
        return Batch(next(self.journal.batch_numbers), None, json.dumps(reading), content)

    def _add_labels(self, tables: Tables) -> None:
        """Add the label files' events for the rows that the state had before."""
        schema, progress = tables.schema, self.log.histories.progress
        for sheet, layout in zip(tables.sheets.labels, schema.labels.files, strict=False):
            found = self.journal.ids_like(sheet.words(sheet.table.require(layout.id, "It holds the ids."))[0])
            last = {id: number for number, id in found.items()}
            stored = self.log.stored(self.log.histories.shelf, list(last.values()))
            numbers = stored.numbers.tolist()
            ids = np.array([found[number].encode() for number in numbers], bytes)
            reader = EventReader(schema, ids, stored.ticks, (progress.first, *progress.recent[-1:]))
            reader.add_file(sheet, layout)
            self.warnings += reader.warnings
            self._write(Entry(), journal_labels(schema, reader.events(), stored.numbers), self.journal.labels(numbers))

    def _write(self, entry: Entry, labels: list[Label], earlier: list[Label]) -> None:
        """A label that has come before is left out, so a table that is read again undoes no correction."""
        seen = set(earlier)
        self.journal.write(replace(entry, labels=[*entry.labels, *(one for one in labels if one not in seen)]))
        self.replay.catch_up()


def _ids(sheet: Sheet, schema: Schema) -> np.ndarray:
    cells = sheet.find(schema.id)
    return (
        cells.fetch(cells.text) if cells else np.array(table_keys(sheet.table, _label_columns(sheet, schema)), object)
    )


def _label_columns(sheet: Sheet, schema: Schema) -> list[str]:
    names = schema.labels.column, schema.labels.time.name if schema.labels.time else None, schema.verified
    return [cells.name for name in names if (cells := sheet.find(name))]


def _are_same(new: Events, stored: Events) -> np.ndarray:
    """Whether events have the same cells, but for the last digits of numbers."""
    same_amount = np.isclose(new.values[:, AMOUNT], stored.values[:, AMOUNT], equal_nan=True)
    return same_amount & (new.ties[:, :2] == stored.ties[:, :2]).all(1)
