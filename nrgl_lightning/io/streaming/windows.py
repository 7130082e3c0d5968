"""Tables that are loaded, and are read by their schema a window of time at once."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np

from nrgl_lightning.data.dataset import Dataset
from nrgl_lightning.data.schema import LabelFile, Schema
from nrgl_lightning.errors import Problems
from nrgl_lightning.io.read.dataset import read_rows
from nrgl_lightning.io.read.nodes import read_row_times
from nrgl_lightning.io.read.sheet import Sheet
from nrgl_lightning.io.read.sheets import Sheets
from nrgl_lightning.io.related.sheets import RelatedSheet
from nrgl_lightning.io.tables.table import ZERO_FRACTION, TableColumn
from nrgl_lightning.utils.arrays import ranges, sorted_set

MAX_OVERLAP = 4  # If the windows would pass over a table's rows more often than this, DuckDB sorts the table instead.


@dataclass(frozen=True, eq=False)
class Window:
    """Some rows, as a data set whose relations have no edges.

    Args:
        dataset: The rows of the node table, and then those of its history, each in their tables' order.
        places: Each row's place in all those tables, one below the other.
        sheets: The tables of just these rows. They last until the next window is read.
        rows: Each row's place in those, one below the other.
    """

    dataset: Dataset
    places: np.ndarray
    sheets: Sheets
    rows: np.ndarray


@dataclass
class Windows:
    """Reads any rows of loaded tables, with the label events that name them.

    Args:
        sheets: The whole tables.
        related: Their related tables.
        schema: What they all mean.
        given: The user's options, for messages.
    """

    sheets: Sheets
    related: Sequence[RelatedSheet]
    schema: Schema
    given: dict[str, object] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._starts = np.cumsum([0, *(sheet.table.num_rows for sheet in self.sheets.nodes)])
        self._orders: dict[int, np.ndarray] = {}  # for each table that has been sorted, each row's place in the copy
        self._sorted = [sheet.table for sheet in self.sheets.nodes]
        files = zip(self.sheets.labels, self.schema.labels.files, strict=False)
        self.label_files = [LabelRows(sheet, layout) for sheet, layout in files]

    def __len__(self) -> int:
        return int(self._starts[-1])

    @property
    def num_scored(self) -> int:
        """The rows of the node table."""
        return int(self._starts[1])

    def in_time(self, size: int) -> Iterator[Window]:
        """All rows in windows of about `size`, of which each is later than the last. Equal times stay together."""
        for places in self._cut(size):
            with self.window(places) as window:
                yield window

    @contextmanager
    def window(self, places: np.ndarray) -> Iterator[Window]:
        """The rows at these rising `places`."""
        parts = np.split(places, np.searchsorted(places, self._starts[1:-1]))
        nodes = [self._sheet(number, own - self._starts[number]) for number, own in enumerate(parts) if len(own)]
        ids = [cells for sheet in nodes if (cells := sheet.find(self.schema.id))] if self.label_files else []
        hashes = sorted_set(np.concatenate([np.zeros(0, np.uint64), *map(_bare_hashes, ids)]))
        sheets = Sheets(
            nodes, labels=[rows.naming(hashes) for rows in self.label_files], other_ids=self.sheets.other_ids
        )
        dataset, rows = read_rows(sheets, self.related, self.schema, Problems(self.given), linked=False)
        places = places[rows]
        graph = dataset.rows
        context = None if len(parts) == 1 else places >= self.num_scored
        graph = replace(graph, context=context, ids=graph.ids if graph.has_ids else _numbered(places))
        yield Window(replace(dataset, rows=graph), places, sheets, rows)
        for sheet in (*sheets.nodes, *sheets.labels):
            sheet.table.drop()

    def _sheet(self, number: int, rows: np.ndarray) -> Sheet:
        places = self._orders[number][rows] if number in self._orders else rows
        return Sheet(self._sorted[number].take(places), self.sheets.main.spelling)

    def _cut(self, size: int) -> list[np.ndarray]:
        """The places of each window's rows."""
        if len(self) <= size or not self.schema.is_log:
            return np.split(np.arange(len(self)), range(size, len(self), size))
        ticks = np.concatenate([ticks for sheet in self.sheets.nodes for ticks in self._ticks(sheet, size)])
        cuts = np.unique(np.sort(ticks)[size::size])
        windows = np.searchsorted(cuts, ticks, "right").astype(np.min_scalar_type(len(cuts)))
        del ticks
        for number, own in enumerate(np.split(windows, self._starts[1:-1])):
            self._sort(number, own)
        found = np.split(np.argsort(windows, kind="stable"), np.bincount(windows).cumsum())
        return [places for places in found if len(places)]

    def _ticks(self, sheet: Sheet, size: int) -> Iterator[np.ndarray]:
        for start in range(0, sheet.table.num_rows, size):
            piece = sheet.table.take(np.arange(start, min(start + size, sheet.table.num_rows)))
            ticks = read_row_times(Sheet(piece, sheet.spelling), self.schema)[1]
            assert ticks is not None
            piece.drop()
            yield ticks

    def _sort(self, number: int, windows: np.ndarray) -> None:
        """Sort a table by its rows' `windows`, unless each window's rows stand close together already."""
        order = np.argsort(windows, kind="stable")
        ends = np.unique(np.bincount(windows).cumsum())
        ends = ends[ends > 0]
        if (order[ends - 1] - order[np.append(0, ends[:-1])]).sum() > MAX_OVERLAP * len(order):
            self._sorted[number] = self._sorted[number].take(order)
            self._orders[number] = np.argsort(order)


class LabelRows:
    """A table of label events, whose rows are handed out by the ids that they name.

    Attributes:
        is_taken: Which rows have been handed out.
    """

    def __init__(self, sheet: Sheet, layout: LabelFile) -> None:
        self.sheet = sheet
        self.layout = layout
        self.ids = sheet.table.require(layout.id, "It holds the ids: add or rename it.")
        hashes = _bare_hashes(self.ids)
        self._order = np.argsort(hashes)
        self._hashes = hashes[self._order]
        self.is_taken = np.zeros(len(hashes), bool)

    def naming(self, hashes: np.ndarray) -> Sheet:
        """The rows whose ids have one of these distinct `hashes`."""
        start, stop = (np.searchsorted(self._hashes, hashes, side) for side in ("left", "right"))
        rows = np.sort(self._order[ranges(start, stop - start)])
        self.is_taken[rows] = True
        return Sheet(self.sheet.table.take(rows), self.sheet.spelling)


def _bare_hashes(ids: TableColumn) -> np.ndarray:
    """A hash of each id, without what a spreadsheet may add or lose. `find_nodes` then tells such ids apart."""
    return ids.fetch(rf"hash(ltrim(regexp_replace(ltrim({ids.text}, ''''), '{ZERO_FRACTION}', '\1'), '0'))")


def _numbered(places: np.ndarray) -> np.ndarray:
    return places.astype(f"S{len(str(places.max()))}")
