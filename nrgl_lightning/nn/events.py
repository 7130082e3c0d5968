"""What an event of a log knows of an earlier one that it is linked to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
import torch
from torch import Tensor

from nrgl_lightning.data.adjacency import Adjacency
from nrgl_lightning.data.events import EventLog, Superseded
from nrgl_lightning.data.excerpt import Links
from nrgl_lightning.nn.block import Block
from nrgl_lightning.utils.arrays import ranges

EVENT_WIDTH = 4  # the log of the gap in ticks, the difference of log amounts, known as fraud, known as normal

PerLink = Callable[[Tensor, Tensor], Tensor]  # from the links' events [E, EVENT_WIDTH] and their relations [E]


class SupersededReports:
    """Finds the superseded report that a row had at a time, by binary search over the spans of all rows."""

    def __init__(self, spans: Superseded) -> None:
        self.spans = spans
        self._starts = np.sort(spans.since)
        self._keys = self._key(spans.rows, spans.since)

    def at(self, rows: np.ndarray, now: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
        """The label of each of `rows` that stood at its tick in `now`, or `otherwise` where none of these did."""
        spans = self.spans
        span = np.maximum(self._keys.searchsorted(self._key(rows, now)) - 1, 0)
        stood = (spans.rows[span] == rows) & (spans.since[span] < now) & (now <= spans.until[span])
        return np.where(stood, spans.labels[span], otherwise)

    def _key(self, rows: np.ndarray, ticks: np.ndarray) -> np.ndarray:
        """One number that sorts by row and then by time. A tick's rank stands in for it, so nothing overflows."""
        return rows.astype(np.int64) * (len(self._starts) + 1) + self._starts.searchsorted(ticks)


@dataclass(frozen=True)
class Events:
    """The rows of a log, and the events that they may be linked to.

    Args:
        ticks: The rows' times [N].
        log_amount: Their amounts [N]. NaN is unknown.
        earlier: The log of the events. It is the rows' own, unless they are an excerpt.
        superseded: The reports in that log that were taken back.
        links: Those of an excerpt.
    """

    ticks: np.ndarray
    log_amount: np.ndarray
    earlier: EventLog
    superseded: SupersededReports | None
    links: Links | None

    @classmethod
    def of(cls, log: EventLog, links: Links | None = None) -> Self:
        """The events of `log`, whose rows have these `links`, or else the edges of their graph."""
        earlier = links.log if links else log
        superseded = SupersededReports(earlier.superseded) if earlier.superseded else None
        return cls(log.ticks, _log_amount(log, slice(None)), earlier, superseded, links)

    def between(self, later: Tensor, earlier: Tensor) -> Tensor:
        """[E, EVENT_WIDTH] for the links from `later` rows to `earlier` events. A label counts while it stands."""
        return self._between(later.numpy(), earlier.numpy())

    def _between(self, later: np.ndarray, earlier: np.ndarray) -> Tensor:
        log, now = self.earlier, self.ticks[later]
        report = np.full(len(earlier), np.nan, np.float32)
        if log.reports is not None and log.report_ticks is not None:
            report = np.where(log.report_ticks[earlier] < now, log.reports[earlier], report)
        if self.superseded is not None:
            report = self.superseded.at(earlier, now, report)
        gap = np.log((now - log.ticks[earlier]).astype(np.float32))
        amount = self.log_amount[earlier] if self.links is None else _log_amount(log, earlier)
        columns = np.array([gap, self.log_amount[later] - amount, report, 1 - report], np.float32)
        return torch.from_numpy(columns.T.copy()).nan_to_num_()

    def pooled(self, function: PerLink, edges: Sequence[Adjacency], rows: np.ndarray, device: torch.device) -> Tensor:
        """The mean of `function` [E, d] over all links of some `rows`: [rows, relations, d]. Without links it is 0."""
        if self.links is None:
            earlier, counts = map(np.concatenate, zip(*(one.read_by(rows) for one in edges), strict=True))
        else:
            start = self.links.start[rows].T.ravel()
            counts = self.links.stop[rows].T.ravel() - start
            earlier = ranges(start, counts)
        relation, seed = np.divmod(np.repeat(np.arange(len(counts)), counts), len(rows))
        events = self._between(rows[seed], earlier)
        values = function(events.to(device), torch.from_numpy(relation).to(device))
        lengths = torch.from_numpy(counts).to(device)
        means = torch.segment_reduce(values.double(), "mean", lengths=lengths, unsafe=True, initial=0).to(values.dtype)
        return means.view(-1, len(rows), values.shape[1]).transpose(0, 1)


def _log_amount(log: EventLog, rows: np.ndarray | slice) -> np.ndarray:
    amounts = np.full(len(log.ticks[rows]), np.nan) if log.amount is None else log.amount[rows]
    return np.arcsinh(amounts).astype(np.float32)


class EventBlock(Block, Protocol):
    """A block of a log, whose links lead to earlier events."""

    def map_links(self, function: PerLink) -> Tensor:
        """Apply `function`, which gives one number per link, as an edge tensor."""

    def pool_links(self, function: PerLink) -> Tensor:
        """The mean of `function` [E, d] over each seed's links: [seeds, relations, d]. Without links it is 0."""
