"""Which labels of a log were known when."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from nrgl_lightning.data.assignment import temporal_split, train_and_val
from nrgl_lightning.data.events import NEVER, EventLog
from nrgl_lightning.data.graph import ANOMALY, NO_SPLIT, NORMAL, TEST, TRAIN, UNLABELLED, VAL, Graph
from nrgl_lightning.data.splits import Split
from nrgl_lightning.labels.delays import ReportDelays

LEAST_ROWS = 2000  # at 1% fraud, a shorter table may well have no report yet
LEAST_ROWS_WITH_HISTORY = 500


def table_date(log: EventLog, labels: np.ndarray) -> int:
    """The latest tick that the table shows: of an event, or of a label with a time of its own."""
    assert log.report_ticks is not None
    shown = log.report_ticks[labels != UNLABELLED]
    if log.delay is not None:
        shown = shown[shown - log.ticks[labels != UNLABELLED] != log.delay]
    ticks = np.concatenate([log.ticks, shown])
    return int(ticks[ticks != NEVER].max())


def training_date(log: EventLog, labels: np.ndarray, split: Tensor) -> int | None:
    """The last tick before the test period, or the table's date if there is none. None if the parts mix in time."""
    parts = split.numpy()
    test = log.ticks[parts == TEST]
    if not len(test):
        return table_date(log, labels)
    is_backtest = (log.ticks[np.isin(parts, (TRAIN, VAL))] < test.min()).all()
    return int(test.min()) - 1 if is_backtest else None


def without_unknown_labels(split: Tensor, log: EventLog, date: int, fractions: Sequence[float] | None) -> Tensor:
    """Take the labels that come after `date` out of training and validation.

    Given the `fractions` of a temporal split, the latest of the other labels then validate.
    """
    assert log.report_ticks is not None
    learned = (split == TRAIN) | (split == VAL)
    known = learned & torch.from_numpy(log.report_ticks <= date)
    if log.silent or torch.equal(known, learned):
        return split
    split = split.masked_fill(learned & ~known, NO_SPLIT)
    if fractions is not None and known.any():
        split[known] = temporal_split(split[known], torch.from_numpy(log.ticks)[known], train_and_val(fractions))
    return split


def report_delays(log: EventLog, date: int) -> ReportDelays | None:
    """How long reports take, as far as `date` shows. None unless silence stands for a normal label."""
    if not log.silent:
        return None
    assert log.report_ticks is not None
    reported = (log.reports == ANOMALY) & (log.report_ticks <= date)
    return ReportDelays.fit(log.ticks[reported], log.report_ticks[reported], date) if reported.any() else None


def as_of(part: Split, log: EventLog, date: int, delays: ReportDelays | None) -> Split:
    """`part` as it stood at `date`: a later report is silence, and a young row's silence says little."""
    assert log.report_ticks is not None
    nodes = part.nodes.numpy()
    pending = torch.from_numpy((log.report_ticks[nodes] > date) & (log.report_ticks[nodes] != NEVER))
    maturity = None if delays is None else torch.from_numpy(delays.reported_by(date - log.ticks[nodes]))
    labels = part.labels.masked_fill(pending, NORMAL)
    return replace(part, labels=labels, verified=part.verified & ~pending, maturity=maturity)


def until(log: EventLog, date: int | None) -> EventLog:
    """The log without the reports that come after `date`, if there is one."""
    if date is None or log.reports is None or log.report_ticks is None:
        return log
    later = log.report_ticks > date
    reports = np.where(later, np.float32(np.nan), log.reports)
    return replace(log, reports=reports, report_ticks=np.where(later, NEVER, log.report_ticks))


def with_reports(log: EventLog, labels: np.ndarray) -> EventLog:
    """The log with other `labels` [N] as its reports. An UNLABELLED row reports nothing.

    Where only frauds are reported, an injected false alarm takes as long as the median report.
    """
    assert log.report_ticks is not None
    reported = labels == ANOMALY if log.silent else labels != UNLABELLED
    report_ticks = np.where(reported, log.report_ticks, NEVER)
    delays = (log.report_ticks - log.ticks)[log.report_ticks != NEVER]
    if log.silent and len(delays):
        injected = reported & (log.reports != ANOMALY) & (log.ticks != NEVER)
        report_ticks[injected] = log.ticks[injected] + int(np.median(delays))
    return replace(log, reports=np.where(reported, labels, np.nan).astype(np.float32), report_ticks=report_ticks)


def lacks_reports(graph: Graph) -> bool:
    """Whether a log has no known label, though it has history or is long enough to have some."""
    log = graph.log
    is_long = graph.num_nodes >= (LEAST_ROWS if graph.context is None else LEAST_ROWS_WITH_HISTORY)
    return is_long and (log is None or log.report_ticks is None or bool((log.report_ticks == NEVER).all()))
