"""The raw rows that came before an event, for the few events that get reasons."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nrgl_lightning.data.clock import show_span
from nrgl_lightning.data.events import NEVER, EventLog
from nrgl_lightning.data.graph import Graph
from nrgl_lightning.features.history.batch import joint_codes
from nrgl_lightning.features.history.kernel import FRAUD_FROM, NO_TICK
from nrgl_lightning.features.history.layout import FOREVER, Definition, View
from nrgl_lightning.features.history.scales import round_up, spell
from nrgl_lightning.features.history.settings import Settings, log_of
from nrgl_lightning.features.wording import counted


@dataclass(frozen=True)
class Events:
    """Rows of a log. Each array has one value per row."""

    rows: np.ndarray  # their places in the graph
    ticks: np.ndarray
    amounts: np.ndarray  # NaN is an empty cell
    labels: np.ndarray  # NaN is none
    known: np.ndarray  # the tick of the label's report, or NEVER

    @classmethod
    def of(cls, log: EventLog, rows: np.ndarray) -> "Events":
        def column(values: np.ndarray | None, empty: float) -> np.ndarray:
            return np.full(len(rows), empty) if values is None else values[rows]

        labels = column(log.reports, np.nan)
        known = np.where(np.isnan(labels), NEVER, column(log.report_ticks, NEVER))
        return cls(rows, log.ticks[rows], column(log.amount, np.nan), labels, known)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: slice | np.ndarray) -> "Events":
        return Events(*(values[which] for values in vars(self).values()))


Selection = Callable[[Events], np.ndarray]


def _with_amounts(events: Events) -> np.ndarray:
    return ~np.isnan(events.amounts)


def _frauds(events: Events) -> np.ndarray:
    return events.labels >= FRAUD_FROM


class Archive:
    """Finds the earlier events of some nodes as slices. Only the rows of those nodes' entities are ever sorted.

    Args:
        settings: Those of the history features.
        graph: The log.
        values: The values [N] of each history feature, by its name.
        nodes: The events that may be asked about.
    """

    def __init__(self, settings: Settings, graph: Graph, values: dict[str, np.ndarray], nodes: np.ndarray) -> None:
        self.settings = settings
        self.entities = graph.entities
        self.log = log_of(graph)
        self.values = values
        self._nodes = nodes
        self._sorted: dict[tuple[View, Selection | None], tuple[np.ndarray, Events]] = {}

    def before(self, view: View, node: int, only: Selection | None = None) -> Events:
        """The strictly earlier events of the node's entity or pair, or `only` some of them, in the order of time."""
        codes, events = self._by_entity(view, only)
        code = self._codes(view, np.array([node]))[0]
        start, stop = codes.searchsorted([code, code + 1])
        return events[start : start + events.ticks[start:stop].searchsorted(self.log.ticks[node])]

    def _codes(self, view: View, nodes: np.ndarray) -> np.ndarray:
        return joint_codes({name: self.entities[name][nodes] for name in view.by}, view.by)

    def _by_entity(self, view: View, only: Selection | None) -> tuple[np.ndarray, Events]:
        """Codes and their events, sorted by code and then by time."""
        if (view, only) not in self._sorted:
            if only is None:
                codes = joint_codes(self.entities, view.key)
                rows = np.flatnonzero(np.isin(codes, self._codes(view, self._nodes)))
                rows = rows[np.lexsort((self.log.ticks[rows], codes[rows]))]
                self._sorted[view, only] = (codes[rows], Events.of(self.log, rows))
            else:
                codes, events = self._by_entity(view, None)
                kept = only(events)
                self._sorted[view, only] = (codes[kept], events[kept])
        return self._sorted[view, only]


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
        """Those of some earlier events that are inside."""
        return events[events.ticks.searchsorted(self.start) :]

    def count(self, count: int, noun: str = "event") -> str:
        """Such as `4 events in the last day`, or `4 earlier events`."""
        return f"{counted(count, noun)} in the last {self.span}" if self.span else counted(count, f"earlier {noun}")


@dataclass(frozen=True)
class Past:
    """What one feature of one event is made from: the earlier events of its entity, and the labels known by then."""

    archive: Archive
    definition: Definition
    node: int

    @property
    def settings(self) -> Settings:
        return self.archive.settings

    @cached_property
    def now(self) -> int:
        return int(self.archive.log.ticks[self.node])

    @cached_property
    def events(self) -> Events:
        return self.archive.before(self.definition.view, self.node)

    @cached_property
    def priced(self) -> Events:
        """The events that have an amount."""
        return self.archive.before(self.definition.view, self.node, _with_amounts)

    @cached_property
    def is_labelled(self) -> np.ndarray:
        """Which of `events` have a label that is known by now."""
        return self.events.known < self.now

    @cached_property
    def frauds(self) -> Events:
        """The events that are known by now to be frauds."""
        frauds = self.archive.before(self.definition.view, self.node, _frauds)
        return frauds[frauds.known < self.now]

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
