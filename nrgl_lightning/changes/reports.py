"""Fraud labels that stop long before the rows of a history do.

At any moment, a log's lag is the age of its youngest reported fraud. The longest lag that it has had covers the
delays of reports, reports that come in batches, and times without fraud, and needs no model of any of them.
"""

import numpy as np

from nrgl_lightning.changes.holes import rest
from nrgl_lightning.changes.part import Part
from nrgl_lightning.changes.times import show_time
from nrgl_lightning.data.events import NEVER, Clock
from nrgl_lightning.data.graph import Graph

MARGIN = 0.5  # A report may come later than any before it, by this share of the range of the delays.
LEAST_MISSING = 5  # The labels count as stopped once this many expected frauds are overdue.
LEAST_ROWS = 2000  # at 1% fraud, a shorter table may well have no report yet
LEAST_ROWS_WITH_HISTORY = 500


def lacks_reports(graph: Graph) -> bool:
    """Whether a log has no known label, though it has history or is long enough to have some."""
    log = graph.log
    is_long = graph.num_nodes >= (LEAST_ROWS if graph.context is None else LEAST_ROWS_WITH_HISTORY)
    return is_long and (log is None or log.report_ticks is None or bool((log.report_ticks == NEVER).all()))


def usual_lag(part: Part, to_the_end: bool) -> int | None:
    """The lag that a log like this one may reach, or None if it has too few reports to tell.

    With `to_the_end`, the lag at its last row counts as usual too.
    """
    events, reports = part.frauds[:, np.argsort(part.frauds[1], kind="stable")]
    if len(events) < 2:
        return None
    youngest = np.maximum.accumulate(events)
    lags = (reports[1:] - youngest[:-1])[reports[1:] <= part.ticks[-1]]
    if to_the_end:
        lags = np.append(lags, part.ticks[-1] - youngest[-1])
    shortest = (reports - youngest).min()
    longest = lags.max(initial=shortest)
    return int(longest + MARGIN * (longest - shortest))


def stale_lines(history: Part, usual: int | None) -> list[str]:
    """A line if many frauds should have been reported after the last one that was. `usual` is training's lag."""
    usual = usual_lag(history, to_the_end=False) if usual is None else usual
    events = history.frauds[0]
    if usual is None or history.clock is None or not len(events):
        return []
    last, end = events.max(), history.ticks[-1]
    labelled, due = np.searchsorted(history.ticks, [last, end - usual - rest(history.clock)], side="right")
    return stopped_lines(history.origin, history.clock, last, end, (due - labelled) * len(events) / labelled)


def stopped_lines(origin: str, clock: Clock, last: int, end: int, missing: float) -> list[str]:
    """A line if too many reports are `missing` between the `last` fraud's tick and the log's `end`."""
    if missing < LEAST_MISSING:
        return []
    return [
        f"{origin}: its fraud labels stop at the rows of {show_time(last, clock)}, but its rows go on "
        f"to {show_time(end, clock)}. About {missing:,.0f} more should have been reported by then. Frauds "
        "that only those labels would show get low scores. Bring the labels up to date."
    ]
