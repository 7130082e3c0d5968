"""One row as a graph, and which models can score such a graph."""

import math
from dataclasses import replace

import numpy as np

from nrgl_lightning.data.adjacency import Adjacency
from nrgl_lightning.data.bags import category_keys
from nrgl_lightning.data.clock import MAX_TICKS
from nrgl_lightning.data.columns import Column
from nrgl_lightning.data.events import NEVER, EventLog
from nrgl_lightning.data.graph import NO_ENTITY, UNLABELLED, Graph, row_ids
from nrgl_lightning.data.schema import Schema
from nrgl_lightning.errors import InputError, option
from nrgl_lightning.features.feature import FeatureGroup
from nrgl_lightning.features.history import HistoryFeatures
from nrgl_lightning.features.history.scales import EVENT_SCALES, REPORT_SCALES, Scales
from nrgl_lightning.features.history.settings import Settings
from nrgl_lightning.io.read.row import ORIGIN, Row
from nrgl_lightning.io.tables.spelling import fold_name, quote
from nrgl_lightning.models.ensemble import Ensemble

_IDS = row_ids(1)
_NO_EDGES = Adjacency.empty(1, directed=True)


def row_graph(schema: Schema, columns: tuple[Column, ...], row: Row) -> Graph:
    """The row alone, as a graph that conforms to the model's `columns`. Its relations have no edges."""
    is_filled = {
        column.name: not math.isnan(value)
        for column, value in zip(columns, row.x.tolist(), strict=True)
        if column.kind == "category"
    }
    keys = category_keys(map(row.words.__getitem__, is_filled)) * np.array(list(is_filled.values()), bool)  # or NO_KEY
    log = time = None
    if schema.clock is not None and row.ticks != NEVER:
        offsets = None if row.offset is None else np.array([row.offset], np.int32)
        log = EventLog(schema.clock, np.array([row.ticks]), np.array([row.amount]), offsets=offsets)
        time = log.ticks / schema.clock.ticks_per_unit
    return Graph(
        ORIGIN,
        _IDS,
        row.x[None],
        columns,
        dict.fromkeys(schema.relations, _NO_EDGES),
        np.full(1, UNLABELLED, np.int8),
        time=time,
        log=log,
        entities={name: np.array([0 if key else NO_ENTITY], np.int32) for name, key in row.entities.items()},
        entity_keys={name: np.array([key or b""]) for name, key in row.entities.items()},
        bags=row.bags,
        keys=dict(zip(is_filled, keys[:, None], strict=True)),
    )


def as_written(alone: Graph, row: Row) -> Graph:
    """The `row_graph` with the names of the row's categories, as reasons need it."""
    is_named = np.array([column.kind == "category" for column in alone.columns], bool) & ~np.isnan(row.x)
    columns = tuple(
        replace(column, categories=(row.words[column.name],)) if named else column
        for column, named in zip(alone.columns, is_named, strict=True)
    )
    return replace(alone, x=np.where(is_named, 0, alone.x), columns=columns)


def reads_past(group: FeatureGroup) -> bool:
    """Whether a group must be given the earlier rows of a row's entities."""
    return not (group.row_wise or isinstance(group, HistoryFeatures))


def servable_history(ensemble: Ensemble) -> HistoryFeatures | None:
    """The history features that keep a log's state, or None for a plain table. Any other model is refused."""
    schema, pipeline = ensemble.schema, ensemble.pipeline
    network = ensemble.network.best_network
    histories = [group for group in pipeline.groups if isinstance(group, HistoryFeatures)]
    from_edges = [name for name in schema.relations if fold_name(name) not in map(fold_name, schema.entities)]
    untried = [type(group).__name__ for group in pipeline.groups if schema.is_log and reads_past(group)]
    far_reaching = untried if pipeline.far_reaching is None else pipeline.far_reaching
    if from_edges:
        reason = f"reads the edges {quote(from_edges[0])}, which one row does not bring"
    elif schema.relations and not schema.is_log:
        reason = "links rows that have no times, so that each new row changes the links of others"
    elif schema.is_log and network.reads_neighbours:
        reason = f"has a {type(network).__name__}, which reads the features of earlier rows"
    elif pipeline.neighbours.summaries:
        reason = "has Neighbours features, which read the features of earlier rows"
    elif far_reaching:
        reason = f"has the features {far_reaching[0]}, which may read more than a row and its entities' earlier rows"
    else:
        return (histories[0] if histories else _unread_history(schema)) if schema.is_log else None
    raise InputError(
        f"The model {reason}, so a Scorer cannot give its scores exactly. Score whole tables with predict, or train "
        f"the default model on a table with times and {option('data.link_by')}, and no edge table."
    )


def _unread_history(schema: Schema) -> HistoryFeatures:
    """For a model without history features. Its one time scale is a day or, if the unit is unknown, for ever."""
    assert schema.clock is not None
    scale = schema.clock.day or MAX_TICKS // 2
    scales = dict.fromkeys(schema.entities, Scales((scale,) * EVENT_SCALES, (scale,) * REPORT_SCALES))
    return HistoryFeatures(Settings(schema.clock, scales, None, "", None, 1.0, labels=False, silent=False, delay=0))
