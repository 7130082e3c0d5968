"""Periods that are missing from a history, judged by the pauses that the log usually has."""

import numpy as np

from nrgl_lightning.changes.times import show_time, without_early
from nrgl_lightning.data.events import Clock
from nrgl_lightning.errors import option
from nrgl_lightning.utils.arrays import is_in, sorted_set

# A hole is this many times training's longest pause. That leaves room for a holiday beside a weekend.
BEYOND_TRAINING = 2
LONG_GAP = 5  # A hole is this many times the pauses around it. Rows at a steady rate almost never leave such a gap.
NEIGHBOURS = 50  # This many pauses on either side of a gap show how busy the log was at the time.


def longest_pause(ticks: np.ndarray) -> int:
    """The longest time between the sorted `ticks` of a training log."""
    return int(np.diff(without_early(ticks)).max(initial=0))


def rest(clock: Clock) -> int:
    """How long any log may rest, even if its rows so far show no such pause: a day, if its length is known."""
    return clock.day or 0


def hole_lines(origin: str, past: np.ndarray, later: np.ndarray, clock: Clock, usual: int | None) -> list[str]:
    """Lines on the longest hole in a history, and on one between it and the rows that follow.

    Args:
        origin: What to call the history.
        past: Its ticks, sorted.
        later: Those of the rows that are scored, sorted. There may be none.
        clock: How they are counted.
        usual: The `longest_pause` of training. Without it, a hole must far exceed all the other pauses.
    """
    ticks = sorted_set(np.concatenate([without_early(past), later]))
    pauses = np.diff(ticks)
    second_longest = int(np.sort(pauses)[:-1].max(initial=0))
    limit = max(LONG_GAP * second_longest if usual is None else BEYOND_TRAINING * usual, rest(clock))
    if not limit:
        return []
    long = np.flatnonzero(pauses > limit)
    matters = is_in(ticks[long], past) & (ticks[long] < (later[-1] if len(later) else ticks[-1]))
    holes = [place for place in long[matters] if pauses[place] > LONG_GAP * _pause_around(pauses, place)]
    inside = [place for place in holes if ticks[place] < past[-1]]

    def gap(place: int) -> str:
        size = f"{pauses[place] / clock.ticks_per_unit:,.4g} {'days' if clock.dates else 'units of time'}"
        return f"a gap of {size}, from {show_time(ticks[place], clock)} to {show_time(ticks[place + 1], clock)}"

    findings = [f"ends before the rows to score, with {gap(place)}" for place in holes[len(inside) :]]
    if inside:
        more = f", and {len(inside) - 1:,} more" if len(inside) > 1 else ""
        findings.insert(0, f"has {gap(max(inside, key=pauses.__getitem__))}{more}")
    return [f"{origin}: {finding}. If rows are missing, add them to {option('data.history')}." for finding in findings]


def _pause_around(pauses: np.ndarray, place: int) -> float:
    """The 90% quantile of the pauses around this one, which ignores a few other holes."""
    near = np.append(pauses[max(place - NEIGHBOURS, 0) : place], pauses[place + 1 : place + 1 + NEIGHBOURS])
    return float(np.quantile(near, 0.9)) if len(near) else 0.0
