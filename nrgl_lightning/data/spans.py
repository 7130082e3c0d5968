"""From label events to the spans of time in which each label stood."""

from dataclasses import replace

import numpy as np

from nrgl_lightning.data.events import NEVER, EventLog, Superseded

Spans = tuple[np.ndarray, ...]  # rows, labels, since, until


def standing_spans(rows: np.ndarray, labels: np.ndarray, since: np.ndarray, rank: np.ndarray) -> Spans:
    """When each label stood, given the arrays of `LabelEvents`.

    A row's events are ordered by rank, then by time, then by their place in the arrays. An event holds from its time
    until the earliest time of any event above it. An event whose time is NEVER holds at no time and ends no other.

    Returns:
        Rows, labels, since and until, sorted by row and then by time. Each span of a row ends where the next begins,
        and has another label than the next. The last one ends at NEVER.
    """
    events = np.flatnonzero(since != NEVER)
    events = events[np.argsort(rows[events], kind="stable")]
    is_contested = np.bincount(rows)[rows[events]] > 1  # most rows have one event, which needs no sorting
    rivals = events[is_contested]
    rivals = rivals[np.lexsort((since[rivals], rank[rivals], rows[rivals]))]
    # In order of time, an event holds if it outranks all before it. Later rows have higher places, so one pass will do.
    places = np.lexsort((-np.arange(len(rivals)), since[rivals], rows[rivals]))
    events[is_contested] = np.where(places == np.maximum.accumulate(places), rivals[places], -1)
    events = events[events >= 0]

    events = events[(np.diff(rows[events], prepend=-1) != 0) | (np.diff(labels[events], prepend=0) != 0)]
    rows, labels, since = rows[events], labels[events], since[events]
    until = np.full(len(events), NEVER)
    followed = np.flatnonzero(rows[1:] == rows[:-1])
    until[followed] = since[followed + 1]
    return rows, labels, since, until


def report_spans(log: EventLog) -> Spans:
    """Every report that ever stands, superseded or not, sorted by row and then by time."""
    if log.reports is None or log.report_ticks is None:
        return np.empty(0, np.int64), np.empty(0, np.float32), np.empty(0, np.int64), np.empty(0, np.int64)
    rows = np.flatnonzero(~np.isnan(log.reports) & (log.report_ticks != NEVER))
    last = rows, log.reports[rows], log.report_ticks[rows], np.full(len(rows), NEVER)
    if log.superseded is None:
        return last
    rows, labels, since, until = map(np.concatenate, zip(vars(log.superseded).values(), last, strict=True))
    order = np.argsort(rows, kind="stable")
    return rows[order], labels[order], since[order], until[order]


def with_reports(log: EventLog, spans: Spans) -> EventLog:
    """The log with the reports in `spans`, which are all evidence."""
    reports, report_ticks, superseded = as_reports(spans, len(log.ticks), frauds_only=False)
    return replace(log, reports=reports, report_ticks=report_ticks, superseded=superseded)


def as_reports(spans: Spans, num_rows: int, frauds_only: bool) -> tuple[np.ndarray, np.ndarray, Superseded | None]:
    """The `reports`, `report_ticks` and `superseded` of an `EventLog`.

    Unknown labels are no evidence, and with `frauds_only` neither are normal ones.
    """
    rows, labels, since, until = spans
    is_evidence = labels >= (1 if frauds_only else 0)
    last, ended = is_evidence & (until == NEVER), is_evidence & (until != NEVER)
    reports, report_ticks = np.full(num_rows, np.nan, np.float32), np.full(num_rows, NEVER)
    reports[rows[last]], report_ticks[rows[last]] = labels[last], since[last]
    superseded = Superseded(rows[ended], labels[ended].astype(np.float32), since[ended], until[ended])
    return reports, report_ticks, superseded if ended.any() else None
