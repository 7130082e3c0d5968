"""The raw rows that came before an event, for the few events that get reasons."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self, TypeVar, cast

import numpy as np

from nrgl_lightning.data.clock import show_span
from nrgl_lightning.data.content import joint_keys
from nrgl_lightning.data.events import EventLog
from nrgl_lightning.data.spans import report_spans
from nrgl_lightning.features.history.kernel import FRAUD_FROM, NO_TICK
from nrgl_lightning.features.history.layout import FOREVER, Definition, View
from nrgl_lightning.features.history.scales import round_up, spell
from nrgl_lightning.features.history.settings import Settings
from nrgl_lightning.features.wording import counted


@dataclass(frozen=True)
class Events:
    """Rows of a log. Each array has one value per row."""

    rows: np.ndarray  # their places in the graph
    ticks: np.ndarray
    amounts: np.ndarray  # NaN is an empty cell

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: slice | np.ndarray) -> Self:
        return type(self)(*(values[which] for values in vars(self).values()))


@dataclass(frozen=True)
class Reports(Events):
    """Rows with their labels. A row is listed once for each report that it ever had."""

    labels: np.ndarray
    known: np.ndarray  # the tick of the report
    until: np.ndarray  # the tick at which it was superseded, or NEVER

    def standing(self, now: int) -> Self:
        """The reports that an event at the tick `now` reads. There is at most one for each row."""
        return self[(self.known < now) & (now <= self.until)]


Columns = dict[str, np.ndarray]
Selected = TypeVar("Selected", bound=Events)
Selection = Callable[[EventLog, np.ndarray], Selected]  # from a log and some of its rows, whose order it keeps


def _events(log: EventLog, rows: np.ndarray) -> Events:
    return Events(rows, log.ticks[rows], np.full(len(rows), np.nan) if log.amount is None else log.amount[rows])


def _with_amounts(log: EventLog, rows: np.ndarray) -> Events:
    events = _events(log, rows)
    return events[~np.isnan(events.amounts)]


def _reports(log: EventLog, rows: np.ndarray) -> Reports:
    places, labels, since, until = report_spans(log.take(rows))
    return Reports(**vars(_events(log, rows[places])), labels=labels, known=since, until=until)


def _frauds(log: EventLog, rows: np.ndarray) -> Reports:
    reports = _reports(log, rows)
    return reports[reports.labels >= FRAUD_FROM]


class Archive:
    """Finds the earlier events of some nodes as slices. Only the rows of those nodes' entities are ever sorted.

    Args:
        settings: Those of the history features.
        log: The events.
        nodes: The events that may be asked about.
        entities: The hashes [N] of each entity and of each other column that is a key.
        numbers: The values [N] of each column that has a usual level.
        values: The values [N] of each history feature that another sums, by its name.
    """

    def __init__(
        self, settings: Settings, log: EventLog, nodes: np.ndarray, entities: Columns, numbers: Columns, values: Columns
    ) -> None:
        self.settings = settings
        self.entities = entities
        self.numbers = numbers
        self.log = log
        self.values = values
        self._nodes = nodes
        self._sorted: dict[tuple[View, Selection[Events]], tuple[np.ndarray, Events]] = {}

    def of_nodes(self, view: View, place: int) -> tuple["Archive", int]:
        """As `Archives`, for the nodes of this archive."""
        return self, int(self._nodes[place])

    def before(self, view: View, node: int, only: Selection[Selected]) -> Selected:
        """What `only` selects of the strictly earlier events of the node's entity or pair, in the order of time."""
        codes, events = self._by_entity(view, only)
        code = self._codes(view.by, np.array([node]))[0]
        start, stop = codes.searchsorted(code), codes.searchsorted(code, "right")
        return cast(Selected, events[start : start + events.ticks[start:stop].searchsorted(self.log.ticks[node])])

    def _codes(self, names: tuple[str, ...], nodes: np.ndarray | slice) -> np.ndarray:
        keys = np.column_stack([self.entities[name][nodes] for name in names])
        return joint_keys(keys, np.array([[0, 0, len(names) - 1]]))[:, 0]

    def _by_entity(self, view: View, only: Selection[Events]) -> tuple[np.ndarray, Events]:
        """Codes and their events, sorted by code and then by time."""
        if (view, only) not in self._sorted:
            if only is _events:
                codes = self._codes(view.key, slice(None))
                rows = np.flatnonzero(np.isin(codes, self._codes(view.by, self._nodes)))
                rows = rows[np.lexsort((self.log.ticks[rows], codes[rows]))]
            else:
                rows = self._by_entity(view, _events)[1].rows
            events = only(self.log, rows)
            self._sorted[view, only] = (self._codes(view.key, events.rows), events)
        return self._sorted[view, only]


# For a record and an event's place among those that get reasons: an archive of the record, and the event's node there.
# None if the record's rows are too many to gather, or were not kept.
Archives = Callable[[View, int], tuple[Archive, int] | None]


@dataclass(frozen=True)
class Window:
    """The span of time that ends at an event.

    Args:
        start: The first tick that is inside.
        span: Its length in words, such as `12 hours` or `day`. Empty if it is the whole past.
    """

    start: int
    span: str = ""

    def of(self, events: Events) -> Events:
        """The earlier `events` that lie inside this span of time."""
        return events[events.ticks.searchsorted(self.start) :]

    def count(self, count: int, noun: str = "event") -> str:
        """Such as `4 events in the last day`, or `4 earlier events`."""
        return f"{counted(count, noun)} in the last {self.span}" if self.span else counted(count, f"earlier {noun}")


@dataclass(frozen=True)
class Past:
    """What one feature of one event is made from: the earlier events of its entity, and the labels known by then."""

    archives: Archives
    definition: Definition
    place: int
    archive: Archive
    node: int

    @classmethod
    def of(cls, archives: Archives, definition: Definition, place: int) -> Self | None:
        """The past of the event at `place`, if its rows are at hand."""
        found = archives(definition.view, place)
        return found and cls(archives, definition, place, *found)

    @property
    def settings(self) -> Settings:
        return self.archive.settings

    @cached_property
    def now(self) -> int:
        return int(self.archive.log.ticks[self.node])

    @cached_property
    def events(self) -> Events:
        return self.archive.before(self.definition.view, self.node, _events)

    @cached_property
    def priced(self) -> Events:
        """The events that have an amount."""
        return self.archive.before(self.definition.view, self.node, _with_amounts)

    @cached_property
    def labelled(self) -> Reports:
        """The events that have a known label now."""
        return self.archive.before(self.definition.view, self.node, _reports).standing(self.now)

    @cached_property
    def frauds(self) -> Reports:
        """The events that are known as frauds now."""
        return self.archive.before(self.definition.view, self.node, _frauds).standing(self.now)

    def window(self, latest: int, longer_by: int = 0) -> Window:
        """A round span that is as long as the feature's time scale, and reaches back at least to the tick `latest`.

        A decaying sum is still moved by what came before its time scale, so a window of just that length could be
        empty and explain nothing.
        """
        scale = self.definition.cells[0].scale
        span = round_up(max(scale + longer_by, self.now - int(latest)), self.settings.clock)
        if span == FOREVER:
            return Window(NO_TICK)
        return Window(self.now - int(span), spell(int(span), self.settings.clock).removeprefix("1 "))

    def since(self, tick: int) -> str:
        """The time since `tick`. Past the feature's cap the model tells no times apart, so that is `over` the cap."""
        ticks = self.now - int(tick)
        exact = show_span(ticks, self.settings.clock)
        capped = show_span(min(ticks, self.definition.scale), self.settings.clock)
        return exact if exact == capped else f"over {capped}"
