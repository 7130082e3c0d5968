"""Reading from the streams what some events know of their past: features, links, and the facts behind reasons."""

import math
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from nrgl_lightning.data.events import NEVER, EventLog
from nrgl_lightning.data.excerpt import Links
from nrgl_lightning.data.spans import with_reports
from nrgl_lightning.features.history.kernel import (
    AMOUNT,
    KIND,
    LABEL,
    NO_RECORD,
    NUMBERS,
    RECORDS,
    ROW,
    TICK,
    Kind,
    sweep,
)
from nrgl_lightning.features.history.layout import View
from nrgl_lightning.features.history.past import Archive, Archives
from nrgl_lightning.serving.store.events import Events
from nrgl_lightning.serving.store.shelf import FIRST, Shelf, TooLong
from nrgl_lightning.serving.store.streams import NUMBER_BITS, OF_EVENTS, OF_REPORTS, Loaded, Streams, grouped
from nrgl_lightning.utils.compiled import compiled

MAX_ARCHIVED_CHUNKS = 2000  # A reason reads at most this many chunks of one record. More would hold up the next row.


@dataclass(frozen=True)
class Recall:
    """What events read as of their own times.

    Args:
        features: Float32 [n, F].
        ids: [n, views] The streams of their records, as by `Streams.ids`.
        loaded: What was read of those.
        owners: [n, views] The place in `loaded` of each of `ids`.
        stops: [n, views] The place in `loaded.rows` of its first step that is not earlier than the event.
    """

    features: np.ndarray
    ids: np.ndarray
    loaded: Loaded
    owners: np.ndarray
    stops: np.ndarray

    @classmethod
    def of(cls, streams: Streams, shelf: Shelf, events: Events, links: int = 0) -> "Recall":
        """Read the records of `events`, and enough of their entities' streams for so many `links`."""
        return cls._of_sorts(streams, shelf, events, streams.exists, links)

    @classmethod
    def summed_of(cls, streams: Streams, shelf: Shelf, events: Events) -> np.ndarray:
        """`summed` for `events`. It reads only the few streams that those features need."""
        return cls._of_sorts(streams, shelf, events, streams.exists & streams.gives_summed, 0).summed(streams)

    @classmethod
    def _of_sorts(cls, streams: Streams, shelf: Shelf, events: Events, is_read: np.ndarray, links: int) -> "Recall":
        ids = streams.ids(events.keys)
        sorts = streams.view_sorts[:, None] + np.array([OF_EVENTS, OF_REPORTS])
        rows, views, halves = ((ids != 0)[..., None] & is_read[sorts]).nonzero()
        wanted = ids[rows, views] + halves
        order, firsts, owners = grouped(wanted, events.ticks[rows])
        rows, views, halves = rows[order], views[order], halves[order]
        ticks = events.ticks[rows]
        since = [(tick, -1) for tick in ticks[firsts].tolist()]
        until = [(tick, 0) for tick in ticks[np.append(firsts[1:], len(ticks))[: len(firsts)] - 1].tolist()]
        loaded = streams.load(shelf, wanted[order[firsts]], sorts[views[firsts], halves[firsts]], since, until, links)
        stops = _stops(loaded.rows, loaded.offsets, owners, ticks)

        width = loaded.cells.shape[1]
        memory = np.zeros((*ids.shape, 2, width), np.int64)
        memory[rows, views, halves] = streams.cells_at(loaded, owners, stops)
        steps = np.zeros((len(ids), RECORDS + ids.shape[1]), np.int64)  # of the kind QUERY
        steps[:, TICK], steps[:, ROW] = events.ticks, np.arange(len(ids))
        steps[:, RECORDS:] = np.where(ids, width * np.arange(ids.size).reshape(ids.shape), NO_RECORD)
        features = np.empty((len(ids), len(streams.program.readings)), np.float32)
        sweep(streams.program, memory.sum(2).ravel(), steps, events.values, features)
        found = np.zeros((2, *ids.shape, 2), np.int64)
        found[:, rows, views, halves] = owners, stops
        return cls(features, ids, loaded, *found[..., OF_EVENTS])

    def summed(self, streams: Streams) -> np.ndarray:
        """The features that cells sum, as a step holds them."""
        program = streams.program
        return np.where(self.ids[:, program.readings["record"][program.summed]], self.features[:, program.summed], 0)


@dataclass(frozen=True)
class Recalled:
    """The `LongerLog` of some events, which are numbered by their places.

    Args:
        streams: What reads the shelf.
        shelf: The histories.
        events: The events.
        recall: What they read, with their links.
        relations: The view of each relation's entity.
        max_links: The most links that an event gets from one entity.
        is_whole: Whether the streams go back to the log's start.
    """

    streams: Streams
    shelf: Shelf
    events: Events
    recall: Recall
    relations: list[int]
    max_links: int
    is_whole: bool

    @cached_property
    def _links(self) -> Links:
        loaded, stop = self.recall.loaded, self.recall.stops.take(self.relations, 1)
        start = np.maximum(loaded.offsets[self.recall.owners.take(self.relations, 1)], stop - self.max_links)
        return Links(as_log(self.streams, loaded)[0], np.minimum(start, stop), stop)

    def links(self, rows: np.ndarray) -> Links:
        return self._links.take(rows)

    def history(self, features: Any, rows: np.ndarray) -> np.ndarray:
        return self.recall.features[rows]

    def archives(self, features: Any, rows: np.ndarray) -> Archives:
        return cache(lambda view, place: self._archive(view, int(rows[place])) if self.is_whole else None)

    def earlier(self, row: int, view: int, budget: float = math.inf) -> tuple[EventLog, np.ndarray]:
        """`as_log` for all earlier events in one of an event's records."""
        streams, tick = self.streams, int(self.events.ticks[row])
        halves = np.flatnonzero(streams.exists[streams.view_sorts[view] :][:2] & (self.recall.ids[row, view] != 0))
        since, until = [FIRST] * len(halves), [(tick, 0)] * len(halves)
        ids, sorts = self.recall.ids[row, view] + halves, streams.view_sorts[view] + halves
        loaded = streams.load(self.shelf.fork(budget), ids, sorts, since, until)
        log, steps = as_log(streams, loaded)
        kept = np.flatnonzero((loaded.owners == 0) & (log.ticks < tick))
        return log.take(kept), steps[kept]

    def _archive(self, view: View, row: int) -> tuple[Archive, int] | None:
        """An archive of the record's earlier events, which ends in the event itself."""
        streams, events = self.streams, self.events
        layout = streams.history.layout
        try:
            log, steps = self.earlier(row, layout.views.index(view), MAX_ARCHIVED_CHUNKS)
        except TooLong:
            return None
        keys = events.keys[[row] * (len(steps) + 1)]
        keys[:-1, streams.entity_places] = steps[:, streams.entities].view(np.uint64)
        for own, by in zip(view.key, view.by, strict=True):
            keys[:-1, layout.names.index(own)] = keys[-1, layout.names.index(by)]
        floats = steps.view(np.float64)
        values = np.vstack([floats[:, RECORDS : streams.summed.start], events.values[row]])
        summed = np.vstack([floats[:, streams.summed], np.zeros(len(layout.summed))])
        log = with_last(log, int(events.ticks[row]), values[-1, AMOUNT])
        return streams.history.archive(log, keys, values[:, NUMBERS:], summed, np.array([len(steps)])), len(steps)


def as_log(streams: Streams, loaded: Loaded) -> tuple[EventLog, np.ndarray]:
    """A log with a row for each loaded step, and those steps. Events of one tick are put in the order of their ties.

    An event's row has the reports that were loaded with its stream.
    """
    owners = loaded.owners
    steps = loaded.rows
    is_report = (loaded.sorts[owners] % 2 == OF_REPORTS) & (steps[:, KIND] != Kind.EVENT)
    reports = steps[is_report]
    if (steps[1:, TICK] == steps[:-1, TICK]).any():
        steps = steps[np.lexsort((*steps[:, streams.ties].view(np.uint64).T[::-1], steps[:, TICK], owners))]
    log = EventLog(streams.history.settings.clock, steps[:, TICK], steps.view(np.float64)[:, RECORDS + AMOUNT])
    if not len(reports):
        return log, steps
    # A stream of reports follows that of its events, and in it a report is followed by its withdrawal.
    events = owners << NUMBER_BITS | steps[:, ROW]
    wanted = (owners[is_report] - 1) << NUMBER_BITS | reports[:, ROW]
    order = events.argsort()
    rows = order[np.searchsorted(events, wanted, sorter=order).clip(max=len(order) - 1)]
    found = np.flatnonzero(events[rows] == wanted)
    found = found[rows[found].argsort(kind="stable")]
    rows, reports = rows[found], reports[found]
    until = np.full(len(rows), NEVER)
    until[:-1] = np.where(rows[1:] == rows[:-1], reports[1:, TICK], NEVER)
    begins = reports[:, KIND] != Kind.WITHDRAWAL
    labels = reports.view(np.float64)[begins, RECORDS + LABEL]
    return with_reports(log, (rows[begins], labels, reports[begins, TICK], until[begins])), steps


def with_last(log: EventLog, tick: int, amount: float) -> EventLog:
    """The log with one more event, which has no report."""
    assert log.amount is not None
    reports = np.full(len(log.ticks), np.nan, np.float32) if log.reports is None else log.reports
    report_ticks = np.full(len(log.ticks), NEVER) if log.report_ticks is None else log.report_ticks
    return replace(
        log,
        ticks=np.append(log.ticks, tick),
        amount=np.append(log.amount, amount),
        reports=np.append(reports, np.float32(np.nan)),
        report_ticks=np.append(report_ticks, NEVER),
    )


@compiled
def _stops(steps: np.ndarray, offsets: np.ndarray, owners: np.ndarray, ticks: np.ndarray) -> np.ndarray:
    """For each of the streams `owners` and its one of `ticks`, both rising, the first step that is not earlier."""
    stops = np.empty(len(owners), np.int64)
    stop = 0
    for place, owner in enumerate(owners):
        stop = max(stop, offsets[owner])
        while stop < offsets[owner + 1] and steps[stop, 0] < ticks[place]:  # column 0 is TICK
            stop += 1
        stops[place] = stop
    return stops
