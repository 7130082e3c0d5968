"""Putting tables that have been read and checked together as a graph."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from nrgl_lightning.data.adjacency import Adjacency
from nrgl_lightning.data.events import Clock
from nrgl_lightning.data.graph import NO_ENTITY, NO_SPLIT, Graph
from nrgl_lightning.data.schema import Schema
from nrgl_lightning.io.read import history
from nrgl_lightning.io.read.edges import EdgeRows, edge_relations
from nrgl_lightning.io.read.links import link_in_rings, link_in_time
from nrgl_lightning.io.read.log import LogReader
from nrgl_lightning.io.read.nodes import NodeRows
from nrgl_lightning.io.read.stack import Stack
from nrgl_lightning.io.read.transfers import read_transfers
from nrgl_lightning.io.tables.spelling import quote


@dataclass(frozen=True)
class Timing:
    """The clocks of the tables that have times."""

    nodes: Clock | None
    edges: Clock | None
    links: bool  # whether `link_by` follows the order of time


def assemble(
    parts: Sequence[NodeRows],
    edges: Sequence[EdgeRows],
    id_codes: np.ndarray | None,
    timing: Timing,
    expected: Schema | None,
) -> Graph:
    """Make the graph.

    Args:
        parts: The node table, and then those of its history.
        edges: All edge tables.
        id_codes: The code of the id in each row of `parts`, if there are edges or several parts.
        timing: How times are counted and used.
        expected: A trained model's schema.
    """
    stack = Stack(parts)
    main = stack.main
    joined = history.join(stack, id_codes)
    has_history = len(parts) > 1
    rows = joined.rows if has_history else slice(None)  # a slice spares a copy of the features
    notes = [*main.roles.table.notes, *main.roles.notes, *main.notes]
    if has_history:
        notes.append(history.history_note(stack, joined))

    warnings = list(main.roles.warnings)
    labels, verified = history.joined_labels(stack, joined)
    log = None
    if main.times is not None and timing.nodes is not None:
        reader = LogReader(stack, joined, timing.nodes, expected)
        log = reader.read(labels)
        notes += reader.notes
        warnings += reader.warnings

    relations = {}
    transfers = None
    if id_codes is not None and edges:
        nodes_by_id = cache(partial(history.nodes_by_id, stack, joined, id_codes))
        relations = edge_relations(edges, nodes_by_id, len(joined.rows))
        if expected is None or expected.transfers is not None:
            transfers = read_transfers(edges, nodes_by_id, timing.edges)
    for table in edges:
        notes += table.notes
    entities = {name: codes[rows] for name, codes in stack.entities.items()}
    max_links = main.options.max_links
    for name, codes in entities.items():
        if timing.links and log is not None:
            relations[name] = link_in_time(codes, log.ticks, joined.order(stack.time_order), max_links)
        else:
            relations[name] = link_in_rings(codes, joined.order(stack.ring_order(name)), max_links)
        notes.append(_link_note(name, relations[name], codes, main))

    return Graph(
        origin=main.roles.table.origin,
        ids=history.joined_ids(stack, joined),
        x=stack.x[rows],
        columns=stack.columns,
        relations=dict(sorted(relations.items())),
        labels=labels,
        split=None if main.split is None else stack.gather("split", NO_SPLIT)[rows].astype(np.int8),
        time=None if main.time is None else stack.time[rows],
        time_column=main.time_column,
        verified=verified,
        context=stack.part[rows] > 0 if has_history else None,
        entities=entities,
        has_ids="id" in main.roles.found,
        notes=tuple(notes),
        warnings=tuple(warnings),
        log=log,
        entity_keys=stack.entity_keys,
        transfers=transfers,
        confirmed_only=main.label_rules.confirmed_only,
    )


def _link_note(name: str, links: Adjacency, entities: np.ndarray, main: NodeRows) -> str:
    count = main.num_rows
    linked = np.count_nonzero(links.degree[:count])
    if not links.directed or main.time is None:
        return f"Linked by {quote(name)}: {linked:,} of {count:,} rows share a value."
    note = f"Linked by {quote(name)}: {linked:,} of {count:,} rows share a value with an earlier row."
    undated = np.count_nonzero(np.isnan(main.time) & (entities[:count] != NO_ENTITY))
    return f"{note} {undated:,} have no time, and so no links." if undated else note
