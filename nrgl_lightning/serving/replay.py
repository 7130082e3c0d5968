"""Bringing a model's histories up to date with the journal, from which they can always be made again."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

import numpy as np
from tqdm import tqdm

from nrgl_lightning.data.graph import Graph
from nrgl_lightning.errors import Problems
from nrgl_lightning.io.from_tables import opened_tables
from nrgl_lightning.io.read.dataset import read_rows
from nrgl_lightning.io.read.row import RowReader, called
from nrgl_lightning.io.sources import table_sources
from nrgl_lightning.io.table_options import TableOptions
from nrgl_lightning.io.tables.spelling import quote
from nrgl_lightning.serving.format1 import Inheritance
from nrgl_lightning.serving.labels import spans_of
from nrgl_lightning.serving.live_log import LiveLog
from nrgl_lightning.serving.row_table import row_graph
from nrgl_lightning.serving.store.edits import Edits
from nrgl_lightning.serving.store.events import Events
from nrgl_lightning.serving.store.journal import Event
from nrgl_lightning.serving.store.raw import NO_ID, table_file, text_row


@dataclass
class Replay:
    """Applies the journal's changes to a model's histories. Its caller must keep the histories `together`.

    Args:
        log: Whose histories they are.
        spelling: The options that the model's tables were read with.
        inheritance: The state file that the journal started from, if this model can read it.
        batches: Batches that have been read already, by their numbers.
    """

    log: LiveLog
    spelling: TableOptions
    inheritance: Inheritance | None = None
    batches: dict[int, Graph] = field(default_factory=dict)

    def catch_up(self) -> None:
        """Make the journal's changes that the histories lack."""
        log, histories = self.log, self.log.histories
        if self.inheritance and not histories.progress.applied:
            self.inheritance.seed(log)
        total = log.journal.last_change - histories.progress.applied
        with tqdm(desc="Histories", total=total, unit_scale=True, leave=False, disable=None, delay=2) as bar:
            while True:
                numbers, last = log.journal.changes_after(histories.progress.applied, log.streams.rows_at_once)
                if not numbers:
                    return
                bar.update(last - histories.progress.applied)
                edits = self._edits(numbers)
                log.make(edits, histories.shelf)
                histories.note(edits, last)
                histories.settle()

    def _edits(self, numbers: list[int]) -> Edits:
        """What makes these events as the journal has them now."""
        log = self.log
        standing = log.journal.events(numbers)
        stored = log.stored(log.histories.shelf, numbers)
        stays = np.isin(stored.numbers, [event.number for event in standing])
        kept, removed = (stored.take(np.flatnonzero(mask)) for mask in (stays, ~stays))
        is_stored = set(stored.numbers.tolist())
        parts = [log.coder.none]
        keys: dict[str, dict[bytes, None]] = {}
        for events, own in self.read([event for event in standing if event.number not in is_stored]):
            parts.append(events)
            for name, found in own.items():
                keys.setdefault(name, {}).update(dict.fromkeys(found))
        added = Events.joined(parts)
        spans = [spans_of(log.schema, one, log.journal.labels(one.numbers.tolist())) for one in (added, kept)]
        listed = {name: list(found) for name, found in keys.items()}
        return Edits(removed, replace(added, spans=spans[0]), (kept, spans[1]), listed)

    def read(self, events: Sequence[Event]) -> Iterator[tuple[Events, dict[str, list[bytes]]]]:
        """The events in parts, each with the keys of its entities."""
        coder = self.log.coder
        reader = RowReader(coder.schema, coder.inputs, self.spelling)
        for batch, group in groupby(events, lambda event: event.batch):
            own = list(group)
            numbers, places = np.array([event.number for event in own]), np.array([event.place for event in own])
            if batch is None:
                for place, event in enumerate(own):
                    with called(f"the event {quote(event.id or '')}"):
                        row = reader.row(text_row(str(event.row)), with_label=False)
                    found = coder.of_row(row, row_graph(coder.schema, coder.inputs.columns, row))
                    keys = {name: [key] for name, key in row.entities.items() if key}
                    yield replace(found, numbers=numbers[place : place + 1]), keys
            elif self.inheritance and batch == self.inheritance.batch:
                yield replace(self.inheritance.events(coder).take(places), numbers=numbers), {}
            elif graph := self._batch(batch):
                ids = np.array([str(event.id).encode() for event in own])
                graph = replace(graph.subgraph(places), ids=ids, has_ids=not ids[0].startswith(NO_ID.encode()))
                yield replace(coder.of_graph(graph), numbers=numbers), coder.keys_of(graph)

    def _batch(self, number: int) -> Graph | None:
        """A batch's rows, unless it is a state file of another model."""
        if number not in self.batches:
            batch = self.log.journal.batch(number)
            if batch.reading is None or isinstance(batch.content, str):
                return None
            reading = json.loads(batch.reading)
            options = replace(self.spelling, **reading["options"] | {"id_column": "none", "weight_column": None})
            schema = replace(self.log.coder.schema, weight=None)
            with (
                table_file(batch.content) as path,
                opened_tables(table_sources(path, None, None, None, None), options, schema) as tables,
            ):
                tables.jobs.problems.stop()
                tables.sheets.main.table.separator = reading["separator"]
                tables.sheets.main.table.origin = reading["origin"]
                self.batches = {number: read_rows(tables.sheets, (), tables.schema, Problems(), linked=False)[0].rows}
        return self.batches[number]
