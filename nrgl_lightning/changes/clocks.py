"""Which columns are set by time, such as dates, counters and weekdays. Later rows are bound to differ in them."""

from collections.abc import Sequence

import numpy as np
import scipy

from nrgl_lightning.data.columns import Column
from nrgl_lightning.utils.arrays import sorted_set

MAX_ROWS = 20_000  # a sample of this size still has many rows a day
MIN_ROWS = 30  # fewer may follow time by chance
CORRELATION = 0.5  # No ordinary trend gives a column this much correlation with time.

# Without times, a counter is known by whole numbers that fill their range evenly.
MIN_STEPS = 13  # A column with fewer different values may well hold codes or ratings.
EVEN = 0.1  # the furthest that a value may be from its place in an even spread, as a share of the range


def follows_time(columns: Sequence[Column], x: np.ndarray, time: np.ndarray | None) -> list[bool]:
    """For each column of `x` [n, F], whether it is a date, or rises or cycles with `time` [n]."""
    rows = np.random.default_rng(0).permutation(len(x))  # so that the order among equal times says nothing
    if time is not None:
        rows = rows[~np.isnan(time[rows])][:MAX_ROWS]
        rows = rows[np.argsort(time[rows], kind="stable")]
    answers = []
    for column, values in zip(columns, x[rows[:MAX_ROWS]].T, strict=True):
        known = values[~np.isnan(values)].astype(np.float64)
        if column.kind == "date" or len(known) < MIN_ROWS or not np.ptp(known):
            answers.append(column.kind == "date")
        elif time is None:
            answers.append(column.kind == "number" and _is_even(known))
        else:
            answers.append(_is_ordered(known))
    return answers


def _is_ordered(in_time_order: np.ndarray) -> bool:
    """Whether ranks go with their position, or with the rank before."""
    ranks = scipy.stats.rankdata(in_time_order)
    ranks -= ranks.mean()
    trend = np.corrcoef(ranks, np.arange(len(ranks)))[0, 1]
    persistence = ranks[1:] @ ranks[:-1] / (ranks @ ranks)
    return bool(max(abs(trend), persistence) > CORRELATION)


def _is_even(values: np.ndarray) -> bool:
    if (values % 1).any() or len(sorted_set(values)) < MIN_STEPS:
        return False
    even = np.linspace(values.min(), values.max(), len(values))
    return bool(np.abs(np.sort(values) - even).max() < EVEN * np.ptp(values))
