"""Passing a log through the kernel, in one window of time or in several."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from tqdm import tqdm

from nrgl_lightning.data.events import NEVER, EventLog
from nrgl_lightning.data.records import Records
from nrgl_lightning.data.spans import report_spans
from nrgl_lightning.features.history.kernel import (
    AMOUNT,
    EVENT_TICK,
    KIND,
    LABEL,
    NUMBERS,
    RECORDS,
    REPORT_TICK,
    ROW,
    TICK,
    Kind,
    Program,
    sweep,
)
from nrgl_lightning.features.history.layout import Layout

CHUNK_STEPS = 2**14  # the steps of one call to the kernel stay in the processor's cache
PROGRESS_AFTER = 2.0  # seconds; a shorter run shows no bar


@dataclass(frozen=True)
class Actions:
    """What happens to events, and when. Each array has one value per step of the kernel."""

    ticks: np.ndarray
    kinds: np.ndarray
    rows: np.ndarray  # the events
    labels: np.ndarray  # float32: that of the report that is added or withdrawn
    report_ticks: np.ndarray

    @classmethod
    def of(cls, ticks: np.ndarray, spans: tuple[np.ndarray, ...]) -> "Actions":
        """The events at `ticks`, and the reports in `spans`. A superseded report is withdrawn when its span ends."""
        rows, labels, since, until = spans
        ended = until != NEVER
        counts = [len(ticks), int(ended.sum()), len(rows)]
        return cls(
            np.concatenate([ticks, until[ended], since]),
            np.array([Kind.EVENT, Kind.WITHDRAWAL, Kind.REPORT], np.int8).repeat(counts),
            np.concatenate([np.arange(len(ticks)), rows[ended], rows]),
            np.concatenate([np.full(len(ticks), np.nan), labels[ended], labels], dtype=np.float32),
            np.concatenate([ticks, since[ended], since]),
        )

    def __getitem__(self, which: np.ndarray | slice) -> "Actions":
        return Actions(*(values[which] for values in vars(self).values()))


class Sweeper:
    """Gives the features of a log's windows in turn. It keeps the records, and the reports that are still to come.

    Within a tick, withdrawals come before reports, so the order of rows changes nothing.

    Args:
        layout: The records that the features need.
        program: What the kernel keeps and reads.
        labels: Whether reports are evidence.
    """

    def __init__(self, layout: Layout, program: Program, labels: bool) -> None:
        self.layout = layout
        self.program = program
        self.labels = labels
        self._records = Records()
        self._waiting = np.empty((0, RECORDS + len(layout.views)), np.int64), np.empty((0, len(program.units)))

    def features(self, keys: np.ndarray, numbers: np.ndarray, log: EventLog) -> np.ndarray:
        """Float32 [N, F] for a window whose rows are all later than those of the earlier windows.

        Args:
            keys: Uint64 [N, names]: the hashes of the layout's `names`.
            numbers: Float64 [N, numbers]: the columns that are the layout's `numbers`.
            log: The events and their reports.
        """
        places = self.layout.record_keys(keys).view(np.int64)
        for column, view in enumerate(self.layout.views):
            places[:, column] = self._records.places(places[:, column], self.layout.blanks[view.key])
        actions = Actions.of(log.ticks, tuple(values[: None if self.labels else 0] for values in report_spans(log)))
        actions = actions[np.argsort(actions.ticks, kind="stable")]
        end = int(np.searchsorted(actions.ticks, log.ticks.max(), "right"))

        def with_waiting(own: Actions, last: int) -> tuple[np.ndarray, ...]:
            """The steps and values of `own`, merged with those that have waited for a tick up to `last`."""
            arrays = _steps(own, places, numbers, log)
            due = np.searchsorted(self._waiting[0][:, TICK], last, "right")
            if not due:
                return arrays
            steps, values = (np.concatenate([old[:due], new]) for old, new in zip(self._waiting, arrays, strict=True))
            self._waiting = self._waiting[0][due:], self._waiting[1][due:]
            order = np.lexsort((steps[:, KIND], steps[:, TICK]))
            return steps[order], values[order]

        out = np.empty((len(keys), len(self.program.readings)), np.float32)
        for chunk in _chunks(actions[:end]):
            sweep(self.program, self._records.memory, *with_waiting(chunk, chunk.ticks[-1]), out)
        steps, values = with_waiting(actions[end:], NEVER)
        self._waiting = steps, values
        return out


def _chunks(actions: Actions) -> Iterator[Actions]:
    """Chunks of whole ticks. A terminal shows the progress."""
    end = len(actions.ticks)
    start = 0
    with tqdm(desc="History", total=end, unit_scale=True, delay=PROGRESS_AFTER, leave=False, disable=None) as bar:
        while start < end:
            stop = int(np.searchsorted(actions.ticks, actions.ticks[min(start + CHUNK_STEPS, end) - 1], "right"))
            yield actions[start:stop]
            bar.update(stop - start)
            start = stop


def _steps(actions: Actions, places: np.ndarray, numbers: np.ndarray, log: EventLog) -> tuple[np.ndarray, np.ndarray]:
    """The kernel's `steps` and `values`."""
    rows = actions.rows
    steps = np.empty((len(rows), RECORDS + places.shape[1]), np.int64)
    steps[:, TICK] = actions.ticks
    steps[:, KIND] = actions.kinds
    steps[:, EVENT_TICK] = log.ticks[rows]
    steps[:, REPORT_TICK] = actions.report_ticks
    steps[:, ROW] = rows
    steps[:, RECORDS:] = places[rows]
    values = np.empty((len(rows), NUMBERS + numbers.shape[1]))
    values[:, AMOUNT] = np.nan if log.amount is None else log.amount[rows]
    values[:, LABEL] = actions.labels
    values[:, NUMBERS:] = numbers[rows]
    return steps, values
