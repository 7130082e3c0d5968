"""Kept events as a log or a graph, for the network and for a user's own features."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nrgl_lightning.data.events import EventLog
from nrgl_lightning.data.graph import UNLABELLED, Graph, row_ids
from nrgl_lightning.data.schema import Schema
from nrgl_lightning.serving.labels import log_fields
from nrgl_lightning.serving.recent import Event


def packed(graph: Graph) -> np.ndarray:
    """Uint64 [N, …]: the bits of each row's cells, and then the keys of its categories by name."""
    keys = [graph.keys[name] for name in sorted(graph.keys)]
    return np.column_stack([np.ascontiguousarray(graph.x, np.float64).view(np.uint64), *keys])


def log_of_events(events: Sequence[Event], schema: Schema) -> EventLog:
    """The times, amounts and reports of `events`."""
    assert schema.clock is not None
    ticks, amounts = np.array([event.tick for event in events]), np.array([event.amount for event in events])
    reports = log_fields([event.spans for event in events], schema.labels.silent)
    return EventLog(schema.clock, ticks, amounts, delay=schema.labels.delay, silent=schema.labels.silent, **reports)


def graph_of_events(events: Sequence[Event], schema: Schema, entities: Sequence[str], like: Graph) -> Graph:
    """The rows of `events`, whose cells were `packed` from graphs with the columns of `like`. They have no links."""
    x, keys = np.hsplit(np.array([event.cells for event in events]), [len(like.columns)])
    codes = np.array([event.codes for event in events], np.int32)
    log = log_of_events(events, schema)
    return replace(
        like,
        ids=row_ids(len(events)),
        x=np.ascontiguousarray(x).view(np.float64),
        keys=dict(zip(sorted(like.keys), keys.T, strict=True)),
        bags={},
        labels=np.full(len(events), UNLABELLED, np.int8),
        time=log.ticks / log.clock.ticks_per_unit,
        entities=dict(zip(entities, codes.T, strict=False)),
        log=log,
    )
