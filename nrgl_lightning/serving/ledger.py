"""What each request would change. A plain table's rows do not read each other, so they change only the journal."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from nrgl_lightning.data.events import NEVER
from nrgl_lightning.data.graph import Graph
from nrgl_lightning.data.schema import Schema
from nrgl_lightning.features.pipeline import FeaturePipeline
from nrgl_lightning.features.table import FeatureTable
from nrgl_lightning.io.read.row import Row, RowReader
from nrgl_lightning.io.tables.spelling import quote
from nrgl_lightning.serving.case import Case
from nrgl_lightning.serving.errors import UnknownId
from nrgl_lightning.serving.labels import changes_any, is_overruled, ticks_a_unit
from nrgl_lightning.serving.store.edits import Edits
from nrgl_lightning.serving.store.histories import Histories
from nrgl_lightning.serving.store.journal import Entry, Event, Journal, Label
from nrgl_lightning.serving.store.shelf import Shelf


class Report(NamedTuple):
    """A label as it was given."""

    id: str
    label: Any
    time: Any
    review: bool


@dataclass
class Change:
    """A request that has been checked, and is not yet kept.

    Args:
        ids: Those of the events that it has looked up.
        entry: What the journal gets.
        edits: What the histories get.
        known: The event that a row repeats.
        overruled: The ids whose new label needs a time to count.
        answer: The JSON of a row's score, if it has been asked for.
    """

    ids: Collection[str | None]
    entry: Entry = field(default_factory=Entry)
    edits: Edits = field(default_factory=Edits)
    known: Event | None = None
    overruled: Sequence[str] = ()
    answer: str = ""


class Ledger:
    """Plans changes. Each method that takes a `shelf` reads the histories there, and changes nothing."""

    def __init__(self, schema: Schema, pipeline: FeaturePipeline, journal: Journal, histories: Histories) -> None:
        self.schema = schema
        self.pipeline = pipeline
        self.journal = journal
        self.histories = histories

    def case(self, row: Row, alone: Graph) -> Case:
        """A row, which is also given as its `row_graph`, with what it reads."""
        return Case(row, alone)

    def table(self, case: Case) -> FeatureTable:
        """A row with all features."""
        return self.pipeline.transform(case.alone)

    def make(self, edits: Edits, shelf: Shelf) -> None:
        """Make the edits of a `Change` on `shelf`."""

    def adding(self, shelf: Shelf, case: Case, row: Row, text: str, id: str | None) -> Change:
        """Add a row, which is also given with its label, and as its `row_text`. Its `id` may have had other cells."""
        known = self.journal.find(id) if id else None
        if known and known.row == text:
            return Change([id], known=known)
        return Change([id], self._entry(row, text, id))

    def labelling(self, shelf: Shelf, reader: RowReader, reports: Sequence[Report]) -> Change:
        """Give events labels."""
        return self._labelled(shelf, reader, reports, {one.id: (self._find(one.id).number, NEVER) for one in reports})

    def withdrawing(self, shelf: Shelf, id: str) -> Change:
        """Take an event back, with its labels."""
        return Change([id], Entry(withdrawn=[self._find(id).number]))

    def _find(self, id: str) -> Event:
        if event := self.journal.find(id):
            return event
        like = "".join(f", such as {quote(str(twin.id))}" for twin in self.journal.twins(id)[:1])
        raise UnknownId(f"No event has the id {quote(id)}. Add the event first, or spell the id as it was added{like}.")

    def _entry(self, row: Row, text: str, id: str | None) -> Entry:
        number = next(self.journal.event_numbers)
        return Entry([Event(number, id, text)], [self._label_in(row, number)] * row.has_label)

    def _label_in(self, row: Row, number: int) -> Label:
        return Label(number, row.label, row.report_tick if row.is_dated else None, ticks_a_unit(self.schema))

    def _labelled(
        self, shelf: Shelf, reader: RowReader, reports: Sequence[Report], events: dict[str, tuple[int, int]]
    ) -> Change:
        """The change for the journal, given the number and the tick of each id's event."""
        by_event = defaultdict(list)
        for label in self.journal.labels([number for number, _ in events.values()]):
            by_event[label.event].append(label)
        change = Change(events.keys())
        for report in reports:
            shelf.spend(1)
            number, tick = events[report.id]
            value, since, is_dated = reader.report(report.label, report.time, tick, f"the label for {quote(report.id)}")
            label = Label(number, value, since if is_dated else None, ticks_a_unit(self.schema), report.review)
            if is_overruled(label, by_event[number]):
                change.overruled = [*change.overruled, report.id]
            if changes_any(label, by_event[number]):
                by_event[number].append(label)
                change.entry.labels.append(label)
        return change
