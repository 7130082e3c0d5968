"""How far a log has come: in its journal, in time, and in its labels."""

import json
from bisect import insort
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from nrgl_lightning.data.events import NEVER
from nrgl_lightning.data.graph import ANOMALY
from nrgl_lightning.features.history.kernel import NO_TICK
from nrgl_lightning.serving.store.edits import Edits

QUORUM = 5  # This many rows in a row must reach a time before the horizon moves, so a few wrong times do no harm.
RECENT_TIMES = 1000  # This many latest times are enough to judge the pause after them.


@dataclass
class Progress:
    """A summary of the log so far. It is written out with the histories, so that a start reads no event.

    Args:
        applied: The last of the journal's changes that the histories have.
        now: The tick that QUORUM events in a row have reached. So a row with a wrong time cannot move it.
        witnesses: The tick and the keys of the last events to arrive. Equal ones count once, as a retry must.
        floor: The tick before which the histories cannot be changed, if they came from an earlier format.
        first: The earliest tick.
        recent: The latest ticks, rising and distinct.
        events: How many there are.
        reports: How many labels later rows can read.
        frauds: How many of those are frauds.
        last_fraud: The tick of the latest event that had one.
    """

    applied: int = 0
    now: int = NO_TICK
    witnesses: list[list[int]] = field(default_factory=list)
    floor: int = NO_TICK
    first: int = NEVER
    recent: list[int] = field(default_factory=list)
    events: int = 0
    reports: int = 0
    frauds: int = 0
    last_fraud: int = NO_TICK

    @classmethod
    def of(cls, text: str) -> Self:
        """The inverse of `text`."""
        return cls(**json.loads(text))

    def text(self) -> str:
        return json.dumps(vars(self))

    @property
    def is_whole(self) -> bool:
        """Whether the histories hold each event, and not just the sums of the early ones."""
        return self.floor == NO_TICK

    def note(self, edits: Edits) -> None:
        """Count what has changed."""
        if removed := edits.removed:
            self.events -= len(removed)
            self._count(removed.ticks, removed.spans, -1)
            self.recent = sorted(set(self.recent) - set(removed.ticks.tolist()))
        if added := edits.added:
            self.events += len(added)
            self._count(added.ticks, added.spans, 1)
            self._reach(added.ticks, added.keys)
        if edits.relabelled:
            events, spans = edits.relabelled
            self._count(events.ticks, events.spans, -1)
            self._count(events.ticks, spans, 1)

    def _count(self, ticks: np.ndarray, spans: tuple[np.ndarray, ...], sign: int) -> None:
        if len(spans[0]):
            frauds = ticks[spans[0][spans[1] == ANOMALY]]
            self.reports += sign * len(spans[0])
            self.frauds += sign * len(frauds)
            self.last_fraud = int(frauds.max(initial=self.last_fraud))

    def _reach(self, ticks: np.ndarray, keys: np.ndarray) -> None:
        self.first = min(self.first, int(ticks.min()))
        for tick in set(ticks[-RECENT_TIMES:].tolist()) | {int(ticks.max())}:
            if not self.recent or tick > self.recent[-1] or tick not in self.recent:
                insort(self.recent, tick)
        del self.recent[:-RECENT_TIMES]
        for tick, own in zip(ticks[-RECENT_TIMES:].tolist(), keys[-RECENT_TIMES:].tolist(), strict=True):
            if [tick, *own] not in self.witnesses:
                self.witnesses = [*self.witnesses, [tick, *own]][-QUORUM:]
                if len(self.witnesses) == QUORUM:
                    self.now = max(self.now, min(self.witnesses)[0])
