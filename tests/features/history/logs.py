"""Small generated logs with everything that is awkward: ties, empty cells, refunds, a hub and uneven delays."""

from dataclasses import replace

import numpy as np

from nrgl_lightning.data.events import NEVER, TICKS_PER_DAY, Clock, EventLog
from nrgl_lightning.data.graph import NO_ENTITY, Graph, row_ids
from nrgl_lightning.data.label_events import LabelEvents
from nrgl_lightning.data.spans import as_reports, standing_spans

HOUR = TICKS_PER_DAY // 24
KINDS = {
    "cards": {},
    "parties": {"parties": True},
    "silent": {"silent": True},
    "numbers": {"dates": False, "entities": 3},
    "bare": {"entities": 1, "amount": False, "reports": False},
    "reversals": {"reversals": True},
    "silent reversals": {"reversals": True, "silent": True, "parties": True},
    "wide": {"entities": 6, "size": 60},
}


def random_log(
    size=150, entities=2, amount=True, reports=True, silent=False, parties=False, dates=True, reversals=False, seed=0
):
    random = np.random.default_rng(seed)
    unit = HOUR if dates else 1
    ticks = random.integers(-100, 100, size) * 3 * unit
    codes = {name: random.zipf(1.4, size).astype(np.int32) % 13 for name in "abcdef"[:entities]}
    for column in codes.values():
        column[random.random(size) < 0.08] = NO_ENTITY
    log = EventLog(Clock() if dates else Clock(10, False), ticks, silent=silent)
    if parties:
        log = replace(log, parties=("b", "a"))
    if amount:
        amounts = random.lognormal(3, 1, size) * random.choice([1, -1, 0, np.nan], size, p=[0.8, 0.05, 0.05, 0.1])
        log = replace(log, amount=amounts)
    if reports:
        labels = random.choice([0, 1, 0.3, 0.8, np.nan], size, p=[0.55, 0.2, 0.05, 0.1, 0.1]).astype(np.float32)
        if silent:
            labels[labels == 0] = np.nan
        known = ticks + random.integers(0, 20, size) * 3 * unit
        log = replace(log, reports=labels, report_ticks=np.where(random.random(size) < 0.1, NEVER, known))
    if reversals:
        rows = random.integers(size, size=3 * size)
        since = ticks[rows] + random.integers(0, 20, len(rows)) * 3 * unit
        labels, rank = random.choice([0, 1, 1, -1], len(rows)), random.choice([0, 1, 1, 1, 3], len(rows))
        log = with_events(log, LabelEvents(rows, labels, since, rank))
    unlabelled = np.full(size, -1, np.int8)
    return Graph("log", row_ids(size), np.empty((size, 0)), (), {}, unlabelled, entities=codes, log=log)


def with_events(log, events):
    reports, ticks, superseded = as_reports(standing_spans(*vars(events).values()), len(log.ticks), log.silent)
    return replace(log, reports=reports, report_ticks=ticks, superseded=superseded, events=events)


def as_it_stood(graph, tick):
    """The log with only the label events before `tick`."""
    events = graph.log.events
    known = LabelEvents(*(values[events.since < tick] for values in vars(events).values()))
    return replace(graph, log=with_events(graph.log, known))


def reports_of(log, row):
    """The label, since and until of each report of a row, in the order of time."""
    earlier = zip(*vars(log.superseded).values(), strict=True) if log.superseded else ()
    reports = [(float(label), int(since), int(until)) for other, label, since, until in earlier if other == row]
    if log.reports is not None and not np.isnan(log.reports[row]) and log.report_ticks[row] != NEVER:
        reports.append((float(log.reports[row]), int(log.report_ticks[row]), NEVER))
    return reports


def with_log(graph, **changes):
    return replace(graph, log=replace(graph.log, **changes))


def assert_same_bits(first, second):
    np.testing.assert_array_equal(first, second, strict=True)
