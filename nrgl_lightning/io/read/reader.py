"""From a node table, an edge table and their history to a graph, or to one message on all that is wrong."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from nrgl_lightning.data.events import Clock
from nrgl_lightning.data.graph import Graph
from nrgl_lightning.data.schema import Schema
from nrgl_lightning.data.transfers import TransferRules
from nrgl_lightning.errors import InputError, Problems, option
from nrgl_lightning.io.cells.times import shared_clock
from nrgl_lightning.io.graphs.relations import with_expected_relations
from nrgl_lightning.io.infer.suggestions import LABEL_NAMES
from nrgl_lightning.io.read.assembly import Timing, assemble
from nrgl_lightning.io.read.codebook import NO_CODE, Codebook
from nrgl_lightning.io.read.edges import EdgeRows
from nrgl_lightning.io.read.history import HistoryTables, load_history
from nrgl_lightning.io.read.labels import LabelRules
from nrgl_lightning.io.read.log import delay_of
from nrgl_lightning.io.read.nodes import NodeRows, NodeRules, require_time
from nrgl_lightning.io.read.roles import assign_roles, settle_id, settle_label
from nrgl_lightning.io.table_options import TableOptions
from nrgl_lightning.io.tables.folders import Located, locate
from nrgl_lightning.io.tables.limits import MIN_RING_LINKS
from nrgl_lightning.io.tables.spelling import quote
from nrgl_lightning.io.tables.table import Table
from nrgl_lightning.io.tables.workspace import Workspace, workspace


def read_tables(
    nodes: Any,
    edges: Any,
    options: TableOptions,
    expected: Schema | None = None,
    history: Any = None,
    need_labels: bool = False,
) -> Graph:
    """Read a graph from tables. Nodes stay in the order of their rows, and the rows of history follow them.

    Args:
        nodes: A node table's path, a folder with `nodes.*` and perhaps `edges.*`, or a data frame.
        edges: An edge table's path, a data frame or None. It takes the place of a folder's own.
        options: How to read the tables.
        expected: A trained model's schema. Just its features are read, by name and by its rules.
        history: One or more tables or folders of earlier rows and edges.
        need_labels: Whether a table without labels is an error.
    """
    located = locate(nodes, edges)
    with workspace(options.encoding) as space:
        return _Reader(space, options, expected, need_labels).read(located, history)


class _Reader:
    """Reads as much as it can past each problem, so that one message can report them all."""

    def __init__(self, space: Workspace, options: TableOptions, expected: Schema | None, need_labels: bool) -> None:
        self.space = space
        self.options = options
        self.expected = expected
        self.need_labels = need_labels
        self.features = None if expected is None else [column.name for column in expected.columns]
        self.problems = Problems(options.given())
        self.label_times = expected is None or expected.has_reports
        self.transfer_rules = None if expected is None else expected.transfers or TransferRules()

    def read(self, located: Located, history: Any) -> Graph:
        with self.problems.collect():
            table = self._load_nodes(located.nodes)
        unreadable = bool(self.problems.errors)
        edges = self._load_edges(located.edges)
        if unreadable:
            self.problems.stop()

        main = self._read_main(table, edges, has_edges=located.edges is not None)
        timed = self._is_timed(main)
        needed = [*self._feature_names(main), *self.options.link_by]
        past = load_history(self.space, history, table, needed, self.options, self.problems)
        parts = [main, *(self._read_past(earlier, main, timed) for earlier in past.nodes)]
        for earlier, tables_before in past.edges:
            edges.append(self._edge_rows(earlier, min(max(tables_before, 1), len(past.nodes))))
        id_codes = self._match_ids(parts, edges)
        self._check_relation_names(main, edges)
        self._check_delay(main)
        self.problems.stop()

        timing = Timing(self._node_clock(parts, edges), self._edge_clock(parts, edges), timed)
        is_log = timed and (self.expected is None or self.expected.is_log)
        for rows in parts:
            with self.problems.collect():
                rows.count_ticks(timing.nodes or Clock(), is_log)
        self.problems.stop()

        graph = self._with_remarks(assemble(parts, edges, id_codes, timing, self.expected), located, past)
        if self.expected is not None and edges:
            return with_expected_relations(graph, self.expected, self.options.link_by)
        return graph

    def _load_nodes(self, source: Any) -> Table:
        keys = [*self.options.node_keys(), *(LABEL_NAMES if self.features is None else self.features)]
        table = self.space.load(source, "nodes", keys)
        if table.num_rows == 0:
            raise InputError(f"{table.origin}: has a header but no rows. Export it again.")
        return table

    def _load_edges(self, source: Any) -> list[EdgeRows]:
        if source is not None:
            with self.problems.collect():
                return [self._edge_rows(self.space.load(source, "edges", ends=self.options.ends), 0)]
        return []

    def _edge_rows(self, table: Table, part: int) -> EdgeRows:
        edges = EdgeRows(table, part)
        edges.read_columns(self.options, self.transfer_rules, self.problems)
        self.transfer_rules = self.transfer_rules or edges.rules
        return edges

    def _read_main(self, table: Table, edges: Sequence[EdgeRows], has_edges: bool) -> NodeRows:
        expected = self.expected
        training = expected is None
        edge_columns = edges[0].table.by_name.keys() if edges else ()
        roles = assign_roles(table, self.options, self.features, self.problems, edge_columns, self.label_times)
        if not (training and self.options.id_column):  # else a missing column has been reported
            settle_id(roles, self.options, has_edges, self.problems)
        if training or self.need_labels:
            settle_label(roles, self.options, self.need_labels, self.problems)
        rows = NodeRows(roles, self.options, LabelRules.of(self.options, expected, self.need_labels))
        rows.read(self._trained_rules(), self.problems, history=False)
        return rows

    def _trained_rules(self) -> NodeRules | None:
        expected = self.expected
        if expected is None:
            return None
        return NodeRules(expected.columns, expected.time_column, expected.amount_column, expected.label_time_column)

    def _check_delay(self, main: NodeRows) -> None:
        """Report a delay that does not suit the times, along with the other problems."""
        with self.problems.collect():
            if self.expected is None and self.options.label_delay is not None:
                require_time(main, f"{option('data.label_delay')} counts from the time of each row")
            if main.times is not None:
                delay_of(self.options, Clock() if main.times.dates else Clock(1, dates=False), self.expected)

    def _node_clock(self, parts: Sequence[NodeRows], edges: Sequence[EdgeRows]) -> Clock | None:
        """The clock of training, or else one that suits the times of all tables."""
        own = [rows.times for rows in parts if rows.times]
        if not own:
            return None
        trained = self.expected.clock if self.expected else None
        if trained is not None and trained.dates == own[0].dates:
            return trained
        return shared_clock(own[0], [*own[1:], *(table.times for table in edges if table.times)])

    def _edge_clock(self, parts: Sequence[NodeRows], edges: Sequence[EdgeRows]) -> Clock | None:
        """As `_node_clock`. The two are equal if nodes and edges both have dates, or both have numbers."""
        own = [table.times for table in edges if table.times]
        if not own:
            return None
        if self.expected is not None and self.expected.transfers is not None:
            return self.expected.transfers.clock
        return shared_clock(own[0], [*own[1:], *(rows.times for rows in parts if rows.times)])

    def _feature_names(self, main: NodeRows) -> list[str]:
        return self.features or [column.name for column in main.columns or ()]

    def _is_timed(self, main: NodeRows) -> bool:
        """Whether `link_by` follows the order of time. A scored table is linked by the rule of training."""
        if not self.options.link_by:
            return False
        timed = self.expected.timed if self.expected else None
        if timed is None:
            timed = "time" in main.roles.found
        with self.problems.collect():
            if timed:
                require_time(main, "the model was trained on rows linked in the order of time")
            elif self.options.max_links < MIN_RING_LINKS:
                raise InputError(
                    f"{option('data.max_links')} is {self.options.max_links}, but rows without times are linked "
                    f"in rings. Give {MIN_RING_LINKS} or more, or name the {option('data.time_column')}.",
                    {"data.max_links": MIN_RING_LINKS},
                )
        return timed

    def _read_past(self, table: Table, main: NodeRows, timed: bool) -> NodeRows:
        """Read a node table of the history, with the features and by the rules of the main table."""
        label_time = main.label_times.column if main.label_times else None
        rules = self._trained_rules() or NodeRules(main.columns or (), None, main.amount_column, label_time)
        rules = replace(rules, time=main.time_column or rules.time)
        names = [column.name for column in rules.features]
        roles = assign_roles(table, self.options, names, self.problems, main.roles.edge_columns, self.label_times)
        rows = NodeRows(roles, self.options, replace(main.label_rules, training=False, needed=False))
        rows.read(rules, self.problems, history=True)
        if timed:
            with self.problems.collect():
                require_time(rows, "its rows are to be linked in the order of time")
        return rows

    def _match_ids(self, parts: Sequence[NodeRows], edges: Sequence[EdgeRows]) -> np.ndarray | None:
        """Look up the ids in the edge tables, and return the code of each row's id. A lone table needs none."""
        main = parts[0].roles
        if "id" not in main.found:
            if any(table.part > 0 for table in edges) or (edges and not self.problems.errors):
                settle_id(main, self.options, True, self.problems)
            return None
        if len(parts) == 1 and not edges:
            return None
        ids = [rows.roles.found.get("id") for rows in parts]
        codebook = Codebook([cells for cells in ids if cells], [cells for table in edges for cells in table.ends])
        origin = main.table.origin + (" or its history" if len(parts) > 1 else "")
        for table in edges:
            with self.problems.collect():
                table.read_ends(codebook, origin, self.options.drop_unknown_edges)
        codes = []
        for rows, cells in zip(parts, ids, strict=True):
            codes.append(codebook.codes(cells) if cells else np.full(rows.num_rows, NO_CODE, np.int32))
        return np.concatenate(codes)

    def _check_relation_names(self, main: NodeRows, edges: Sequence[EdgeRows]) -> None:
        for name in main.roles.links:
            if any(name in table.masks for table in edges):
                message = (
                    f"{main.roles.table.origin}: {quote(name)} in {option('data.link_by')} is also a relation of "
                    "the edge table. Rename the column or the relation."
                )
                self.problems.add(InputError(message))

    def _with_remarks(self, graph: Graph, located: Located, past: HistoryTables) -> Graph:
        """The graph with lines on the tables that were not read, and on a history that lacks its edges."""
        notes = [*graph.notes, *past.notes]
        warnings = list(graph.warnings)
        unread = located.unread_note("data.edges")
        if located.edges is None and self.expected is None:
            warnings += unread
        else:
            notes += unread
        if located.edges is not None and past.nodes and not past.edges:
            notes.append(f"The history has no edge table. If it has edges, add them to {option('data.history')}.")
        return replace(graph, notes=tuple(notes), warnings=tuple(warnings))
