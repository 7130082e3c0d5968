"""From rows to what the histories keep of them, and back to a graph for a user's own features."""

from dataclasses import replace

import numpy as np

from nrgl_lightning.data.bags import NO_KEY
from nrgl_lightning.data.events import EventLog
from nrgl_lightning.data.graph import NO_ENTITY, UNLABELLED, Graph, row_ids
from nrgl_lightning.data.inputs import with_keys
from nrgl_lightning.data.schema import Schema
from nrgl_lightning.data.spans import with_reports
from nrgl_lightning.features.history import HistoryFeatures
from nrgl_lightning.features.history.kernel import AMOUNT, NUMBERS
from nrgl_lightning.features.pipeline import FeaturePipeline
from nrgl_lightning.io.read.row import Row
from nrgl_lightning.io.read.ties import RowTies, graph_ties
from nrgl_lightning.serving.row_table import reads_past
from nrgl_lightning.serving.store.events import Events
from nrgl_lightning.utils.arrays import sorted_set


class EventCoder:
    """Makes `Events` without labels. They hold nothing from related tables, so a late related row changes none.

    Attributes:
        schema: The model's, without its related tables.
        inputs: Likewise.
        keeps_rows: Whether events keep all their cells.
        entities: The `link_by` columns.
        none: No events, in arrays of the right widths.
    """

    def __init__(self, schema: Schema, pipeline: FeaturePipeline, history: HistoryFeatures) -> None:
        self.history = history
        self.schema = replace(schema, related=())
        own = tuple(column for column in pipeline.inputs.columns if column.table is None)
        self.inputs = replace(pipeline.inputs, columns=own)
        self.keeps_rows = any(map(reads_past, pipeline.groups))
        self.entities = list(history.settings.scales)
        self._categories = [column.name for column in own if column.kind == "category"]
        self._ties = RowTies(own, self.entities)
        num_cells = self.keeps_rows * (len(own) + len(self._categories))
        self.none = Events.blank(0, NUMBERS + len(history.layout.numbers), len(history.layout.names), num_cells)

    def of_row(self, row: Row, alone: Graph) -> Events:
        """The event of a row and its `row_graph`. It has no number yet."""
        ties = self._ties.of(row.x, row.words, map(row.entities.get, self.entities), row.id)
        return self._events(alone, ties[None])

    def of_graph(self, graph: Graph) -> Events:
        """The events of a graph as it was read. They have no numbers yet."""
        coded = self.inputs.conform(graph) if self.keeps_rows else with_keys(graph)
        return self._events(coded, graph_ties(graph, graph.has_ids))

    def keys_of(self, graph: Graph) -> dict[str, list[bytes]]:
        """The different keys in each `link_by` column."""
        codes = {name: sorted_set(graph.entities[name]) for name in self.entities}
        return {name: graph.entity_keys[name][own[own != NO_ENTITY]].tolist() for name, own in codes.items()}

    def graph_of(self, earlier: Events, rows: Graph, event: Events, row: int) -> Graph:
        """The `earlier` events and then one of `rows`, whose `event` is given. They have no links."""
        assert rows.log is not None
        count = len(self.inputs.columns)
        events = Events.joined([earlier, event])
        x = np.full((len(events), len(rows.columns)), np.nan)
        x[:, :count] = events.cells[:, :count].copy().view(np.float64)
        x[-1] = rows.x[row]
        keys = {name: np.append(np.full(len(earlier), NO_KEY, np.uint64), own[row]) for name, own in rows.keys.items()}
        keys |= zip(self._categories, events.cells[:, count:].T, strict=True)
        hashes = events.keys[:, list(map(self.history.layout.names.index, self.entities))]
        codes = np.where(hashes, np.unique(hashes, return_inverse=True)[1], NO_ENTITY).astype(np.int32)
        known = self.schema.labels
        log = EventLog(rows.log.clock, events.ticks, events.values[:, AMOUNT], delay=known.delay, silent=known.silent)
        return Graph(
            rows.origin,
            row_ids(len(events)),
            x,
            rows.columns,
            {},
            np.full(len(events), UNLABELLED, np.int8),
            time=log.ticks / log.clock.ticks_per_unit,
            entities=dict(zip(self.entities, codes.T, strict=True)),
            log=with_reports(log, events.spans),
            keys=keys,
        )

    def _events(self, graph: Graph, ties: np.ndarray) -> Events:
        assert graph.log is not None
        values = np.full((graph.num_nodes, self.none.values.shape[1]), np.nan)
        if graph.log.amount is not None:
            values[:, AMOUNT] = graph.log.amount
        if values.shape[1] > NUMBERS:
            values[:, NUMBERS:] = self.history.numbers(graph)
        cells = ties[:, :0]
        if self.keeps_rows:
            x = np.ascontiguousarray(graph.x[:, : len(self.inputs.columns)], np.float64)
            cells = np.column_stack([x.view(np.uint64), *map(graph.keys.__getitem__, self._categories)])
        return Events(np.zeros(len(values), np.int64), graph.log.ticks, values, self.history.keys(graph), ties, cells)
