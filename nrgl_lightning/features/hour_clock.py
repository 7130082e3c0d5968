"""The clock on which a model reads the hour and the weekday."""

from dataclasses import dataclass
from datetime import datetime
from typing import Self
from zoneinfo import ZoneInfo, available_timezones

import numpy as np

from nrgl_lightning.changes.times import FEW_ROWS
from nrgl_lightning.data.events import NEVER, QUARTER_HOUR, SECONDS_A_DAY, SECONDS_AN_HOUR, EventLog
from nrgl_lightning.errors import InputError

PROBES = 200  # the rows that a zone is tried on
_YEARS = (-6 * 10**10, 2 * 10**11)  # seconds since 1970 that a datetime can hold


@dataclass(frozen=True)
class HourClock:
    """One place's clock, or each row's own. The default is UTC.

    On one place's clock, the hour does not depend on the zone that a time is written in.

    Args:
        ahead: The seconds by which the place is ahead of UTC, if it was not seen to change its clock.
        zone: Otherwise, a zone that changes its clock alike.
        is_own: Whether each row is read on its own clock, since training's rows came from several zones.
        longest_run: The most of those rows, one after another, that had one offset.
        shows_utc: Whether any of them was within an hour of UTC, and so may show it in another season.
    """

    ahead: int = 0
    zone: str | None = None
    is_own: bool = False
    longest_run: int = 0
    shows_utc: bool = True

    @classmethod
    def of(cls, log: EventLog, rows: np.ndarray) -> Self:
        """The clock for these training `rows`."""
        if log.offsets is None:
            return cls()
        seconds, offsets = _in_order(log, rows)
        if _are_several_zones(seconds, offsets):
            starts = np.flatnonzero(np.diff(offsets, prepend=-SECONDS_A_DAY, append=-SECONDS_A_DAY))
            shows_utc = bool(abs(offsets).min() <= SECONDS_AN_HOUR)
            return cls(is_own=True, longest_run=int(np.diff(starts).max()), shows_utc=shows_utc)
        probes = np.linspace(0, len(seconds) - 1, PROBES, dtype=int)
        seconds, offsets = seconds[probes], offsets[probes]
        values, counts = np.unique(offsets, return_counts=True)
        zones = sorted(name for name in available_timezones() if "/" in name) if len(values) > 1 else []
        matches = [counts.max(), *(np.sum(_offsets_in(zone, seconds) == offsets) for zone in zones)]
        best = int(np.argmax(matches))
        return cls(zone=zones[best - 1]) if best else cls(ahead=int(values[counts.argmax()]))

    @property
    def is_utc(self) -> bool:
        return not (self.ahead or self.zone or self.is_own)

    def ticks(self, log: EventLog) -> np.ndarray:
        """The rows' times on this clock. Those of rows without a time mean nothing."""
        assert log.clock.day is not None
        ahead: np.ndarray | int = self.ahead
        if self.zone:
            ahead = _offsets_in(self.zone, _seconds(log))
        elif self.is_own and log.offsets is not None:
            ahead = log.offsets.astype(np.int64)
        return log.ticks + ahead * (log.clock.day // SECONDS_A_DAY)

    def check(self, origin: str, name: str, log: EventLog, rows: np.ndarray) -> None:
        """Refuse `rows` whose own clocks are needed, but which seem to have been converted to one zone."""
        if not self.is_own:
            return
        seconds, offsets = _in_order(log, rows)
        if len(seconds) >= max(FEW_ROWS, 2 * self.longest_run) and not _are_several_zones(seconds, offsets):
            change = f"these {len(seconds):,} times are in one zone, and training's were in several"
            otherwise = "If they do come from one zone, score them in one table with the rows of the others"
        elif len(seconds) and log.offsets is None and not self.shows_utc:
            change = "a time in UTC does not tell it, as no clock of training showed UTC"
            otherwise = "If this one does, name its zone, such as Europe/London"
        else:
            return
        raise InputError(
            f"{origin}, column {name!r}: the model reads each row's local hour, but {change}. Write each time with its "
            f"own offset, such as 2024-01-31T18:30+01:00. {otherwise}."
        )


def _seconds(log: EventLog) -> np.ndarray:
    assert log.clock.day is not None
    return log.ticks // (log.clock.day // SECONDS_A_DAY)


def _in_order(log: EventLog, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The seconds and the offsets of those `rows` that have a time, sorted by both."""
    rows = rows[log.ticks[rows] != NEVER]
    seconds, offsets = _seconds(log)[rows], np.zeros(len(rows), int) if log.offsets is None else log.offsets[rows]
    order = np.lexsort((offsets, seconds))
    return seconds[order], offsets[order]


def _are_several_zones(seconds: np.ndarray, offsets: np.ndarray) -> bool:
    """Whether most days with several rows have several offsets. Summer time, or one odd file, affects few days."""
    days = seconds // SECONDS_A_DAY
    is_same_day = days[1:] == days[:-1]
    mixed = days[1:][is_same_day & (offsets[1:] != offsets[:-1])]
    return 2 * len(np.unique(mixed)) > len(np.unique(days[1:][is_same_day]))


def _offsets_in(zone: str, seconds: np.ndarray) -> np.ndarray:
    """The seconds by which a `zone` is ahead of UTC at these times."""
    quarters, places = np.unique(seconds.clip(*_YEARS) // QUARTER_HOUR, return_inverse=True)
    place = ZoneInfo(zone)
    ahead = (datetime.fromtimestamp(quarter * QUARTER_HOUR, place).utcoffset() for quarter in quarters.tolist())
    return np.array([one.total_seconds() if one else 0 for one in ahead], np.int64)[places]
