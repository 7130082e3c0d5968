"""Drift that comes from a whole related table, which is empty or out of date."""

from collections.abc import Mapping

import numpy as np

from nrgl_lightning.changes.holes import rest
from nrgl_lightning.changes.times import show_time
from nrgl_lightning.data.events import NEVER
from nrgl_lightning.data.graph import Graph
from nrgl_lightning.data.related import Join
from nrgl_lightning.data.summaries import source_of
from nrgl_lightning.data.text import quote
from nrgl_lightning.errors import option


def by_table(changed: Mapping[str, str], graph: Graph, nodes: np.ndarray) -> list[str]:
    """The lines of the columns that have `changed` in `nodes`, with one in place of all those of a stale table.

    An empty table gets none, since its reader has warned of it.
    """
    related = [column.name for column in graph.columns if column.table]
    left = dict(changed)
    lines = []
    for table, join in graph.joins.items():
        own = [name for name in related if name in left and name.startswith(f"{table}.")]
        has_aged = any(source_of(name) == f"{table}.{join.time}" for name in own)
        stale = _stale_lines(table, join, graph, nodes) if has_aged else []
        if stale or join.is_empty:
            left = {name: line for name, line in left.items() if name not in own}
            lines += stale
    return [*lines, *left.values()]


def _stale_lines(table: str, join: Join, graph: Graph, nodes: np.ndarray) -> list[str]:
    """A line if most of the `nodes` are later than the table's last row by more than a pause."""
    if graph.log is None or join.last_tick is None:
        return []
    clock, ticks = graph.log.clock, graph.log.ticks[nodes]
    ticks = ticks[ticks != NEVER]
    if 2 * np.count_nonzero(ticks > join.last_tick + rest(clock)) <= len(ticks):
        return []
    return [
        f"The related table {quote(table)} ends on {show_time(join.last_tick, clock)}, well before the rows, which go "
        f"on to {show_time(ticks.max(), clock)}. Add its later rows to {option('data.related')}."
    ]
