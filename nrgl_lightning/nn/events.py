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
        self.rows, self.labels, self.since, self.until = map(torch.from_numpy, vars(spans).values())
        self._starts = self.since.sort().values
        self._keys = self._key(self.rows, self.since)

    def at(self, rows: Tensor, now: Tensor, otherwise: Tensor) -> Tensor:
        """The label of each of `rows` that stood at its tick in `now`, or `otherwise` where none of these did."""
        span = (torch.searchsorted(self._keys, self._key(rows, now)) - 1).clamp(min=0)
        stood = (self.rows[span] == rows) & (self.since[span] < now) & (now <= self.until[span])
        return torch.where(stood, self.labels[span], otherwise)

    def _key(self, rows: Tensor, ticks: Tensor) -> Tensor:
        """One number that sorts by row and then by time. A tick's rank stands in for it, so nothing overflows."""
        return rows.long() * (len(self._starts) + 1) + torch.searchsorted(self._starts, ticks)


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

    ticks: Tensor
    log_amount: Tensor
    earlier: EventLog
    superseded: SupersededReports | None
    links: Links | None

    @classmethod
    def of(cls, log: EventLog, links: Links | None = None) -> Self:
        """The events of `log`, whose rows have these `links`, or else the edges of their graph."""
        earlier = links.log if links else log
        superseded = SupersededReports(earlier.superseded) if earlier.superseded else None
        return cls(torch.from_numpy(log.ticks), _log_amount(log, np.arange(len(log.ticks))), earlier, superseded, links)

    def between(self, later: Tensor, earlier: Tensor) -> Tensor:
        """[E, EVENT_WIDTH] for the links from `later` rows to `earlier` events. A label counts while it stands."""
        log, places, now = self.earlier, earlier.numpy(), self.ticks.numpy()[later.numpy()]
        report = torch.full((len(places),), torch.nan)
        if log.reports is not None and log.report_ticks is not None:
            report = torch.from_numpy(np.where(log.report_ticks[places] < now, log.reports[places], np.float32(np.nan)))
        if self.superseded is not None:
            report = self.superseded.at(earlier, torch.from_numpy(now), report)
        gap = torch.from_numpy(now - log.ticks[places]).float().log()
        amount = self.log_amount[earlier] if self.links is None else _log_amount(log, places)
        return torch.stack([gap, self.log_amount[later] - amount, report, 1 - report], 1).nan_to_num()

    def pooled(self, function: PerLink, edges: Sequence[Adjacency], seeds: Tensor, device: torch.device) -> Tensor:
        """The mean of `function` [E, d] over all links of each seed: [seeds, relations, d]. Without links it is 0."""
        rows = seeds.numpy()
        if self.links is None:
            earlier, counts = map(np.concatenate, zip(*(one.read_by(rows) for one in edges), strict=True))
        else:
            start = self.links.start[rows].T.ravel()
            counts = self.links.stop[rows].T.ravel() - start
            earlier = ranges(start, counts)
        relation, seed = np.divmod(np.repeat(np.arange(len(counts)), counts), len(rows))
        events = self.between(torch.from_numpy(rows[seed]), torch.from_numpy(earlier).long())
        values = function(events.to(device), torch.from_numpy(relation).to(device))
        lengths = torch.from_numpy(counts).to(device)
        totals = torch.segment_reduce(values.double(), "sum", lengths=lengths, unsafe=True)
        means = (totals / lengths.clamp(min=1)[:, None]).to(values.dtype)
        return means.view(-1, len(rows), values.shape[1]).transpose(0, 1)


def _log_amount(log: EventLog, rows: np.ndarray) -> Tensor:
    amounts = np.full(len(rows), np.nan) if log.amount is None else log.amount[rows]
    return torch.from_numpy(np.arcsinh(amounts).astype(np.float32))


class EventBlock(Block, Protocol):
    """A block of a log, whose links lead to earlier events."""

    def map_links(self, function: PerLink) -> Tensor:
        """Apply `function`, which gives one number per link, as an edge tensor."""

    def pool_links(self, function: PerLink) -> Tensor:
        """The mean of `function` [E, d] over each seed's links: [seeds, relations, d]. Without links it is 0."""
