"""A log that grows by one event or label at a time."""

from collections.abc import Sequence
from dataclasses import fields, replace

import numpy as np

from nrgl_lightning.data.excerpt import Excerpt
from nrgl_lightning.data.graph import Graph
from nrgl_lightning.data.schema import Schema
from nrgl_lightning.features.history.kernel import AMOUNT, ROW
from nrgl_lightning.features.history.layout import View
from nrgl_lightning.features.pipeline import FeaturePipeline
from nrgl_lightning.features.table import FeatureTable
from nrgl_lightning.io.read.row import ORIGIN, Row, RowReader
from nrgl_lightning.io.tables.spelling import fold_name, quote
from nrgl_lightning.serving.case import Case
from nrgl_lightning.serving.coding import EventCoder
from nrgl_lightning.serving.errors import TakenId, UnknownId
from nrgl_lightning.serving.horizon import Limits
from nrgl_lightning.serving.labels import spans_of
from nrgl_lightning.serving.ledger import Change, Ledger, Report
from nrgl_lightning.serving.row_table import reads_past
from nrgl_lightning.serving.store.edits import Edits
from nrgl_lightning.serving.store.events import Events
from nrgl_lightning.serving.store.histories import Histories
from nrgl_lightning.serving.store.journal import Entry, Event, Journal, Label
from nrgl_lightning.serving.store.recall import Recall, Recalled
from nrgl_lightning.serving.store.shelf import Shelf
from nrgl_lightning.serving.store.streams import Streams
from nrgl_lightning.utils.arrays import sorted_set

_GRAPH_FIELDS = [one.name for one in fields(Graph)]


class LiveLog(Ledger):
    """The `Ledger` of a model whose rows read the earlier rows of their entities.

    `case`, `table` and `adding` read the live histories, so their caller holds the state's lock.
    """

    def __init__(
        self,
        schema: Schema,
        pipeline: FeaturePipeline,
        journal: Journal,
        histories: Histories,
        coder: EventCoder,
        limits: Limits,
    ) -> None:
        super().__init__(schema, pipeline, journal, histories)
        self.coder = coder
        self.limits = limits
        self.streams = Streams(coder.history, schema.labels.are_evidence)
        views = {fold_name(name): coder.history.layout.views.index(View((name,), (name,))) for name in coder.entities}
        self._entity_views = list(views.values())
        self._relations = [views[fold_name(name)] for name in pipeline.inputs.relations]

    def case(self, row: Row, alone: Graph) -> Case:
        self.limits.check_age("event", row.ticks, self.histories.progress)
        event = self.coder.of_row(row, alone)
        return Case(row, alone, event, Recall.of(self.streams, self.histories.shelf, event, self.schema.max_links))

    def table(self, case: Case) -> FeatureTable:
        assert case.event is not None
        return self.table_of(case.alone, case.event, case.recall)

    def table_of(self, rows: Graph, events: Events, recall: Recall | None = None) -> FeatureTable:
        """Rows that conform to the model's inputs, with all features. They need not be in the histories."""
        shelf, max_links = self.histories.shelf, self.schema.max_links
        recall = recall or Recall.of(self.streams, shelf, events, max_links)
        is_whole = self.histories.progress.is_whole
        recalled = Recalled(self.streams, shelf, events, recall, self._relations, max_links, is_whole)
        derived = [recall.features[:, :0]]
        for group in self.pipeline.groups:
            if group is self.coder.history:
                derived.append(recall.features)
            elif reads_past(group):
                pasts = (self._past(recalled, rows, row) for row in range(len(events)))
                derived.append(np.array([group.compute(past)[-1] for past in pasts]))
            else:
                derived.append(group.compute(rows))
        own = {name: getattr(rows, name) for name in _GRAPH_FIELDS}
        own["derived"] = np.concatenate(derived, 1, dtype=np.float32)
        own["excerpt"] = Excerpt(recalled, np.arange(len(events)))
        return FeatureTable(**own, features=self.pipeline.features)

    def make(self, edits: Edits, shelf: Shelf) -> None:
        edits.make(self.streams, shelf)

    def adding(self, shelf: Shelf, case: Case, row: Row, text: str, id: str | None) -> Change:
        """A row that is there already counts once, even if its id has lost its leading zeros.

        Its label then counts only if there was none.
        """
        assert case.event is not None and case.recall is not None
        progress, event = self.histories.progress, case.event
        for known in self.journal.twins(id) if id else ():
            stored = self.stored(shelf, [known.number])
            if stored and self._are_alike(stored, event):
                return self._repeated(known, stored, row)
            if known.id == id and stored and self.limits.is_inside(int(stored.ticks[0]), progress):
                raise TakenId(
                    f"{ORIGIN}: its id {quote(str(id))} belongs to an event with another time, amount or entity. "
                    "Give each event an id of its own, or withdraw the other first."
                )
        self.limits.check_gap(row.ticks, progress)
        entry = self._entry(row, text, id)
        summed = case.recall.summed(self.streams)
        event = replace(event, numbers=np.array([entry.events[0].number]))
        event = replace(event, spans=spans_of(self.schema, event, entry.labels))
        keys = {name: [key] for name, key in row.entities.items() if key}
        return Change([id], entry, Edits(added=event, keys=keys, summed=summed))

    def labelling(self, shelf: Shelf, reader: RowReader, reports: Sequence[Report]) -> Change:
        shelf.spend(len(reports))
        ids = list(dict.fromkeys(report.id for report in reports))
        stored = self._inside(shelf, ids)
        events = dict(zip(ids, zip(stored.numbers.tolist(), stored.ticks.tolist(), strict=True), strict=True))
        change = self._labelled(shelf, reader, reports, events)
        change.edits = self._relabelled(stored, change.entry.labels)
        return change

    def withdrawing(self, shelf: Shelf, id: str) -> Change:
        stored = self._inside(shelf, [id])
        return Change([id], Entry(withdrawn=stored.numbers.tolist()), Edits(removed=stored))

    def stored(self, shelf: Shelf, numbers: Sequence[int]) -> Events:
        """The events with these numbers, as far as the histories have them."""
        return self.coder.none.loaded(shelf, numbers)

    def _inside(self, shelf: Shelf, ids: Sequence[str]) -> Events:
        """The events with these ids, which must be inside the horizon."""
        numbers = [self._find(id).number for id in ids]
        stored = self.stored(shelf, numbers)
        ticks = dict(zip(stored.numbers.tolist(), stored.ticks.tolist(), strict=True))
        for id, number in zip(ids, numbers, strict=True):
            if number not in ticks or not self.limits.is_inside(ticks[number], self.histories.progress):
                raise UnknownId(f"No event has the id {quote(id)} {self.limits.reach(self.histories.progress)}")
        return stored

    def _relabelled(self, stored: Events, new: list[Label]) -> Edits:
        labels = self.journal.labels(stored.numbers.tolist()) + new
        return Edits(relabelled=(stored, spans_of(self.schema, stored, labels))) if new else Edits()

    def _are_alike(self, stored: Events, event: Events) -> bool:
        """Whether two events have the same time, amount and entities."""
        places = self.streams.entity_places
        same_amount = np.isclose(stored.values[0, AMOUNT], event.values[0, AMOUNT], equal_nan=True)
        return same_amount and stored.ticks[0] == event.ticks[0] and (stored.keys == event.keys)[0, places].all()

    def _repeated(self, known: Event, stored: Events, row: Row) -> Change:
        label = self._label_in(row, known.number)
        earlier = self.journal.labels([known.number])
        is_spoken_for = any(
            self.schema.labels.is_read(old.label) or old == label or old.tick == label.tick is not None
            for old in earlier
        )
        new = [label] if row.has_label and not is_spoken_for else []
        return Change([known.id], Entry(labels=new), self._relabelled(stored, new), known)

    def _past(self, recalled: Recalled, rows: Graph, row: int) -> Graph:
        """The earlier rows of a row's entities in the order of time, and then that row."""
        numbers = np.concatenate([recalled.earlier(row, view)[1][:, ROW] for view in self._entity_views])
        earlier = self.stored(recalled.shelf, sorted_set(numbers).tolist())
        earlier = earlier.take(np.lexsort((*earlier.ties.T[::-1], earlier.ticks)))
        return self.coder.graph_of(earlier, rows, recalled.events.take(np.array([row])), row)
