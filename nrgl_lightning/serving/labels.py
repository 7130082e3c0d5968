"""The label events of single rows, and the same as the arrays of a log."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from nrgl_lightning.data.events import NEVER, EventLog
from nrgl_lightning.data.graph import ANOMALY, NORMAL, UNLABELLED
from nrgl_lightning.data.label_events import DATED, REVIEW
from nrgl_lightning.data.spans import as_reports, standing_spans
from nrgl_lightning.features.history import Report
from nrgl_lightning.features.history.settings import report_spans


class Label(NamedTuple):
    """One label event, as in `LabelEvents`."""

    value: int
    since: int
    rank: int

    @classmethod
    def of(cls, value: int, since: int, is_dated: bool, is_review: bool = False) -> "Label":
        return cls(value, since, DATED * is_dated + REVIEW * is_review)

    def ties_with(self, other: "Label") -> bool:
        """Whether whichever of the two came later replaces the other."""
        return (self.since, self.rank) == (other.since, other.rank)

    def needs_time_against(self, other: "Label") -> bool:
        """Whether `other` says something else, and prevails only because this label has no time of its own."""
        prevails = other.rank > self.rank or self.since == NEVER
        return other.value != self.value and prevails and other.rank <= self.rank | DATED


def with_label(labels: Sequence[Label], new: Label) -> tuple[Label, ...]:
    """A row's labels after one more. They are sorted, so a repeat changes nothing. One without a time is not kept."""
    if new.since == NEVER:
        return tuple(labels)
    return tuple(sorted([*(label for label in labels if not label.ties_with(new)), new]))


def as_table(rows: Iterable[Sequence[Label | Report]]) -> np.ndarray:
    """Int64 [K, 4]: the labels or the spans of each row, with the arrays of `LabelEvents` or `Spans` as columns."""
    events = [number for row, labels in enumerate(rows) for label in labels for number in (row, *label)]
    return np.array(events, np.int64).reshape(-1, 4)


def table_of(log: EventLog, delay: int | None) -> np.ndarray:
    """`as_table` for a log. Without `events`, it gets those that give its reports.

    A row's first report is then taken to have no time of its own if it came exactly `delay` after the row.
    """
    if log.events is not None:
        return np.column_stack(list(vars(log.events).values())).astype(np.int64)
    rows, values, since, until = report_spans(log)
    is_dated = np.full(len(rows), True)
    if delay is not None:
        is_dated = (np.diff(rows, prepend=-1) == 0) | (since != log.ticks[rows] + delay)
    ends = np.column_stack([rows, np.full_like(rows, UNLABELLED), until, np.full_like(rows, DATED)])
    return np.concatenate([ends[until != NEVER], np.column_stack([rows, values.astype(int), since, DATED * is_dated])])


def spans_by_row(table: np.ndarray) -> dict[int, tuple[Report, ...]]:
    """When each label stood, for the rows in a table of label events. Any other row has no spans."""
    found: dict[int, tuple[Report, ...]] = defaultdict(tuple)
    for row, *span in zip(*(values.tolist() for values in standing_spans(*table.T)), strict=True):
        found[row] += (Report(*span),)
    return found


def log_fields(rows: Sequence[Sequence[Report]], silent: bool) -> dict[str, Any]:
    """The reports of rows with these spans, as arguments of `EventLog`."""
    reports = as_reports(tuple(as_table(rows).T), len(rows), silent)
    return dict(zip(("reports", "report_ticks", "superseded"), reports, strict=True))


def is_evidence(value: float, silent: bool) -> bool:
    """Whether later rows read this label."""
    return value >= (ANOMALY if silent else NORMAL)
