"""The label column and the label files, as one table of label events."""

from dataclasses import dataclass, field

import numpy as np

from nrgl_lightning.data.dataset import after_delay
from nrgl_lightning.data.events import NEVER
from nrgl_lightning.data.graph import ANOMALY, UNLABELLED
from nrgl_lightning.data.label_events import DATED, LabelEvents
from nrgl_lightning.data.schema import LabelFile, Schema
from nrgl_lightning.io.cells.labels import BLANK, count_words, describe_words
from nrgl_lightning.io.read.cautions import without_label_times
from nrgl_lightning.io.read.ids import NO_NODE, find_nodes, unknown_ids
from nrgl_lightning.io.read.labels import ABSENT, own_times, read_label_times, read_words
from nrgl_lightning.io.read.sheet import Sheet
from nrgl_lightning.io.tables.spelling import quote
from nrgl_lightning.io.tables.table import TableColumn


@dataclass
class EventReader:
    """Gathers the label events of some nodes, and lines on them.

    Args:
        schema: What the labels mean.
        ids: The nodes' ids.
        ticks: Their times, with NEVER where there is none.
        period: The first and the last time of any further nodes.
    """

    schema: Schema
    ids: np.ndarray
    ticks: np.ndarray
    period: tuple[int, ...] = ()
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    _events: LabelEvents = field(default_factory=LabelEvents.none)
    _moments: list[np.ndarray] = field(default_factory=list)

    def events(self) -> LabelEvents:
        """All events so far."""
        return self._events.take(np.argsort(np.concatenate(self._moments), kind="stable")).without_undated_copies()

    def add_column(self, labels: np.ndarray, own_ticks: np.ndarray, has_files: bool) -> None:
        """Add each node's cell of the label column. A blank is no event.

        A row whose table has no such column is blank if label files speak for it, and otherwise unknown.
        """
        is_unknown = (labels == ABSENT) & (not has_files and self.schema.labels.blank == "unreported")
        nodes = np.flatnonzero((labels >= UNLABELLED) | is_unknown)
        self._add(nodes, labels[nodes].clip(min=UNLABELLED), own_ticks[nodes], np.full(len(nodes), -np.inf))

    def add_file(self, sheet: Sheet, layout: LabelFile) -> None:
        """Add the rows of a label file. Those that name an unknown id are counted and left out."""
        table = sheet.table
        id_cells = table.require(layout.id, "It holds the ids: add or rename it.")
        nodes = find_nodes(sheet, id_cells, self.ids)
        labels = np.full(table.num_rows, ANOMALY, np.int8)
        described = f"each of its {table.num_rows:,} rows is a fraud"
        if (label_cells := sheet.find(layout.label)) and table.num_rows:
            labels = read_words(sheet, label_cells, self.schema.labels.words)
            counts = count_words(*sheet.words(label_cells))
            described = f"in {quote(label_cells.name)}, {describe_words(counts, self.schema.labels.words, 'unknown')}"
        time_cells = sheet.find(layout.time)
        dated_by = f", as of its {quote(time_cells.name)}" if time_cells else ""
        self.notes += [
            *table.notes,
            f"Labels from {table.origin}, by its {quote(id_cells.name)}: {described}{dated_by}.",
        ]

        is_event = (labels != BLANK) & (nodes != NO_NODE)
        own_ticks = np.full(table.num_rows, NEVER)
        moments: np.ndarray = np.full(table.num_rows, -np.inf)
        if time_cells and self.schema.labels.time and (self.period or (self.ticks != NEVER).any()):
            moments = read_label_times(sheet, time_cells, self.schema)
            own_ticks = own_times(
                time_cells, moments, np.where(is_event, np.append(self.ticks, NEVER)[nodes], NEVER), self.schema
            )
        elif time_cells and time_cells.sample:  # no row reads these labels, so their times only put them in order
            moments = np.nan_to_num(sheet.times(time_cells, None, "Correct it or leave it empty.").values, nan=-np.inf)
        elif not time_cells:
            self.warnings += without_label_times(table.origin, labels[is_event], self.schema)

        is_judged = (labels != BLANK) & self._is_within_rows(own_ticks)
        self.warnings += unknown_ids(sheet, id_cells, (labels != BLANK) & (nodes == NO_NODE), is_judged)
        rows = np.flatnonzero(is_event)
        rows = rows[np.lexsort((moments[rows], nodes[rows]))]
        if label_cells:
            _require_agreement(label_cells, rows, nodes, labels, moments)
        self._add(nodes[rows], labels[rows], own_ticks[rows], np.where(moments[rows] == NEVER, -np.inf, moments[rows]))

    def _add(self, nodes: np.ndarray, labels: np.ndarray, own_ticks: np.ndarray, moments: np.ndarray) -> None:
        """The `moments` order the events that have no time of their own."""
        self._moments.append(moments)
        is_dated = own_ticks != NEVER
        since = np.where(is_dated, own_ticks, after_delay(self.ticks[nodes], self.schema.labels.delay))
        self._events += LabelEvents(nodes, labels.astype(np.int8), since, (is_dated * DATED).astype(np.int8))

    def _is_within_rows(self, own_ticks: np.ndarray) -> np.ndarray:
        """Which labels are undated, or dated within the rows' period. Others may well be of rows outside it."""
        ticks = np.append(self.ticks[self.ticks != NEVER], np.array(self.period, np.int64))
        is_within = (own_ticks >= ticks.min(initial=NEVER)) & (own_ticks <= ticks.max(initial=-NEVER))
        return is_within | (own_ticks == NEVER)


def _require_agreement(
    cells: TableColumn, rows: np.ndarray, nodes: np.ndarray, labels: np.ndarray, moments: np.ndarray
) -> None:
    """Refuse two labels for one id and one time. `rows` are sorted by both."""
    first, second = rows[:-1], rows[1:]
    differs = (nodes[first] == nodes[second]) & (moments[first] == moments[second]) & (labels[first] != labels[second])
    if differs.any():
        raise cells.error(
            int(second[differs.argmax()]),
            f"contradicts the label for the same id on {cells.table.place(int(first[differs.argmax()]))}, and no time "
            "says which came later. Keep one of them, or give them different times.",
        )
