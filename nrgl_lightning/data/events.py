"""What a table adds to its graph when its rows are events in time."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nrgl_lightning.data.columns import Column
from nrgl_lightning.data.label_events import LabelEvents
from nrgl_lightning.utils.arrays import ranges

NEVER = np.iinfo(np.int64).max  # the time of a label that is never known
SECONDS_A_DAY = 86_400
SECONDS_AN_HOUR = 3600
QUARTER_HOUR = 900  # seconds. Zones are a multiple of this apart, and change their clocks at one
TICKS_PER_DAY = SECONDS_A_DAY * 1_000_000  # dates are counted in microseconds


@dataclass(frozen=True)
class Clock:
    """How times are counted in whole ticks, so that they compare exactly.

    Args:
        ticks_per_unit: Ticks in a day where times are dates, else in one unit of the time column.
        dates: Whether times are dates. Tick 0 is then the start of 1970, in UTC.
        epoch: How many units make a second, if the times are numbers that count from 1970.
    """

    ticks_per_unit: int = TICKS_PER_DAY
    dates: bool = True
    epoch: int | None = None

    @property
    def day(self) -> int | None:
        """The ticks in a day, or None if the unit of the times is unknown."""
        if self.dates:
            return self.ticks_per_unit
        return self.epoch and SECONDS_A_DAY * self.epoch * self.ticks_per_unit

    def from_dates(self, microseconds: Any) -> Any:
        """The ticks of dates that are counted in microseconds. NEVER stays as it is."""
        assert self.day is not None
        ticks = microseconds * max(self.day // TICKS_PER_DAY, 1) // max(TICKS_PER_DAY // self.day, 1)
        return np.where(microseconds == NEVER, NEVER, ticks)


def days_of(ticks: np.ndarray | None, clock: Clock | None) -> np.ndarray | float:
    """The rows' times in days since 1970, or NaN where those are not known."""
    if ticks is None or clock is None or clock.day is None:
        return np.nan
    return np.where(ticks == NEVER, np.nan, ticks / (clock.day / SECONDS_A_DAY) / SECONDS_A_DAY)


@dataclass(frozen=True, eq=False)
class Superseded:
    """Reports that a later label event took back, such as a chargeback that was reversed.

    Each array has one value per report. They are sorted by row and then by time, and a row's spans do not overlap.
    A later row reads a report if its own tick is greater than `since` and at most `until`.
    """

    rows: np.ndarray  # int64
    labels: np.ndarray  # float32
    since: np.ndarray  # int64
    until: np.ndarray  # int64, greater than `since`

    def among(self, nodes: np.ndarray) -> "Superseded | None":
        """The entries for `nodes`, which may repeat and are renumbered in the order given."""
        places = np.flatnonzero(np.isin(nodes, self.rows))
        first, last = (np.searchsorted(self.rows, nodes[places], side) for side in ("left", "right"))
        kept = ranges(first, last - first)
        rows = places.repeat(last - first)
        return Superseded(rows, self.labels[kept], self.since[kept], self.until[kept]) if len(kept) else None


@dataclass(frozen=True, eq=False)
class EventLog:
    """The times, amounts and reports of a table that has a time column. Each array has one value per node.

    A report is a label as evidence about later rows. A row may read it only if the row's tick is greater than the
    report's. The entities are in `Graph.entities`.
    """

    clock: Clock
    ticks: np.ndarray  # int64; NEVER where a row has no time, which only a table without `link_by` allows
    amount: np.ndarray | None = None  # float64; NaN is an empty cell
    reports: np.ndarray | None = None  # float32: 1 is fraud, 0 is normal, NaN is none. None if labels are no evidence
    report_ticks: np.ndarray | None = None  # int64: from when each label is known, or NEVER
    delay: int | None = None  # the ticks after which a label without a time of its own is known
    silent: bool = False  # whether only frauds are reported, so that any other row is "not reported so far"
    parties: tuple[str, str] | None = None  # the sending and the receiving entity, whose codes are of one kind
    amount_column: Column | None = None  # how a table wrote `amount`
    superseded: Superseded | None = None  # the reports that came before those in `reports`, if any did
    offsets: np.ndarray | None = None  # int32: the seconds by which each time is ahead of UTC, if the times say so
    events: LabelEvents | None = None  # the label events that the reports were made from

    def take(self, nodes: np.ndarray) -> "EventLog":
        """The log of `nodes` alone, in the order given."""
        arrays: dict[str, Any] = {
            name: values[nodes] for name, values in vars(self).items() if isinstance(values, np.ndarray)
        }
        superseded = self.superseded and self.superseded.among(nodes)
        return replace(self, **arrays, superseded=superseded, events=self.events and self.events.among(nodes))
