"""Rows and their label events, and what was known of them at any time."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nrgl_lightning.data.events import NEVER
from nrgl_lightning.data.graph import ANOMALY, NORMAL, UNLABELLED, Graph, exact_times
from nrgl_lightning.data.label_events import DATED, REVIEW, LabelEvents
from nrgl_lightning.data.reviews import Reviews
from nrgl_lightning.data.schema import LabelSchema, Schema
from nrgl_lightning.data.spans import as_reports, standing_spans

NO_EVENT = -1


@dataclass(frozen=True, eq=False)
class Dataset:
    """What was read. Every label that a model sees, as a target or as evidence, is derived here from `events`.

    Args:
        rows: The rows and their links, without labels.
        events: All that was said about the labels, by the label column, by label files and by reviews.
        schema: What the source's columns and labels mean.
        chances: Float64 [N]: the chance with which a queue drew each reviewed row, or NaN.
        date: The tick up to which labels are known.
        whole: The `graph`, if the source was one already.
    """

    rows: Graph
    events: LabelEvents
    schema: Schema
    chances: np.ndarray | None = None
    date: int = NEVER
    whole: Graph | None = None

    @classmethod
    def of(cls, graph: Graph) -> "Dataset":
        """The data set of a graph, in which each label is one event."""
        schema = Schema.of(graph)
        log = graph.log
        rows = np.arange(graph.num_nodes) if graph.confirmed_only else np.flatnonzero(graph.labels != UNLABELLED)
        since = np.full(len(rows), NEVER) if log is None or log.report_ticks is None else log.report_ticks[rows]
        events = LabelEvents(rows, graph.labels[rows], since, _rank(since, schema))
        if log is not None and log.events is not None:
            earlier = log.events.take(graph.labels[log.events.rows] != UNLABELLED)
            events = events.take(~np.isin(rows, earlier.rows)) + earlier
        return cls(graph.without_labels(), events, schema, whole=graph)

    @cached_property
    def graph(self) -> Graph:
        """The rows with their `labels`, and in a log with the labels that are evidence about later rows.

        A review is the label of a row that has no other, and that label is verified.
        """
        if self.whole is not None:
            return self.whole
        labels = self.labels.copy()
        verified = self.rows.verified
        answers = self.reviews.take(labels[self.reviews.nodes] == UNLABELLED)
        if len(answers):
            labels[answers.nodes] = answers.answers
            verified = np.zeros(len(labels), bool) if verified is None else verified.copy()
            verified[answers.nodes] = True
        log = self.rows.log
        if log is not None and self.schema.labels.are_evidence:
            events = evidence(self.events, log.ticks, self.schema.labels, self.date)
            spans = standing_spans(events.rows, events.labels, events.since, events.rank)
            reports, report_ticks, superseded = as_reports(spans, len(labels), log.silent)
            log = replace(log, reports=reports, report_ticks=report_ticks, superseded=superseded, events=events)
        return replace(self.rows, labels=labels, verified=verified, log=log)

    @cached_property
    def labels(self) -> np.ndarray:
        """Int8 [N]: each row's given label at `date`. That is its latest event, reviews apart."""
        blank = NORMAL if self.schema.labels.blank == "unreported" else UNLABELLED
        return np.append(self.events.labels, blank).astype(np.int8)[self._latest]

    @cached_property
    def known_from(self) -> np.ndarray:
        """Int64 [N]: the tick from which each of `labels` is known, or NEVER if nothing tells."""
        return np.where(
            self._latest == NO_EVENT, self._after_delay(), np.append(self.events.since, NEVER)[self._latest]
        )

    @cached_property
    def reviews(self) -> Reviews:
        """The re-checked labels. A hand-picked one with a time of its own counts only from that time."""
        events = self.events.take(self.events.rank >= REVIEW)
        chances = np.full(len(events.rows), np.nan) if self.chances is None else self.chances[events.rows]
        is_later = (events.rank == REVIEW + DATED) & (events.since > self.date) & np.isnan(chances)
        return Reviews(events.rows, events.labels, chances).take(~is_later)

    @property
    def last_tick(self) -> int:
        """The latest time of a row or of a dated label.

        Where only frauds are evidence, a verdict on a row that was never a fraud says nothing, and may be dated ahead.
        """
        assert self.rows.log is not None
        events = self.events
        is_shown = (events.rank == DATED) & (events.since <= self.date)
        if self.rows.log.silent:
            is_shown &= (events.labels != NORMAL) | np.isin(events.rows, events.rows[events.labels == ANOMALY])
        ticks = np.concatenate([self.rows.log.ticks, events.since[is_shown]])
        return int(ticks[ticks != NEVER].max())

    def as_of(self, time: float, labels_until: int | None = None) -> "Dataset":
        """What an export at `time` would have held: the rows, transfers and labels up to then.

        The time is a tick where the rows have a clock. With `labels_until`, the labels are those of that later tick.
        """
        earlier = self.take(np.flatnonzero(exact_times(self.rows) <= time))
        if self.rows.log is None:
            return earlier
        return replace(
            earlier.labels_as_of(int(time) if labels_until is None else labels_until),
            rows=earlier.rows.until(int(time)),
        )

    def before(self, time: float) -> "Dataset":
        """`as_of` the last moment before `time`."""
        return self.as_of(np.nextafter(time, -np.inf) if self.rows.log is None else time - 1)

    def labels_as_of(self, tick: int) -> "Dataset":
        """The same rows, with only the labels that were known at `tick`."""
        return replace(self, date=min(tick, self.date), whole=None)

    def take(self, nodes: np.ndarray) -> "Dataset":
        """The data set of `nodes` alone, renumbered in the order given."""
        chances = None if self.chances is None else self.chances[nodes]
        return replace(
            self, rows=self.rows.subgraph(nodes), events=self.events.among(nodes), chances=chances, whole=None
        )

    def changed(self, change: Callable[[Graph], Graph]) -> "Dataset":
        """The data set after a `change` of its relations or its notes."""
        return replace(self, rows=change(self.rows), whole=self.whole and change(self.whole))

    def with_events(self, events: LabelEvents) -> "Dataset":
        """The data set with other label events."""
        return replace(self, events=events, whole=None)

    def without_reopenings(self) -> "Dataset":
        """The data set without the dated events that make a row unknown again."""
        reopens = (self.events.rank == DATED) & (self.events.labels == UNLABELLED)
        return self.with_events(self.events.take(~reopens)) if reopens.any() else self

    def without_reviews(self) -> "Dataset":
        """The data set with the given labels alone."""
        return self.with_events(self.events.take(self.events.rank < REVIEW)) if len(self.reviews) else self

    def relabelled(self, labels: np.ndarray) -> "Dataset":
        """The data set as if its rows had been given these `labels` [N]. An UNLABELLED row loses its review too.

        A changed label is known when the row's own was. Where only frauds are reported, a new one takes as long as
        the median report.
        """
        log = self.rows.log
        is_changed = labels != self.graph.labels
        rows = np.flatnonzero(is_changed)
        since = self.known_from
        if log is not None and log.silent:
            reported = (self.labels == ANOMALY) & (since != NEVER) & (log.ticks != NEVER)
            since = np.full(len(labels), NEVER)
            if reported.any():
                usual = int(np.median((self.known_from - log.ticks)[reported]))
                since[log.ticks != NEVER] = log.ticks[log.ticks != NEVER] + usual
        events = self.events
        stays = np.where(events.rank >= REVIEW, labels[events.rows] != UNLABELLED, ~is_changed[events.rows])
        return self.with_events(
            events.take(stays) + LabelEvents(rows, labels[rows], since[rows], _rank(since[rows], self.schema))
        )

    @cached_property
    def _latest(self) -> np.ndarray:
        """Int64 [N]: the place in `events` of each row's latest event at `date`, reviews apart, or NO_EVENT.

        An event of which nothing tells the time counts as known, and as earlier than any other.
        """
        events = self.events
        places = np.flatnonzero((events.rank < REVIEW) & ((events.since <= self.date) | (events.since == NEVER)))
        latest = np.full(self.rows.num_nodes, NO_EVENT)
        latest[events.rows[places]] = places
        rivals = places[np.bincount(events.rows[places], minlength=len(latest))[events.rows[places]] > 1]
        rivals = rivals[np.lexsort((events.since[rivals], events.rank[rivals], events.rows[rivals]))]
        winners = rivals[np.diff(events.rows[rivals], append=NO_EVENT) != 0]
        latest[events.rows[winners]] = winners
        return latest

    def _after_delay(self) -> np.ndarray:
        log = self.rows.log
        return np.full(self.rows.num_nodes, NEVER) if log is None else after_delay(log.ticks, log.delay)


def evidence(events: LabelEvents, ticks: np.ndarray, labels: LabelSchema, date: int = NEVER) -> LabelEvents:
    """The events up to `date` of rows at `ticks`. After a fixed delay, an unreported row is normal."""
    if labels.presume_normal:
        spoken_for = events.rows[events.rank <= (DATED if labels.are_dated else 0)]
        rows = np.flatnonzero(np.bincount(spoken_for, minlength=len(ticks)) == 0)
        events = LabelEvents.undated(rows, np.full(len(rows), NORMAL), after_delay(ticks, labels.delay)[rows]) + events
    return events.take((events.since <= date) & (events.since != NEVER))


def after_delay(ticks: np.ndarray, delay: int | None) -> np.ndarray:
    """When the labels of rows at these `ticks` are known, if they have no time of their own."""
    return np.full(len(ticks), NEVER) if delay is None else np.where(ticks == NEVER, NEVER - delay, ticks) + delay


def _rank(since: np.ndarray, schema: Schema) -> np.ndarray:
    """The ranks of events that no table gave. A time counts as an event's own if the schema's labels are dated."""
    return np.where((since != NEVER) & schema.labels.are_dated, DATED, 0).astype(np.int8)
