"""A card log, and the checks of its last rows without a trained model."""

from functools import cache

import numpy as np
import pandas as pd

from nrgl_lightning.changes.profile import TableProfile
from nrgl_lightning.data.events import NEVER, Clock, EventLog
from nrgl_lightning.data.graph import Graph, row_ids
from nrgl_lightning.io.cells.keys import entity_key

START = pd.Timestamp("2024-01-01")
DAY = pd.Timedelta(days=1)
TODAY = 400  # rows


@cache
def card_log(count=2400, fraud=0.05, seed=0):
    """90 days of 200 cards. Only frauds are reported, some days later."""
    rng = np.random.default_rng(seed)
    time = pd.Series(START + DAY * np.sort(rng.uniform(0, 90, count))).dt.floor("s")
    reported = (time + DAY * rng.gamma(2, 2, count)).dt.floor("s").where(rng.random(count) < fraud)
    return pd.DataFrame(
        {
            "id": np.arange(count),
            "time": time,
            "card": [f"{card:06}" for card in rng.integers(200, size=count)],
            "amount": rng.lognormal(3, 1, count).round(2),
            "channel": rng.choice(["web", "till"], count),
            "label": reported.notna().astype(int),
            "label_time": reported,
        }
    )


def parts(log):
    """The history, with the reports that had come by its end, and today's rows."""
    past, today = log[:-TODAY], log[-TODAY:]
    return reported_by(past, past.time.max()), today.drop(columns=["label", "label_time"])


def reported_by(rows, time):
    known = rows.label_time <= time
    return rows.assign(label=known.astype(int), label_time=rows.label_time.where(known))


def read(rows, history=None):
    """What the checks read of the graph of these tables. The table reader would take far longer."""
    tables = [rows] if history is None else [rows, history]
    keys, codes = np.unique([entity_key(card) for table in tables for card in table.card], return_inverse=True)
    clock = Clock() if rows.time.dtype.kind == "M" else Clock(1, dates=False)
    ticks, report_ticks = (np.concatenate([_ticks(table, name) for table in tables]) for name in ("time", "label_time"))
    reports = (report_ticks != NEVER).astype(np.float32)
    count = len(codes)
    return Graph(
        *("today", row_ids(count), np.zeros((count, 0)), (), {}, np.zeros(count, np.int8)),
        context=np.arange(count) >= len(rows),
        entities={"card": codes},
        entity_keys={"card": keys},
        log=EventLog(clock, ticks, None, reports, report_ticks),
    )


def _ticks(table, name):
    if name not in table:
        return np.full(len(table), NEVER)
    known = table[name].notna().to_numpy()
    values = table[name][known].to_numpy()
    ticks = np.full(len(table), NEVER)
    ticks[known] = (values.astype("datetime64[us]") if values.dtype.kind == "M" else values).astype(np.int64)
    return ticks


def profile_of(training):
    return TableProfile.of(read(training))


def check(profile, today, past):
    graph = read(today, past)
    return profile.check(graph, np.arange(len(today), graph.num_nodes))
