"""One row on its way to a score or into the state."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from operator import is_
from typing import Any

from nrgl_lightning.data.graph import Graph
from nrgl_lightning.io.read.row import Row, RowReader
from nrgl_lightning.serving.store.events import Events
from nrgl_lightning.serving.store.recall import Recall


@dataclass
class Case:
    """A row that has been checked against the state as it stood. A change of the state ends its use.

    Args:
        row: It has its related columns, and no label.
        alone: Its `row_graph`.
        event: In a log, what the histories would keep of it.
        recall: In a log, what it reads of them.
    """

    row: Row
    alone: Graph
    event: Events | None = None
    recall: Recall | None = None


@dataclass
class Given:
    """A row as it came. It is read before any lock is taken, and its `Case` is kept while the state stays the same."""

    cells: Mapping[str, Any]
    reader: RowReader
    row: Row
    case: Case | None = field(default=None, init=False)
    version: object = field(default=None, init=False)

    @classmethod
    def of(cls, cells: Mapping[str, Any], reader: RowReader, last: "Given | None" = None) -> "Given":
        """A row is often scored and then added, so the `last` one serves again if it has the very same values."""
        if last and last.reader is reader and last._holds(cells):
            return last
        row = reader.row(cells, with_label=False)
        return cls(dict(cells.items()), reader, row)

    def _holds(self, cells: Any) -> bool:
        if not isinstance(cells, dict) or list(cells) != list(self.cells):
            return False
        return all(map(is_, cells.values(), self.cells.values())) and dict not in map(type, cells.values())
