"""Windows that have been read, kept in a temporary folder so that they can be passed through again."""

import pickle
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from tqdm import tqdm

from nrgl_lightning.data.events import EventLog
from nrgl_lightning.data.graph import UNLABELLED, Graph
from nrgl_lightning.data.inputs import with_keys
from nrgl_lightning.io.scratch import LastingFolder
from nrgl_lightning.io.streaming.rings import time_order


@dataclass(frozen=True, eq=False)
class Piece:
    """The rows of one window of time.

    Args:
        graph: Its rows as they were read, with their reports.
        places: Their places in the tables, as in `Window`.
        order: Their `time_order`, if they are a log's.
        start: How many rows the earlier windows have. A row's *position* is that plus its node.
    """

    graph: Graph
    places: np.ndarray
    order: np.ndarray
    start: int

    def among(self, positions: np.ndarray) -> slice:
        """Which of these rising `positions` are of this window."""
        return slice(*np.searchsorted(positions, [self.start, self.start + self.graph.num_nodes]))


class Spool:
    """A table's windows, in the order of time. Its folder is private, and goes when the spool does."""

    def __init__(self) -> None:
        self._folder = LastingFolder()
        self._count = 0
        self.num_rows = 0
        self.num_scored = 0

    def __len__(self) -> int:
        return self._count

    @property
    def description(self) -> str:
        return f"The log has {self.num_rows:,} rows, so it is read in {len(self):,} windows of time."

    def add(self, graph: Graph, places: np.ndarray) -> None:
        """Add the next window."""
        log = graph.log and replace(graph.log, events=None)
        order = time_order(graph) if graph.is_log else np.arange(0)
        piece = Piece(replace(with_keys(graph), log=log), places, order, self.num_rows)
        with self._folder.explained(), (self._folder.path / str(self._count)).open("wb") as file:
            pickle.dump(piece, file, pickle.HIGHEST_PROTOCOL)
        self._count += 1
        self.num_rows += graph.num_nodes
        self.num_scored += len(graph.scored)

    def pieces(self, doing: str) -> Iterator[Piece]:
        """Each window. A terminal shows the progress of what is being done with them."""
        for number in tqdm(range(self._count), doing, leave=False, disable=None, delay=2):
            with (self._folder.path / str(number)).open("rb") as file:
                piece = pickle.load(file)
            yield piece

    def listing(self) -> tuple[Graph, np.ndarray]:
        """The scored rows in the source's order, with only their ids, times and money; and their positions."""
        columns: dict[str, list[np.ndarray]] = {}
        for piece in self.pieces("Listing"):
            graph, rows = piece.graph, piece.graph.scored
            own = {"places": piece.places, "ids": graph.ids, "money": graph.money, "currencies": graph.currencies}
            own |= {
                "ticks": graph.log.ticks if graph.log else None,
                "positions": piece.start + np.arange(graph.num_nodes),
            }
            for name, values in own.items():
                if values is not None:
                    columns.setdefault(name, []).append(values[rows])
        order = np.argsort(np.concatenate(columns.pop("places")))
        found: dict[str, Any] = {name: np.concatenate(columns.pop(name))[order] for name in list(columns)}
        listed = Graph(
            graph.origin,
            found["ids"],
            np.empty((len(order), 0)),
            (),
            {},
            np.full(len(order), UNLABELLED, np.int8),
            log=graph.log and EventLog(graph.log.clock, found["ticks"], found.get("money")),
            amounts=found.get("money"),
            currencies=found.get("currencies"),
        )
        return listed, found["positions"]
