"""The warnings of `predict`, for rows that come one at a time. None is given twice, and none needs growing memory."""

from collections.abc import Iterable

import numpy as np

from nrgl_lightning.data.columns import Column
from nrgl_lightning.data.events import NEVER
from nrgl_lightning.data.graph import UNLABELLED, Graph, row_ids
from nrgl_lightning.data.inputs import Inputs
from nrgl_lightning.data.schema import Schema
from nrgl_lightning.data.unknown import MAX_NAMED, MOST
from nrgl_lightning.errors import InputError
from nrgl_lightning.io.read.cautions import no_known_labels
from nrgl_lightning.io.read.history import gap_lines, recent_times
from nrgl_lightning.io.read.row import ORIGIN, Row
from nrgl_lightning.labels.backtest import LEAST_ROWS, LEAST_ROWS_WITH_HISTORY

BATCH_CELLS = 200  # of a category column, which are judged together as a table's would be
HAS_REPORTS = -1  # in place of the number of rows that a log has had without any report


def count_unlabelled(report_ticks: np.ndarray | None) -> int:
    """How many rows a log has, or HAS_REPORTS if one of them has a report or the model reads none."""
    return HAS_REPORTS if report_ticks is None or (report_ticks != NEVER).any() else len(report_ticks)


class Watch:
    """Sees what a `Scorer` is given, and returns the lines to warn of.

    Args:
        schema: The model's schema.

    Attributes:
        unlabelled: `count_unlabelled` of all rows so far.
    """

    def __init__(self, schema: Schema, inputs: Inputs) -> None:
        self.schema = schema
        self.unlabelled = 0 if schema.labels.are_evidence else HAS_REPORTS
        self._least_rows = LEAST_ROWS
        self._past = np.empty(0)  # the last times of the history, until a later row has come
        self._said: set[str] = set()
        self._lacks_labels = False
        columns = enumerate(inputs.columns)
        self._columns = {place: _ColumnWatch(inputs, column) for place, column in columns if column.kind == "category"}

    def history(self, origin: str, ticks: np.ndarray, unlabelled: int) -> list[str]:
        """Start from a history, which has rows at these `ticks`."""
        if self.schema.labels.are_evidence:
            self.unlabelled = unlabelled
        if len(ticks):
            self._least_rows = LEAST_ROWS_WITH_HISTORY
            self._past = recent_times(ticks)
        return self._missing_labels(origin)

    def scored(self, row: Row) -> list[str]:
        """As in `predict`, only the categories of scored rows are checked, and not those of the history."""
        lines = self._seen(row)
        for place, watch in self._columns.items():
            if not np.isnan(row.x[place]):
                lines += watch.see(row.words[watch.column.name], int(row.x[place]))
        return lines

    def added(self, row: Row, is_new: bool) -> list[str]:
        """Count a row that has joined the log, unless it was there already."""
        self.labelled(row.report_tick)
        if self.unlabelled != HAS_REPORTS:
            self.unlabelled += is_new
        return self._seen(row) + self._missing_labels(ORIGIN)

    def labelled(self, report_tick: int) -> None:
        """Note a label that is known from `report_tick` on."""
        if report_tick != NEVER:
            self.unlabelled = HAS_REPORTS

    def _seen(self, row: Row) -> list[str]:
        lines = self._once(row.warnings)
        clock = self.schema.clock
        if clock and len(self._past) and row.ticks > self._past[-1]:
            times = np.append(self._past, row.ticks) / clock.ticks_per_unit
            lines += gap_lines(ORIGIN, times[:-1], times[-1:], clock.dates)
            self._past = np.empty(0)
        return lines

    def _once(self, lines: Iterable[str]) -> list[str]:
        new = [line for line in lines if line not in self._said]
        self._said.update(new)
        return new

    def _missing_labels(self, origin: str) -> list[str]:
        if self._lacks_labels or self.unlabelled < self._least_rows:
            return []
        self._lacks_labels = True
        return [no_known_labels(origin)]


class _ColumnWatch:
    """Names the first MAX_NAMED unknown values of a category column, and says once if they come to be most of it."""

    def __init__(self, inputs: Inputs, column: Column) -> None:
        self.inputs = inputs
        self.column = column
        self._named: set[str] = set()
        self._batch: list[str] = []
        self._unlisted = 0
        self._alarmed = False

    def see(self, word: str, code: int) -> list[str]:
        """Lines on one filled cell, which the model reads as `code`."""
        lines = []
        is_unlisted = code == len(self.column.categories)
        may_name = is_unlisted and len(self._named) < MAX_NAMED and word not in self._named
        if may_name and (lines := self._check(ORIGIN, [word])):
            self._named.add(word)
        self._batch.append(word)
        self._unlisted += is_unlisted
        return lines + self._end_batch() if len(self._batch) == BATCH_CELLS else lines

    def _end_batch(self) -> list[str]:
        """What `predict` would refuse these cells for, if anything. A service must go on, so it is only a warning."""
        words, unlisted = self._batch, self._unlisted
        self._batch, self._unlisted = [], 0
        if not self._alarmed and unlisted > MOST * len(words):
            try:
                self._check("the latest rows", words)
            except InputError as error:
                self._alarmed = True
                return [str(error)]
        return []

    def _check(self, origin: str, words: list[str]) -> list[str]:
        """`Schema.check` for a table that has only these cells."""
        codes = {word: code for code, word in enumerate(dict.fromkeys(words))}
        column = Column(self.column.name, "category", tuple(codes), stored_as="text")
        x = np.array([[codes[word]] for word in words], np.float64)
        graph = Graph(origin, row_ids(len(x)), x, (column,), {}, np.full(len(x), UNLABELLED, np.int8))
        return self.inputs.check(graph, graph.scored)
