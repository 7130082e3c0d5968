"""The events of a log that a later row may still read, or a label still name."""

import heapq
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from nrgl_lightning.data.graph import NO_ENTITY
from nrgl_lightning.features.history import Report
from nrgl_lightning.serving.labels import Label, as_table, spans_by_row, with_label

TIE_TYPE = ">u8"  # big-endian, so that the bytes sort as the numbers do
ALL = 2**62  # as `max_links`, so that no event is forgotten

_tick = attrgetter("tick")


@dataclass(slots=True, eq=False)
class Event:
    """What is kept of a row. Events sort as `Stack.time_order` sorts rows."""

    tick: int
    tie: bytes
    codes: Sequence[int]  # of its entities, and then of any other keys
    amount: float
    id: bytes  # empty if it has none
    labels: tuple[Label, ...] = ()
    spans: tuple[Report, ...] = ()  # in which `labels` stood
    cells: np.ndarray | None = None  # kept only for a user's own features

    def __lt__(self, other: "Event") -> bool:
        return (self.tick, self.tie) < (other.tick, other.tie)


class RecentEvents:
    """All events inside the horizon, and each entity's last `max_links` before it.

    Args:
        num_entities: How many of an event's codes are those of entities.
        max_links: The most events that a row reads of one entity.

    Attributes:
        by_id: The events inside the horizon that have an id.
    """

    def __init__(self, num_entities: int, max_links: int) -> None:
        self.max_links = max_links
        self.by_id: dict[bytes, Event] = {}
        self._by_code: list[dict[int, list[Event]]] = [defaultdict(list) for _ in range(num_entities)]
        self._inside: list[Event] = []  # a heap

    def before(self, tick: int, entity: int, code: int) -> list[Event]:
        """The events that `link_in_time` links a row to, by the entity in place `entity` of its codes."""
        events = self._by_code[entity].get(code, [])
        stop = bisect_left(events, tick, key=_tick)
        return events[max(stop - self.max_links, 0) : stop]

    def add(self, event: Event) -> None:
        for by_code, code in zip(self._by_code, event.codes, strict=False):
            if code != NO_ENTITY:
                insort(by_code[code], event)
        heapq.heappush(self._inside, event)
        if event.id:
            self.by_id[event.id] = event

    def forget(self, earliest: int) -> None:
        """Drop all that no row from the tick `earliest` on can read."""
        while self._inside and self._inside[0].tick < earliest:
            event = heapq.heappop(self._inside)
            if self.by_id.get(event.id) is event:
                del self.by_id[event.id]
            event.id = b""
            for by_code, code in zip(self._by_code, event.codes, strict=False):
                events = by_code.get(code, [])
                del events[: max(bisect_left(events, earliest, key=_tick) - self.max_links, 0)]

    def arrays(self) -> dict[str, np.ndarray]:
        """The fields of all events, each as an array, and their labels as by `as_table`."""
        linked = (event for by_code in self._by_code for events in by_code.values() for event in events)
        events = sorted(dict.fromkeys([*linked, *self._inside]))
        cells = [event.cells for event in events if event.cells is not None]
        return {
            **({"cells": np.array(cells)} if cells else {}),
            "ticks": np.array([event.tick for event in events], np.int64),
            "ties": np.array([np.frombuffer(event.tie, TIE_TYPE) for event in events], np.uint64),
            "codes": np.array([event.codes for event in events], np.int32),
            "amounts": np.array([event.amount for event in events], np.float64),
            "ids": np.array([event.id for event in events], bytes),
            "label_events": as_table(event.labels for event in events),
        }

    def extend(self, arrays: Mapping[str, np.ndarray], earliest: int) -> None:
        """Add those events, laid out as by the method `arrays`, that a row from the tick `earliest` on can read."""
        ticks = arrays["ticks"]
        ties = arrays["ties"].astype(TIE_TYPE)
        order = np.lexsort([*ties.T[::-1], ticks])
        kept = ticks >= earliest
        old = order[~kept[order]]
        for codes in arrays["codes"].T[: len(self._by_code)]:
            rows = old[np.argsort(codes[old], kind="stable")]
            from_end = np.searchsorted(codes[rows], codes[rows], "right") - np.arange(len(rows))
            kept[rows[from_end <= self.max_links]] = True
        rows = order[kept[order]]
        table = arrays["label_events"][kept[arrays["label_events"][:, 0]]]
        labels: dict[int, tuple[Label, ...]] = defaultdict(tuple)
        for row, *label in table.tolist():
            labels[row] = with_label(labels[row], Label(*label))
        others = [arrays[name][rows].tolist() for name in ("codes", "amounts", "ids")]
        others += [[by_row.get(row, ()) for row in rows.tolist()] for by_row in (labels, spans_by_row(table))]
        others.append(list(arrays["cells"][rows]) if "cells" in arrays else [None] * len(rows))
        for fields in zip(ticks[rows].tolist(), map(np.ndarray.tobytes, ties[rows]), *others, strict=True):
            self.add(Event(*fields))
        self.forget(earliest)
