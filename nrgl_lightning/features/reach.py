"""Finding out whether a group's features can be made for one row at a time."""

from dataclasses import replace

import numpy as np

from nrgl_lightning.data.bags import NO_KEY
from nrgl_lightning.data.graph import NO_ENTITY, UNLABELLED, Graph, row_ids
from nrgl_lightning.features.feature import FeatureGroup

# This many rows are tried from each feature's least, middle and greatest values, and from the whole table.
TRIED_ROWS = 12


def reaches_far(group: FeatureGroup, graph: Graph, values: np.ndarray) -> bool:
    """Whether some rows get other `values` from just what a `Scorer` has: the row, and its entities' earlier rows.

    Those earlier rows have no cells from related tables.
    """
    if graph.relations and not (graph.is_log and graph.looks_back):
        return False  # no Scorer serves such a graph
    extremes = np.argsort(np.nan_to_num(values), 0)[[0, len(values) // 2, -1]].ravel()[:TRIED_ROWS]
    for row in np.unique([*extremes, *np.linspace(0, len(values) - 1, TRIED_ROWS, dtype=int)]):
        try:
            found = group.compute(_as_served(graph, row, group.row_wise))[-1]
        except Exception:  # the user's code may need the whole graph in any way
            return True
        if not np.allclose(found, values[row], rtol=1e-5, atol=1e-6, equal_nan=True):
            return True
    return False


def _as_served(graph: Graph, row: int, alone: bool) -> Graph:
    rows = np.array([row])
    if graph.is_log and graph.log is not None and not alone:
        ticks = graph.log.ticks
        shares = np.any([(codes == codes[row]) & (codes != NO_ENTITY) for codes in graph.entities.values()], 0)
        earlier = np.flatnonzero(shares & (ticks < ticks[row]))
        rows = np.append(earlier[np.argsort(ticks[earlier], kind="stable")], row)
    part = replace(graph, relations={}, derived=None, transfers=None, entity_keys={}, excerpt=None).subgraph(rows)
    labels = np.full(len(rows), UNLABELLED, np.int8)
    part = replace(part, ids=row_ids(len(rows)), labels=labels)
    if alone or not graph.is_log or part.log is None:
        return replace(part, entities={})
    x = part.x.copy()
    x[:-1, [column.table is not None for column in part.columns]] = np.nan
    keys = {
        name: np.where(np.isnan(x[:, _place(part, name)]), np.uint64(NO_KEY), own) for name, own in part.keys.items()
    }
    return replace(part, x=x, keys=keys, bags={}, log=replace(part.log, offsets=None))


def _place(graph: Graph, name: str) -> int:
    return [column.name for column in graph.columns].index(name)
