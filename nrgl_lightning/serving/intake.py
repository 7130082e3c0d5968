"""Adding whole tables to a state. What it has already counts once."""

import json
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from nrgl_lightning.data.graph import Graph
from nrgl_lightning.data.schema import Schema
from nrgl_lightning.errors import InputError, option
from nrgl_lightning.io.from_tables import Tables
from nrgl_lightning.io.options import SourceOptions
from nrgl_lightning.io.read.events import EventReader
from nrgl_lightning.io.read.sheet import Sheet
from nrgl_lightning.io.streaming.sample import WINDOWS_IN_MEMORY
from nrgl_lightning.io.streaming.windows import Window
from nrgl_lightning.serving.labels import journal_labels
from nrgl_lightning.serving.matching import NEW, OUTDATED, Matches
from nrgl_lightning.serving.replay import Replay
from nrgl_lightning.serving.store.journal import Batch, Entry, Event, Label
from nrgl_lightning.serving.store.raw import table_bytes, table_keys

WINDOW_CELLS = 20_000_000  # This many cells keep a window's batch well below SQLite's limit on one value.


@dataclass
class Intake:
    """Adds tables to a state. Its caller must keep the journal and the histories `together`.

    Args:
        replay: What brings the histories up to date.
        data: The tables.
        schema: The model's, with or without its related tables.
    """

    replay: Replay
    data: SourceOptions
    schema: Schema
    warnings: list[str] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)  # of the rows, by what they were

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
            links = {"link_by": of.entities, "parties": of.parties, "max_links": of.max_links}
            return {**links, "label_delay": of.labels.delay, "blank_labels": of.labels.blank}

        for name, value in rules(schema).items():
            if value != rules(self.schema)[name]:
                raise InputError(
                    f"A state follows the model's {option(f'data.{name}')}. Leave that out, or train with it."
                )

    def _add(self, window: Window, schema: Schema) -> None:
        graph, sheets = window.dataset.rows, window.sheets.nodes
        assert graph.log is not None
        ids = np.concatenate([_ids(sheet, schema) for sheet in sheets])[window.rows]
        progress = self.log.histories.progress
        if graph.log.ticks.min() < progress.floor:
            self.log.limits.check_age(f"first row of {graph.origin}", int(graph.log.ticks.min()), progress)
        matches = Matches.of(self.replay, graph, ids.tolist(), schema.reuses_ids)
        numbers, corrected = matches.numbers, matches.corrected
        self.counts.update({"new": int((numbers == NEW).sum()) - len(corrected), "corrected": len(corrected)})
        self.counts.update({"known": int((numbers > NEW).sum()), "outdated": int((numbers == OUTDATED).sum())})
        entry = Entry(withdrawn=list(corrected.values()))
        earlier = self.journal.labels([*numbers[numbers > NEW].tolist(), *entry.withdrawn])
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
        events = window.dataset.events
        labels = journal_labels(schema, events.take(numbers[events.rows] != OUTDATED), numbers)
        self._write(entry, labels, [*earlier, *entry.labels])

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
