"""From tables and a schema to a `Dataset`, or to one message on all that is wrong."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from nrgl_lightning.data.adjacency import Adjacency
from nrgl_lightning.data.bags import category_keys
from nrgl_lightning.data.columns import Column
from nrgl_lightning.data.dataset import Dataset
from nrgl_lightning.data.events import EventLog
from nrgl_lightning.data.graph import NO_ENTITY, NO_SPLIT, UNLABELLED, Graph
from nrgl_lightning.data.schema import Schema
from nrgl_lightning.errors import InputError, Problems, option
from nrgl_lightning.io.read.cautions import rounded_times
from nrgl_lightning.io.read.codebook import NO_CODE, Codebook
from nrgl_lightning.io.read.edges import EdgeRows, edge_relations, read_edges
from nrgl_lightning.io.read.features import describe_features
from nrgl_lightning.io.read.labelling import with_labels
from nrgl_lightning.io.read.links import link_in_rings, link_in_time
from nrgl_lightning.io.read.nodes import NodeRows, read_nodes
from nrgl_lightning.io.read.sheet import emptied
from nrgl_lightning.io.read.sheets import Sheets
from nrgl_lightning.io.read.stack import Stack
from nrgl_lightning.io.read.transfers import read_transfers
from nrgl_lightning.io.related.read import RelatedTables
from nrgl_lightning.io.related.sheets import RelatedSheet
from nrgl_lightning.io.tables.matrices import matrix_ends
from nrgl_lightning.io.tables.spelling import quote


def read_rows(
    sheets: Sheets, related: Sequence[RelatedSheet], schema: Schema, problems: Problems, linked: bool = True
) -> tuple[Dataset, np.ndarray]:
    """Read the tables. Nodes stay in the order of their rows, and the rows of history follow them.

    Unless the rows are `linked`, the entities' relations get no edges. Each node's row comes with the data set.
    """
    parts = [read_nodes(sheet, schema, problems, place > 0) for place, sheet in enumerate(sheets.nodes)]
    edges = [read_edges(sheet, part, schema, problems) for sheet, part in sheets.edges]
    id_codes = _match_ids(parts, edges, problems)
    tables = RelatedTables(schema)
    for loaded in related:
        name = loaded.table.main_key
        tables.read(loaded, [rows.join_keys[name] for rows in parts if name in rows.join_keys], problems)
    problems.stop()

    with problems.collect():
        stack = Stack(parts, schema, id_codes)
        rows = _with_links(_with_edges(_rows(stack), stack, edges), stack, linked)
        if related:
            rows = tables.added_to(rows, {name: stack.of_nodes(keys) for name, keys in stack.join_keys.items()})
        dataset = with_labels(rows, stack, sheets, problems)
    problems.stop()
    return dataset, stack.rows


def _match_ids(parts: Sequence[NodeRows], edges: Sequence[EdgeRows], problems: Problems) -> np.ndarray | None:
    """Look up the ids in the edge tables, and return the code of each row's id. A lone table needs none."""
    for table in edges:
        if table.is_matrix:
            with problems.collect():
                table.codes = list(matrix_ends(table.sheet.table, parts[0].sheet.table))
    edges = [table for table in edges if not table.is_matrix]
    if parts[0].id_cells is None or (len(parts) == 1 and not edges):
        return None
    ids = [rows.id_cells for rows in parts if rows.id_cells]
    codebook = Codebook(ids, [cells for table in edges for cells in table.ends])
    for table in edges:
        with problems.collect():
            table.read_ends(codebook, parts[0].origin + (" or its history" if len(parts) > 1 else ""))
    return np.concatenate(
        [
            codebook.codes(rows.id_cells) if rows.id_cells else np.full(rows.num_rows, NO_CODE, np.int32)
            for rows in parts
        ]
    )


def _rows(stack: Stack) -> Graph:
    """The nodes, without links and labels."""
    schema = stack.schema
    main = stack.parts[0]
    notes = [*main.sheet.table.notes, *describe_features(main.columns, main.x)]
    if len(stack.parts) > 1:
        added = len(stack.rows) - main.num_rows
        note = f"History: {added:,} rows from {len(stack.parts) - 1} table(s) are context, and are not scored."
        repeated = len(stack.part) - len(stack.rows)
        notes.append(f"{note} {repeated:,} more stood in two tables, and count once." if repeated else note)
    rounds_times = schema.entities and schema.clock and schema.clock.ticks_per_unit == 1
    rounded = [rows for rows in stack.parts if rounds_times and rows.time is not None and (rows.time % 1 > 0).any()]
    return Graph(
        origin=main.origin,
        ids=stack.ids(),
        has_ids=main.id_cells is not None,
        x=stack.of_nodes(stack.x),
        columns=stack.columns,
        relations={},
        labels=np.full(len(stack.rows), UNLABELLED, np.int8),
        confirmed_only=schema.labels.blank == "unreported",
        split=None if main.split is None else stack.of_nodes(stack.gather("split", NO_SPLIT)).astype(np.int8),
        weights=None if main.weights is None else stack.of_nodes(stack.gather("weights", 1.0)),
        amounts=stack.of_nodes(stack.gather("amount", np.nan)) if schema.amount and not main.times else None,
        currencies=_codes(stack, schema.currency, by_text=True),
        persons=_codes(stack, schema.person),
        time=None if main.times is None else stack.of_nodes(stack.gather("time", np.nan)),
        time_column=main.times.column if main.times else None,
        log=_log(stack) if main.times else None,
        context=stack.of_nodes(stack.part) > 0 if len(stack.parts) > 1 else None,
        notes=tuple(notes),
        warnings=tuple(rounded_times(rows.origin) for rows in rounded),
    )


def _log(stack: Stack) -> EventLog:
    schema = stack.schema
    assert schema.clock is not None
    has_zones = stack.parts[0].offsets is not None  # no feature reads the local hour of a row of history
    return EventLog(
        clock=schema.clock,
        ticks=stack.of_nodes(stack.ticks),
        offsets=stack.of_nodes(stack.gather("offsets", 0)).astype(np.int32) if has_zones else None,
        amount=stack.of_nodes(stack.gather("amount", np.nan)) if schema.amount else None,
        amount_column=schema.amount,
        parties=(schema.parties[0], schema.parties[1]) if schema.parties else None,
        delay=schema.labels.delay,
        silent=schema.labels.silent,
    )


def _codes(stack: Stack, name: str | None, by_text: bool = False) -> np.ndarray | None:
    """Int32: a code for each node's value in the node table's column `name`, in any letter case, or NO_ENTITY.

    Codes `by_text` are hashes, and so the same in every table.
    """
    sheet = stack.parts[0].sheet
    cells = sheet.find(name)
    if cells is None:
        return None
    codes = np.full(len(stack.rows), NO_ENTITY, np.int32)
    column, values = sheet.values(emptied(cells, stack.schema.missing_values), Column(cells.name, "category"), "")
    codes[: len(values)] = np.nan_to_num(values, nan=NO_ENTITY)
    if by_text:
        return np.append((category_keys(column.categories) >> np.uint64(33)).astype(np.int32), np.int32(NO_ENTITY))[
            codes
        ]
    return codes


def _with_edges(graph: Graph, stack: Stack, edges: Sequence[EdgeRows]) -> Graph:
    if not edges:
        return graph
    by_part = cache(stack.nodes_by_id)

    def nodes_by_id(table: EdgeRows) -> np.ndarray:
        return np.arange(graph.num_nodes, dtype=np.int32) if table.is_matrix else by_part(table.part)

    rules = stack.schema.edges.transfers
    return replace(
        graph,
        relations=edge_relations(edges, nodes_by_id, graph.num_nodes),
        transfers=None if rules is None else read_transfers(edges, nodes_by_id, rules),
        notes=(*graph.notes, *(note for table in edges for note in table.notes)),
    )


def _with_links(graph: Graph, stack: Stack, linked: bool) -> Graph:
    """The graph with a relation for each entity."""
    schema = stack.schema
    entities = {name: stack.of_nodes(codes) for name, (codes, _) in stack.entities.items()}
    relations = dict(graph.relations)
    notes = list(graph.notes)
    for name, codes in entities.items():
        if name in relations:
            raise InputError(
                f"{graph.origin}: {quote(name)} in {option('data.link_by')} is also a relation of the edge table. "
                "Rename the column or the relation."
            )
        if not linked:
            relations[name] = Adjacency.empty(graph.num_nodes, directed=True)
            continue
        if schema.timed and graph.log is not None:
            relations[name] = link_in_time(codes, graph.log.ticks, stack.time_order, schema.max_links)
        else:
            relations[name] = link_in_rings(codes, stack.ring_order(name), schema.max_links)
        notes.append(_link_note(name, relations[name], codes, stack.parts[0]))
    return replace(
        graph,
        relations=dict(sorted(relations.items())),
        entities=entities,
        entity_keys={name: keys for name, (_, keys) in stack.entities.items()},
        notes=tuple(notes),
    )


def _link_note(name: str, links: Adjacency, entities: np.ndarray, main: NodeRows) -> str:
    count = main.num_rows
    linked = np.count_nonzero(links.degree[:count])
    if not links.directed or main.time is None:
        return f"Linked by {quote(name)}: {linked:,} of {count:,} rows share a value."
    note = f"Linked by {quote(name)}: {linked:,} of {count:,} rows share a value with an earlier row."
    undated = np.count_nonzero(np.isnan(main.time) & (entities[:count] != NO_ENTITY))
    return f"{note} {undated:,} have no time, and so no links." if undated else note
