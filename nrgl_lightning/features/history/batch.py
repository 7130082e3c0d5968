"""A whole log as the kernel's records and steps."""

from collections.abc import Iterator, Mapping

import numpy as np
from tqdm import tqdm

from nrgl_lightning.data.events import NEVER, EventLog
from nrgl_lightning.data.graph import NO_ENTITY
from nrgl_lightning.features.history.kernel import (
    AMOUNT,
    EVENT_TICK,
    KIND,
    LABEL,
    NO_RECORD,
    NUMBERS,
    RECORDS,
    REPORT_TICK,
    ROW,
    TICK,
    Kind,
)
from nrgl_lightning.features.history.layout import Layout
from nrgl_lightning.features.history.settings import report_spans

CODE_BITS = 32  # two int32 codes make the int64 code of a pair
CHUNK_STEPS = 2**14  # the steps of one call to the kernel stay in the processor's cache
PROGRESS_AFTER = 2.0  # seconds; a shorter run shows no bar


class Batch:
    """Blank records for a log's entities and pairs, and the log's events and reports in the order of their ticks.

    A superseded report is withdrawn when its span ends. Within a tick, withdrawals come before reports, as in a
    `Timeline`, so the order of rows changes nothing.

    Args:
        layout: The records that the features need.
        entities: Int32 [N] codes for each of the layout's `names`.
        numbers: Float64 [N, numbers]: the columns that are the layout's `numbers`.
        log: The events. Its reports are left out unless `labels`.
        labels: Whether reports are evidence.

    Attributes:
        memory: The records. After one spare blank of each key, those of a key stand together.
        codes: For each key, the codes of its records.
        places: For each key, where those records are in `memory`.
        records: Int64 [N, views]: where in `memory` each event's records are.
        ticks: Int64 [S]: the sorted ticks of the steps.
    """

    def __init__(
        self, layout: Layout, entities: Mapping[str, np.ndarray], numbers: np.ndarray, log: EventLog, labels: bool
    ) -> None:
        self.log = log
        self._numbers = numbers
        self.codes: dict[tuple[str, ...], np.ndarray] = {}
        self.places: dict[tuple[str, ...], range] = {}
        self.records = np.empty((len(log.ticks), len(layout.views)), np.int64)
        size = int(layout.widths.sum())
        for key, blank in layout.blanks.items():
            columns = [column for column, view in enumerate(layout.views) if view.key == key]
            codes = np.column_stack([joint_codes(entities, layout.views[column].by) for column in columns])
            present = codes != NO_ENTITY
            self.codes[key], ranks = _ranked(codes[present])
            codes[present] = size + ranks * len(blank)
            self.records[:, columns] = np.where(present, codes, NO_RECORD)
            self.places[key] = range(size, size + len(self.codes[key]) * len(blank), len(blank))
            size = self.places[key].stop
        self.memory = np.empty(size, np.int64)
        self.memory[: layout.widths.sum()] = np.concatenate(list(layout.blanks.values()))
        for key, places in self.places.items():
            self.memory[places.start : places.stop].reshape(-1, places.step)[:] = layout.blanks[key]

        rows, reports, since, until = (values[: None if labels else 0] for values in report_spans(log))
        ended = np.flatnonzero(until != NEVER)
        count = len(log.ticks)
        ticks = np.concatenate([log.ticks, until[ended], since])
        order = np.argsort(ticks, kind="stable")
        self.ticks = ticks[order]
        kinds = np.array([Kind.EVENT, Kind.WITHDRAWAL, Kind.REPORT], np.int8)
        self._kinds = kinds.repeat([count, len(ended), len(rows)])[order]
        self._rows = np.concatenate([np.arange(count), rows[ended], rows])[order]
        self._labels = np.concatenate([np.full(count, np.nan, np.float32), reports[ended], reports])[order]
        self._report_ticks = np.concatenate([log.ticks, since[ended], since])[order]

    def steps(self, start: int, stop: int | None) -> tuple[np.ndarray, np.ndarray]:
        """The kernel's `steps` and `values` for a range of the sorted steps."""
        rows = self._rows[start:stop]
        steps = np.empty((len(rows), RECORDS + self.records.shape[1]), np.int64)
        steps[:, TICK] = self.ticks[start:stop]
        steps[:, KIND] = self._kinds[start:stop]
        steps[:, EVENT_TICK] = self.log.ticks[rows]
        steps[:, REPORT_TICK] = self._report_ticks[start:stop]
        steps[:, ROW] = rows
        steps[:, RECORDS:] = self.records[rows]
        values = np.full((len(rows), NUMBERS + self._numbers.shape[1]), np.nan)
        values[:, NUMBERS:] = np.where(steps[:, [KIND]] == Kind.EVENT, self._numbers[rows], np.nan)
        if self.log.amount is not None:
            values[:, AMOUNT] = self.log.amount[rows]
        values[:, LABEL] = self._labels[start:stop]
        return steps, values

    def chunks(self, before: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The steps with a tick less than `before`, in chunks of whole ticks. A terminal shows the progress."""
        end = int(np.searchsorted(self.ticks, before))
        start = 0
        with tqdm(desc="History", total=end, unit_scale=True, delay=PROGRESS_AFTER, leave=False, disable=None) as bar:
            while start < end:
                last_tick = self.ticks[min(start + CHUNK_STEPS, end) - 1]
                stop = int(np.searchsorted(self.ticks, last_tick, side="right"))
                yield self.steps(start, stop)
                bar.update(stop - start)
                start = stop


def joint_codes(entities: Mapping[str, np.ndarray], names: tuple[str, ...]) -> np.ndarray:
    """Int64 [N]: one code for the values of one or two entities, or NO_ENTITY if any is empty."""
    joint = np.zeros(len(entities[names[0]]), np.int64)
    for name in names:
        joint = joint << CODE_BITS | entities[name]  # −1 has every bit set, so the result is negative
    return np.maximum(joint, NO_ENTITY)


def _ranked(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct codes, rising, and each code's place among them. Dense codes need no sort."""
    if codes.max(initial=0) > len(codes):
        return np.unique(codes, return_inverse=True)
    used = np.bincount(codes) > 0
    return np.flatnonzero(used), (np.cumsum(used) - 1)[codes]
