"""Time scales that suit a log, as round durations."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from nrgl_lightning.data.events import Clock
from nrgl_lightning.data.graph import NO_ENTITY

EVENT_SCALES = 4  # The number of time scales, which reach from bursts to habits.
REPORT_SCALES = 3
# The longest scale fits into the log this often, so that a sum settles in the log's first third.
LONG_SCALES_IN_SPAN = 8
BURST_QUANTILE = 0.25  # The shortest scale is this quantile of an entity's gaps.
STRAY_TIMES = 0.01  # the share of times at each end that is left out of the span, since some dates are typing errors
DIGITS = 4  # of a duration in words
SECONDS = {"day": 86_400, "hour": 3_600, "minute": 60, "second": 1}
ROUND_COUNTS = {
    "second": (1, 2, 5, 10, 30),
    "minute": (1, 2, 5, 10, 30),
    "hour": (1, 2, 3, 6, 12),
    "day": (1, 2, 4, 7, 14, 30, 60, 90, 180, 365, 730),
}


@dataclass(frozen=True)
class Scales:
    """The time scales of one entity's sums, in ticks and rising."""

    events: tuple[int, ...]
    reports: tuple[int, ...]

    @classmethod
    def fit(cls, ticks: np.ndarray, gaps: np.ndarray, delay: int, clock: Clock) -> "Scales":
        """Scales from the shorter of an entity's `gaps` up to an eighth of the log's span, for sorted `ticks`.

        Reports are `delay` old when they come, so their scales start no lower than a third of it.
        """
        ends = np.quantile(ticks - ticks[0], [STRAY_TIMES, 1 - STRAY_TIMES])
        longest = max((ends[1] - ends[0]) / LONG_SCALES_IN_SPAN, 1.0)
        shortest = np.quantile(gaps, BURST_QUANTILE) if len(gaps) else longest
        shortest = max(min(shortest, longest / 2 ** (EVENT_SCALES - 1)), 1.0)
        events = np.geomspace(shortest, longest, EVENT_SCALES)
        soonest = max(shortest, delay / 3)
        reports = np.geomspace(soonest, max(2 * longest, 2 ** (REPORT_SCALES - 1) * soonest), REPORT_SCALES)
        return cls(_rounded(events, clock), _rounded(reports, clock))


def spell(ticks: int, clock: Clock) -> str:
    """A duration in words, such as `6 hours`, or `200 time units` where the unit of times is unknown."""
    if not clock.day:
        return _counted(ticks / clock.ticks_per_unit, "time unit")
    seconds = ticks * SECONDS["day"] / clock.day
    unit = next((unit for unit in reversed(ROUND_COUNTS) if seconds >= SECONDS[unit]), "second")
    return _counted(seconds / SECONDS[unit], unit)


def round_up(ticks: float, clock: Clock) -> float:
    """The shortest round duration of at least `ticks`, or infinity if none is so long."""
    ladder = _round_durations(clock)
    return int(ladder[ladder.searchsorted(ticks)]) if ticks <= ladder[-1] else math.inf


def _counted(count: float, unit: str) -> str:
    return (
        f"1 {unit}"
        if count == 1
        else f"{np.format_float_positional(count, DIGITS, fractional=False, trim='-')} {unit}s"
    )


def entity_gaps(ticks: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The positive gaps between each entity's successive events, for sorted `ticks`."""
    # One plain sort of code and position together is several times faster than a stable argsort.
    codes, order = np.divmod(np.sort(codes.astype(np.int64) * len(codes) + np.arange(len(codes))), len(codes))
    gaps = np.diff(ticks[order])
    return gaps[(codes[1:] == codes[:-1]) & (codes[1:] != NO_ENTITY) & (gaps > 0)]


def _rounded(scales: np.ndarray, clock: Clock) -> tuple[int, ...]:
    """The nearest round durations, each longer than the one before."""
    ladder = _round_durations(clock)
    rungs = np.abs(np.log(ladder) - np.log(scales)[:, None]).argmin(1)
    offsets = np.arange(len(scales))
    rungs = np.maximum.accumulate(rungs - offsets).clip(max=len(ladder) - len(scales)) + offsets
    return tuple(ladder[rungs].tolist())


@cache
def _round_durations(clock: Clock) -> np.ndarray:
    if clock.day:
        seconds = [count * SECONDS[unit] for unit, counts in ROUND_COUNTS.items() for count in counts]
        return np.array(seconds) * (clock.day // SECONDS["day"])
    return np.array([digit * 10**power for power in range(19) for digit in (1, 2, 5)])
