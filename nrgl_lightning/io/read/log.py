"""The event log of a table with times: its amounts, and from when each label is known."""

from dataclasses import dataclass, field, replace

import numpy as np

from nrgl_lightning.data.clock import parse_delay, show_span
from nrgl_lightning.data.events import NEVER, Clock, EventLog
from nrgl_lightning.data.graph import ANOMALY, UNLABELLED
from nrgl_lightning.data.schema import Schema
from nrgl_lightning.errors import InputError, Problems, option
from nrgl_lightning.io.read.cautions import labels_follow_delay, lacks_label_times, rounded_times, undated_labels
from nrgl_lightning.io.read.history import Joined, joined_label_ticks
from nrgl_lightning.io.read.nodes import NodeRows
from nrgl_lightning.io.read.stack import Stack
from nrgl_lightning.io.table_options import TableOptions
from nrgl_lightning.io.tables.spelling import quote


def delay_of(options: TableOptions, clock: Clock, expected: Schema | None) -> int | None:
    """The ticks after which a label is known. A model that was trained without reports takes none."""
    if expected is not None and not expected.has_reports:
        return None
    if options.label_delay is not None:
        return parse_delay(options.label_delay, clock)
    return expected.delay if expected else None


@dataclass
class LogReader:
    """Makes the log of a node table with times and of its history, and gathers lines on it."""

    stack: Stack
    joined: Joined
    clock: Clock
    expected: Schema | None
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def read(self, labels: np.ndarray) -> EventLog:
        """The log of the nodes, which have these `labels`."""
        main = self.stack.main
        parties = main.options.parties
        log = EventLog(
            self.clock, self.stack.ticks[self.joined.rows], parties=(parties[0], parties[1]) if parties else None
        )
        if main.amount_column is not None:
            amount = self.stack.gather("amount", np.nan)[self.joined.rows]
            log = replace(log, amount=amount, amount_column=main.amount_column)
        self._check_fractions()
        return self._with_reports(log, labels)

    def _with_reports(self, log: EventLog, labels: np.ndarray) -> EventLog:
        main = self.stack.main
        expected = self.expected
        delay = delay_of(main.options, self.clock, expected)
        dated = [rows.label_times.column for rows in self.stack.parts if rows.label_times]
        column = expected.label_time_column if expected else next(iter(dated), None)
        if delay is None and column is None:
            self._explain_no_reports()
            return log

        known = joined_label_ticks(self.stack, self.joined, labels)
        only_frauds = delay is None and not (known[labels != ANOMALY] != NEVER).any()
        silent = expected.silent if expected else only_frauds
        reported = labels == ANOMALY if silent else labels != UNLABELLED
        if expected is not None and column is not None:
            self._check_label_times(column.name, known == NEVER, reported, delay)
        if delay is not None:
            waiting = (known == NEVER) & (log.ticks != NEVER)
            known[waiting] = log.ticks[waiting] + delay
        known[~reported] = NEVER
        self._describe(column.name if column else None, delay, silent, int(np.sum(reported & (known == NEVER))))
        reports = np.where(labels == UNLABELLED, np.nan, labels).astype(np.float32)
        return replace(log, reports=reports, report_ticks=known, delay=delay, silent=silent, label_time_column=column)

    def _check_label_times(self, name: str, undated: np.ndarray, reported: np.ndarray, delay: int | None) -> None:
        """For a model that was trained with label times: ask about each table whose labels come without them."""
        problems = Problems()
        for number, rows in enumerate(self.stack.parts):
            nodes = self.joined.node[self.stack.part == number]
            if "label_time" in rows.roles.found or not (undated & reported)[nodes][rows.labels != UNLABELLED].any():
                continue
            origin = rows.roles.table.origin
            if delay is not None:
                self.warnings.append(labels_follow_delay(origin, name, delay, self.clock))
                continue
            message = (
                f"{lacks_label_times(origin, name)}, so there is no telling from when they were known. "
                f"Add that column, give {option('data.label_delay')}, or remove the labels."
            )
            problems.add(InputError(message))
        problems.stop()

    def _check_fractions(self) -> None:
        """Warn if a model's clock of whole numbers cannot tell these times apart."""
        if self.clock.ticks_per_unit > 1 or not self.stack.main.roles.links:
            return
        for rows in self.stack.parts:
            if rows.time is not None and (rows.time % 1 > 0).any():
                self.warnings.append(rounded_times(rows.roles.table.origin))

    def _explain_no_reports(self) -> None:
        main: NodeRows = self.stack.main
        if self.expected is None and main.roles.links:
            example = "7d" if self.clock.dates else 100
            self.notes.append(
                "Past labels are not used as evidence, since nothing says when they became known. With a column "
                f"'label_time', or a delay such as {option('data.label_delay', example)}, each row would see the "
                f"known frauds of its {quote(next(iter(main.roles.links)))}, which is often the strongest sign."
            )
        elif self.expected is not None and main.options.label_delay is not None:
            self.warnings.append(f"The model does not read past labels, so {option('data.label_delay')} has no effect.")

    def _describe(self, name: str | None, delay: int | None, silent: bool, never_known: int) -> None:
        ways = [] if name is None else [f"from its {quote(name)}"]
        if delay is not None:
            ways.append(f"{show_span(delay, self.clock)} after its row")
        note = f"A label is known {', or else '.join(ways)}."
        self.notes.append(f"{note} Only frauds have one, so any other row is not reported so far." if silent else note)
        if never_known:
            self.warnings.append(undated_labels(self.stack.main.roles.table.origin, never_known, delay))
