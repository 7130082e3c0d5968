"""The latest events of each entity, from which the rows of a window get their links."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nrgl_lightning.data.bags import NO_KEY
from nrgl_lightning.data.content import entity_hashes
from nrgl_lightning.data.events import NEVER, EventLog, Superseded
from nrgl_lightning.data.excerpt import Links
from nrgl_lightning.data.graph import Graph
from nrgl_lightning.data.records import Records
from nrgl_lightning.io.read.ties import graph_ties
from nrgl_lightning.utils.compiled import compiled

# What is kept of an event. MARK is its place in the whole log times REPORTS.size, plus its report's place there.
TICK, AMOUNT, REPORT_TICK, MARK, WIDTH = range(5)
REPORTS = np.array([np.nan, 0, 1], np.float32)

Found = tuple[
    np.ndarray, np.ndarray, np.ndarray
]  # kept events [E, WIDTH], and each row's start and stop [N, relations]


class Rings:
    """Takes in a log's windows in turn, and keeps the last `max_links` events of each entity."""

    def __init__(self, relations: Sequence[str], max_links: int) -> None:
        self.max_links = max_links
        self._records = {name: Records() for name in relations}
        self._count = 0
        self._superseded: list[Superseded] = []

    def add(self, graph: Graph, order: np.ndarray) -> Found:
        """Take in a window, whose rows have this `time_order`, and find what each is linked to."""
        log = graph.log
        assert log is not None
        events = np.zeros((graph.num_nodes, WIDTH), np.int64)
        events[:, TICK] = log.ticks
        events.view(np.float64)[:, AMOUNT] = np.nan if log.amount is None else log.amount
        events[:, REPORT_TICK] = NEVER if log.report_ticks is None else log.report_ticks
        events[:, MARK] = (self._count + np.arange(len(events))) * REPORTS.size
        if log.reports is not None:
            events[:, MARK] += np.nan_to_num(log.reports + 1).astype(np.int64)
        if log.superseded:
            self._superseded.append(replace(log.superseded, rows=log.superseded.rows + self._count))
        self._count += len(events)

        blank = np.zeros(1 + self.max_links * WIDTH, np.int64)
        start, stop = np.zeros((2, len(events), len(self._records)), np.int64)
        merged = [events[:0]]
        for relation, (name, records) in enumerate(self._records.items()):
            keys = entity_hashes(graph, name)
            rows = order[keys[order] != NO_KEY]
            places = records.places(keys[rows], blank)
            by_entity = np.argsort(places, kind="stable")
            rows = rows[by_entity]
            own, ends = _merge(records.memory, places[by_entity], events[rows], self.max_links)
            start[rows, relation], stop[rows, relation] = ends.T + sum(map(len, merged))
            merged.append(own)
        return np.concatenate(merged), start, stop

    def links(self, found: Found, like: EventLog) -> Links:
        """What `add` has found, as the links of a log `like` this one."""
        events, start, stop = found
        log = EventLog(
            like.clock,
            events[:, TICK],
            events.view(np.float64)[:, AMOUNT],
            REPORTS[events[:, MARK] % REPORTS.size],
            events[:, REPORT_TICK],
            superseded=self._superseded_of(events),
        )
        return Links(log, start, stop)

    def forget(self) -> None:
        """Free the entities' events, once the last window has been added."""
        self._records.clear()

    def _superseded_of(self, events: np.ndarray) -> Superseded | None:
        if not self._superseded:
            return None
        columns = zip(*(vars(one).values() for one in self._superseded), strict=True)
        return Superseded(*map(np.concatenate, columns)).among(events[:, MARK] // REPORTS.size)


def of_rows(found: Found, rows: np.ndarray) -> Found:
    """What `Rings.add` has found for some rows, without the events that none of them reads."""
    events, start, stop = found[0], found[1][rows], found[2][rows]
    edges = np.bincount(start.ravel(), minlength=len(events) + 1) - np.bincount(stop.ravel(), minlength=len(events) + 1)
    is_read = edges.cumsum()[:-1] > 0
    places = np.append(0, is_read.cumsum())
    return events[is_read], places[start], places[stop]


def joined(parts: list[Found]) -> Found:
    """The rows of all `parts`, which are used up."""
    offsets = np.cumsum([0, *(len(events) for events, _, _ in parts)])
    start, stop = (np.concatenate([part[end] + offsets[n] for n, part in enumerate(parts)]) for end in (1, 2))
    events = np.empty((offsets[-1], WIDTH), np.int64)
    while parts:
        events[offsets[len(parts) - 1] : offsets[len(parts)]] = parts[-1][0]
        parts.pop()
    return events, start, stop


def time_order(graph: Graph) -> np.ndarray:
    """The rows of a graph as it was read, in an order in which each entity's are as in `Stack.time_order`."""
    assert graph.log is not None
    ticks = graph.log.ticks
    is_tied = np.zeros(len(ticks), bool)
    for codes in graph.entities.values():
        order = np.lexsort((ticks, codes))
        same = np.flatnonzero((np.diff(ticks[order]) == 0) & (np.diff(codes[order]) == 0))
        is_tied[order[same]] = is_tied[order[same + 1]] = True
    rank = np.zeros(len(ticks), np.int64)
    if is_tied.any():
        rows = np.flatnonzero(is_tied)
        rank[rows[np.lexsort(graph_ties(graph.subgraph(rows), graph.has_ids).T[::-1])]] = np.arange(len(rows))
    return np.lexsort((rank, ticks))


@compiled
def _merge(memory: np.ndarray, places: np.ndarray, events: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Each entity's kept events followed by its new `events`, and the range [n, 2] of those that each new one reads.

    The new events are sorted by the `places` of their records, and then by time. A record is a count and up to `size`
    events, and gets the last of the merged ones.
    """
    total = len(events)
    for index in range(len(events)):
        if index == 0 or places[index] != places[index - 1]:
            total += memory[places[index]]
    merged = np.empty(total * WIDTH, np.int64)
    ends = np.empty((len(events), 2), np.int64)
    first = end = stop = 0
    for index in range(len(events)):
        place = places[index]
        is_first = index == 0 or place != places[index - 1]
        if is_first:
            first = end
            end += memory[place]
            for cell in range(memory[place] * WIDTH):
                merged[first * WIDTH + cell] = memory[place + 1 + cell]
        if is_first or events[index, TICK] != events[index - 1, TICK]:
            stop = end
        ends[index, 0], ends[index, 1] = max(first, stop - size), stop
        for cell in range(WIDTH):
            merged[end * WIDTH + cell] = events[index, cell]
        end += 1
        if index == len(events) - 1 or place != places[index + 1]:
            memory[place] = min(end - first, size)
            for cell in range(memory[place] * WIDTH):
                memory[place + 1 + cell] = merged[(end - memory[place]) * WIDTH + cell]
    return merged.reshape(-1, WIDTH), ends
