"""From a node table and an edge table to a graph."""

import numpy as np

from nrgl_lightning.data.adjacency import Adjacency
from nrgl_lightning.data.graph import UNLABELLED, Graph
from nrgl_lightning.data.schema import Schema
from nrgl_lightning.data.tables.edges import read_edges
from nrgl_lightning.data.tables.features import infer_features, match_features
from nrgl_lightning.data.tables.links import link_rows
from nrgl_lightning.data.tables.nodes import read_ids, read_labels, read_split, read_time, read_verified
from nrgl_lightning.data.tables.options import TableOptions
from nrgl_lightning.data.tables.roles import Roles, assign_roles
from nrgl_lightning.data.tables.sources import Workspace, locate, workspace
from nrgl_lightning.data.tables.spelling import quote
from nrgl_lightning.errors import InputError


def read_tables(nodes: object, edges: object, options: TableOptions, expected: Schema | None = None) -> Graph:
    """Read a graph from tables. Nodes stay in the order of their rows.

    Args:
        nodes: A node table's path, a folder with `nodes.*` and perhaps `edges.*`, or a data frame.
        edges: An edge table's path, a data frame or None. It takes the place of a folder's own.
        options: How to read the tables.
        expected: A trained model's schema. Just its features are read, by name and as their kinds.
    """
    nodes, edges = locate(nodes, edges)
    scoring = expected is not None
    with workspace() as space:
        table = space.load(nodes, "nodes", [options.id_column or "id"])
        roles = assign_roles(table, options, scoring)
        if table.num_rows == 0:
            raise InputError(f"{table.origin}: has a header but no rows. Export it again.")
        ids = read_ids(roles.id)
        label, split, time, verified = map(roles.optional.get, ("label", "split", "time", "verified"))
        labels = np.full(len(ids), UNLABELLED, np.int8)
        if label:
            labels = read_labels(label, options.anomaly_label, scoring)
        if expected is None:
            features = infer_features(table, roles.spare, options)
        else:
            features = match_features(table, roles.spare, options, expected.columns)
        times = read_time(time, options) if time else None
        timed = expected.timed if expected and roles.links else None
        if timed and times is None:
            raise InputError(
                f"{table.origin}: has no time column, and the model was trained on rows linked in the order of "
                "time. Add that column, or name it with --data.time_column."
            )
        relations, edge_notes = _read_relations(space, edges, roles, options, None if timed is False else times)
        return Graph(
            origin=table.origin,
            ids=ids,
            x=features.matrix(len(ids)),
            columns=tuple(features.columns),
            relations=relations,
            labels=labels,
            split=read_split(split) if split else None,
            time=times,
            verified=read_verified(verified) if verified else None,
            notes=(*table.notes, *roles.notes, *features.notes(), *edge_notes),
        )


def _read_relations(
    space: Workspace, edges: object, roles: Roles, options: TableOptions, time: np.ndarray | None
) -> tuple[dict[str, Adjacency], list[str]]:
    relations: dict[str, Adjacency] = {}
    notes: list[str] = []
    if edges is not None:
        keys = [options.source_column or "source", options.target_column or "target"]
        relations, notes = read_edges(space.load(edges, "edges", keys), roles.id, options)
    for name, cells in roles.links.items():
        if name in relations:
            raise InputError(
                f"{cells.table.origin}: {quote(name)} in --data.link_by is also a relation of the edge "
                "table. Rename the column or the relation."
            )
        relations[name] = link_rows(cells, roles.id, options.max_links, time)
        linked = np.count_nonzero(relations[name].degree)
        notes.append(f"Linked by {quote(name)}: {linked:,} of {cells.table.num_rows:,} rows share a value.")
    return dict(sorted(relations.items())), notes
