"""Some rows of a log on disk, for which each thing that a model reads of their past takes one pass over that log."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from nrgl_lightning.data.events import EventLog
from nrgl_lightning.data.excerpt import Excerpt, Links
from nrgl_lightning.data.graph import Graph
from nrgl_lightning.data.spans import report_spans, with_reports
from nrgl_lightning.io.streaming.rings import Rings, joined, of_rows
from nrgl_lightning.io.streaming.spool import Piece, Spool
from nrgl_lightning.utils.arrays import is_in, sorted_set

MAX_ARCHIVED_ROWS = 5_000_000  # bounds the memory of the earlier rows from which reasons are worded


@dataclass(eq=False)
class Drawn:
    """A `LongerLog`, whose rows are numbered by their places in `positions`.

    Args:
        spool: The whole log.
        positions: Those of the rows, rising.
        max_links: The most links that a row gets from one entity.
    """

    spool: Spool
    positions: np.ndarray
    max_links: int
    _history: tuple[Any, np.ndarray] | None = field(default=None, repr=False)  # the last that was asked for
    _archive: tuple[Any, np.ndarray, Any] | None = field(default=None, repr=False)

    def graphs(self) -> Iterator[Graph]:
        """The rows of each window that has any, as they were read."""
        for piece in self.spool.pieces("Gathering"):
            own = piece.among(self.positions)
            if own.stop > own.start:
                rows = piece.graph.subgraph(self.positions[own] - piece.start)
                yield replace(rows, excerpt=Excerpt(self, np.arange(own.start, own.stop)))

    def links(self, rows: np.ndarray) -> Links:
        return self._links.take(rows)

    def history(self, features: Any, rows: np.ndarray) -> np.ndarray:
        if self._history is None or self._history[0] is not features:
            self._history = None
            values = np.empty((len(self.positions), len(features.features)), np.float32)
            for piece, found in self._swept(features):
                own = piece.among(self.positions)
                values[own] = found[self.positions[own] - piece.start]
            self._history = features, values
        return self._history[1][rows]

    def archives(self, features: Any, rows: np.ndarray) -> Any:
        if self._archive is None or self._archive[0] is not features or not np.isin(rows, self._archive[1]).all():
            distinct = sorted_set(rows)
            self._archive = features, distinct, self._gather(features, self.positions[distinct])
        _, distinct, (archive, is_kept) = self._archive
        places = np.searchsorted(distinct, rows)

        def of_nodes(view: Any, place: int) -> Any:
            is_whole = is_kept[places[place], features.layout.views.index(view)]
            return archive.of_nodes(view, places[place]) if is_whole else None

        return of_nodes

    def _pieces(self, doing: str) -> Iterator[Piece]:
        """The windows up to that of the last row."""
        for piece in self.spool.pieces(doing):
            if piece.start > self.positions[-1]:
                return
            yield piece

    def _swept(self, features: Any) -> Iterator[tuple[Piece, np.ndarray]]:
        sweeper = features.sweeper()
        for piece in self._pieces("History"):
            yield piece, features.swept(sweeper, piece.graph)

    @cached_property
    def _links(self) -> Links:
        rings = None
        parts = []
        for piece in self._pieces("Linking"):
            rings = rings or Rings(list(piece.graph.relations), self.max_links)
            rows = self.positions[piece.among(self.positions)] - piece.start
            parts.append(of_rows(rings.add(piece.graph, piece.order), rows))
        assert rings is not None and piece.graph.log is not None
        rings.forget()
        return rings.links(joined(parts), piece.graph.log)

    def _gather(self, features: Any, positions: np.ndarray) -> tuple[Any, np.ndarray]:
        """An archive for the rows at `positions`, and bool [n, views]: which of their records it holds whole.

        If the records have too many rows between them, the largest are left out.
        """
        layout = features.layout

        def own_keys(piece: Piece) -> np.ndarray:
            return layout.record_keys(features.keys(piece.graph))

        read = [own_keys(one)[positions[one.among(positions)] - one.start] for one in self._pieces("Finding rows")]
        wanted, places = np.unique(np.concatenate(read), return_inverse=True)
        sizes = np.zeros(len(wanted), np.int64)
        for piece in self._pieces("Counting rows"):
            keys = own_keys(piece)[:, : len(layout.blanks)]
            sizes += np.bincount(np.searchsorted(wanted, keys[is_in(keys, wanted) & (keys > 0)]), minlength=len(sizes))
        is_kept = np.sort(sizes).cumsum()[np.argsort(sizes).argsort()] <= MAX_ARCHIVED_ROWS

        parts = []
        count = 0
        for piece, values in self._swept(features):
            graph = piece.graph
            assert graph.log is not None
            is_read: Any = is_in(own_keys(piece)[:, : len(layout.blanks)], wanted[is_kept & (wanted > 0)]).any(1)
            is_read[positions[piece.among(positions)] - piece.start] = True
            rows = np.flatnonzero(is_read)
            log = graph.log.take(rows)
            reported, *spans = report_spans(log)
            amounts = np.full(len(rows), np.nan) if log.amount is None else log.amount
            columns = features.keys(graph)[rows], features.numbers(graph)[rows], values[np.ix_(rows, layout.summed)]
            parts.append((piece.start + rows, log.ticks, amounts, *columns, reported + count, *spans))
            count += len(rows)
        held, ticks, amounts, keys, numbers, summed, *spans = map(np.concatenate, zip(*parts, strict=True))
        log = with_reports(EventLog(log.clock, ticks, amounts), tuple(spans))
        archive = features.archive(log, keys, numbers, summed, np.searchsorted(held, positions))
        return archive, is_kept[places].reshape(len(positions), -1)
