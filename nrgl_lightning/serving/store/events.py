"""What the histories need of each event. It is kept under the event's number in the journal."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nrgl_lightning.data.spans import Spans
from nrgl_lightning.serving.store.shelf import Shelf
from nrgl_lightning.utils.arrays import ranges

NO_SPANS: Spans = (np.zeros(0, np.int64),) * 4
TIES = 4  # as in `graph_ties`
WORD = 8  # bytes


@dataclass(frozen=True, eq=False)
class Events:
    """Events, with one row in each array."""

    numbers: np.ndarray  # int64: in the journal
    ticks: np.ndarray
    values: np.ndarray  # float64: as the kernel's, without labels
    keys: np.ndarray  # uint64: as by `HistoryFeatures.keys`
    ties: np.ndarray  # uint64 [n, TIES]
    cells: np.ndarray  # uint64: kept only for a user's own features
    spans: Spans = NO_SPANS  # of the labels that later rows read, all in int64

    @classmethod
    def blank(cls, count: int, num_values: int, num_keys: int, num_cells: int) -> Self:
        """Events whose arrays have these sizes, and hold zeros."""
        keys, ties, cells = (np.zeros((count, width), np.uint64) for width in (num_keys, TIES, num_cells))
        return cls(
            np.zeros(count, np.int64), np.zeros(count, np.int64), np.zeros((count, num_values)), keys, ties, cells
        )

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def arrays(self) -> tuple[np.ndarray, ...]:
        return self.numbers, self.ticks, self.values, self.keys, self.ties, self.cells

    def take(self, rows: np.ndarray) -> "Events":
        """The events at `rows`, in that order."""
        first, last = (np.searchsorted(self.spans[0], rows, side) for side in ("left", "right"))
        kept = ranges(first, last - first)
        spans = np.arange(len(rows)).repeat(last - first), self.spans[1][kept], self.spans[2][kept], self.spans[3][kept]
        numbers, ticks, values, keys, ties, cells = (own[rows] for own in self.arrays)
        return Events(numbers, ticks, values, keys, ties, cells, spans)

    @classmethod
    def joined(cls, parts: Sequence["Events"]) -> "Events":
        """The events of all `parts`."""
        starts = np.cumsum([0, *map(len, parts)])
        spans = zip(
            *((part.spans[0] + start, *part.spans[1:]) for part, start in zip(parts, starts, strict=False)), strict=True
        )
        arrays = zip(*(part.arrays for part in parts), strict=True)
        numbers, ticks, values, keys, ties, cells = map(np.concatenate, arrays)
        return cls(numbers, ticks, values, keys, ties, cells, tuple(map(np.concatenate, spans)))

    def store(self, shelf: Shelf) -> None:
        """Put each event on the shelf, as its row of every array and then its spans."""
        rows = np.column_stack([values.view(np.int64) for values in self.arrays[1:]])
        fixed, width = rows.tobytes(), WORD * rows.shape[1]
        spans = np.column_stack(self.spans[1:]).tobytes()
        ends = (3 * WORD * np.searchsorted(self.spans[0], np.arange(len(self) + 1))).tolist()
        for row, number in enumerate(self.numbers.tolist()):
            shelf.put(number, fixed[row * width : (row + 1) * width] + spans[ends[row] : ends[row + 1]])

    def loaded(self, shelf: Shelf, numbers: Sequence[int]) -> Self:
        """The events with these `numbers`, if they are on the shelf. Their arrays are as wide as this one's."""
        found = {number: content for number in numbers if (content := shelf.get(number))}
        ends = np.cumsum([1, *(values.shape[1] for values in self.arrays[2:])])
        width = WORD * int(ends[-1])
        rows = np.frombuffer(b"".join(content[:width] for content in found.values()), np.int64).reshape(-1, ends[-1])
        spans = np.frombuffer(b"".join(content[width:] for content in found.values()), np.int64).reshape(-1, 3)
        counts = np.array([(len(content) - width) // (3 * WORD) for content in found.values()], np.int64)
        ticks, values, keys, ties, cells = (part.copy() for part in np.split(rows, ends[:-1], axis=1))
        return replace(
            self,
            numbers=np.array(list(found), np.int64),
            ticks=ticks[:, 0],
            values=values.view(np.float64),
            keys=keys.view(np.uint64),
            ties=ties.view(np.uint64),
            cells=cells.view(np.uint64),
            spans=(np.arange(len(found)).repeat(counts), spans[:, 0], spans[:, 1], spans[:, 2]),
        )
