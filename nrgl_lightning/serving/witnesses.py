"""Which time a log has reached, though some of its rows have a wrong time."""

from collections import deque
from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np

from nrgl_lightning.features.history.kernel import NO_TICK

QUORUM = 5  # a few wrong times in a row do no harm, and the horizon trails a sound log by only four rows


class Witnesses:
    """The last QUORUM events to arrive. A log has reached a time only if none of them is earlier.

    Events with the same time and the same entities count as one, so a row that is sent again adds no weight.

    Args:
        events: The tick and then the entities' codes of each event so far, in the order of arrival.
    """

    def __init__(self, events: Iterable[Sequence[int]] = ()) -> None:
        self._events: deque[tuple[int, ...]] = deque(maxlen=QUORUM)
        for tick, *codes in events:
            self.add(tick, codes)

    @classmethod
    def of_table(cls, ticks: np.ndarray, codes: np.ndarray) -> Self:
        """The witnesses of a whole table with these ticks [N] and codes [N, entities], as if it had come in order."""
        late = ticks >= np.unique(ticks)[-QUORUM:][0]
        return cls(np.unique(np.column_stack([ticks[late], codes[late]]), axis=0)[-QUORUM:].tolist())

    def __len__(self) -> int:
        return len(self._events)

    @property
    def reached(self) -> int:
        """The tick that all of them have reached, or NO_TICK while they are too few."""
        return min(self._events)[0] if len(self) == QUORUM else NO_TICK

    def add(self, tick: int, codes: Sequence[int]) -> None:
        if (event := (tick, *codes)) not in self._events:
            self._events.append(event)

    def array(self) -> np.ndarray:
        """The constructor's `events`, as int64."""
        return np.array(self._events, np.int64)
