"""What an event of a log knows of an earlier one that it is linked to."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
import torch
from torch import Tensor

from nrgl_lightning.data.events import NEVER, EventLog, Superseded
from nrgl_lightning.nn.block import Block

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
    """A log's superseded reports, and its columns as tensors [N]."""

    superseded: SupersededReports | None
    ticks: Tensor
    log_amount: Tensor  # NaN is unknown
    reports: Tensor
    report_ticks: Tensor

    @classmethod
    def of(cls, log: EventLog) -> Self:
        """The tensors of `log`. One without amounts or reports has none that are known."""
        unknown = np.full(len(log.ticks), np.nan, np.float32)
        log_amount = unknown if log.amount is None else np.arcsinh(log.amount).astype(np.float32)
        reports = unknown if log.reports is None else log.reports
        report_ticks = np.full(len(log.ticks), NEVER) if log.report_ticks is None else log.report_ticks
        superseded = None if log.superseded is None else SupersededReports(log.superseded)
        return cls(superseded, *map(torch.from_numpy, (log.ticks, log_amount, reports, report_ticks)))

    def between(self, later: Tensor, earlier: Tensor) -> Tensor:
        """[E, EVENT_WIDTH] for the links from `later` to `earlier` rows. A label counts while it stands."""
        now = self.ticks[later]
        report = torch.where(self.report_ticks[earlier] < now, self.reports[earlier], torch.nan)
        if self.superseded is not None:
            report = self.superseded.at(earlier, now, report)
        gap = (now - self.ticks[earlier]).float().log()
        return torch.stack([gap, self.log_amount[later] - self.log_amount[earlier], report, 1 - report], 1).nan_to_num()


class EventBlock(Block, Protocol):
    """A block of a log, whose links lead to earlier events."""

    def map_links(self, function: PerLink) -> Tensor:
        """Apply `function`, which gives one number per link, as an edge tensor."""

    def pool_links(self, function: PerLink) -> Tensor:
        """The mean of `function` [E, d] over each seed's links: [seeds, relations, d]. Without links it is 0."""
