"""Times that have changed their unit, or lost their last part."""

from dataclasses import dataclass

import numpy as np

from nrgl_lightning.data.clock import TICKS_PER_SECOND
from nrgl_lightning.data.events import TICKS_PER_DAY, Clock
from nrgl_lightning.data.text import quote
from nrgl_lightning.errors import InputError

BY_CHANCE = 1e-6  # what is less likely than this in a sound table is refused
FEW_ROWS = 30  # Fewer rows may all be at midnight, or all be mistyped, by chance.
FACTORS = {10**3: "milliseconds", 10**6: "microseconds", 10**9: "nanoseconds"}
NEAR = 10  # times in the right unit are within this factor of the end of the log
LARGE = 10**6  # Smaller times may be steps or row numbers, which can start again from 1 or leap ahead.
EARLY = 0.01  # This share of a table's earliest times is ignored, as stray old rows or a slow start.
STEPS = {"time of day": TICKS_PER_DAY, "seconds": 60 * TICKS_PER_SECOND}


@dataclass(frozen=True)
class TimeProfile:
    """How a log's times were written.

    Args:
        first: The first tick.
        last: The last tick.
        most_at_once: The most rows that had one time.
        has: The parts of STEPS that most times had.
    """

    first: int
    last: int
    most_at_once: int
    has: list[str]

    @classmethod
    def of(cls, ticks: np.ndarray, clock: Clock) -> "TimeProfile":
        """The profile of sorted `ticks`."""
        has = [part for part, step in STEPS.items() if clock.dates and 2 * np.count_nonzero(ticks % step) > len(ticks)]
        return cls(int(ticks[0]), int(ticks[-1]), int(np.unique(ticks, return_counts=True)[1].max()), has)

    def check_unit(self, origin: str, name: str, ticks: np.ndarray, clock: Clock, reached: int) -> None:
        """Refuse sorted `ticks` that start far from the log's, and would be near them in another unit.

        `reached` is the latest tick that has passed this check, or 0. A log may so grow far beyond training.
        """
        last = max(self.last, reached)
        is_large = self.last >= LARGE * (1 if clock.dates else clock.ticks_per_unit)
        if last <= 0 or not (is_large or len(ticks) >= FEW_ROWS):
            return
        tick = int(without_early(ticks)[0])
        may_be_smaller = is_large and tick < self.first
        for factor, unit in FACTORS.items():
            if 1 / NEAR < tick / factor / last < NEAR:
                change = f"{factor:,} times too large, as with {unit} for seconds"
            elif may_be_smaller and 1 / NEAR < tick * factor / last < NEAR:
                change = f"{factor:,} times too small, as with seconds for {unit}"
            else:
                continue
            raise InputError(
                f"{origin}, column {quote(name)}: the time {show_time(tick, clock)} seems {change}. "
                f"The log had reached {show_time(last, clock)}. Write times in the unit of training."
            )

    def check_steps(self, origin: str, name: str, ticks: np.ndarray) -> list[str]:
        """Refuse dates that have lost their time of day. Returns a line if they have lost only their seconds."""
        if len(ticks) < max(FEW_ROWS, 2 * self.most_at_once):  # a nightly batch may be scored on its own
            return []
        for part in self.has:
            if not (ticks % STEPS[part]).any():
                line = (
                    f"{origin}, column {quote(name)}: all {len(ticks):,} times have lost their {part}, which the log "
                    "had, so rows no longer see those just before them. Export the times in full."
                )
                if STEPS[part] == TICKS_PER_DAY:
                    raise InputError(line)
                return [line]
        return []


def without_early(ticks: np.ndarray) -> np.ndarray:
    """Sorted `ticks` without the first few, which say little about the rest."""
    return ticks[int(EARLY * len(ticks)) :]


def show_time(tick: int, clock: Clock) -> str:
    """A tick as a date to the minute, or as a number."""
    if clock.dates:
        return str(np.datetime64(int(tick), "us").astype("datetime64[m]")).replace("T", " ")
    return f"{tick / clock.ticks_per_unit:.15g}"
