"""Giving a graph the relations that a trained model expects."""

from collections.abc import Collection
from dataclasses import replace

from nrgl_lightning.data.adjacency import Adjacency
from nrgl_lightning.data.graph import DEFAULT_RELATION, Graph
from nrgl_lightning.data.schema import Schema
from nrgl_lightning.errors import InputError


def with_expected_relations(graph: Graph, expected: Schema, link_by: Collection[str] = ()) -> Graph:
    """The graph with each relation that the model expects from supplied edges, which those of `link_by` are not.

    A relation of which there is no edge is empty. A model that knows no types of edge gets all edges as one relation.
    """
    links = {name.casefold() for name in link_by}
    wanted = [name for name in expected.relations if name.casefold() not in links]
    supplied = {name: edges for name, edges in graph.relations.items() if name.casefold() not in links}
    missing = [name for name in wanted if name.casefold() not in map(str.casefold, supplied)]
    if not missing:
        return graph
    if wanted == [DEFAULT_RELATION]:
        relations = {name: edges for name, edges in graph.relations.items() if name not in supplied}
        relations[DEFAULT_RELATION] = Adjacency.union(supplied.values(), graph.num_nodes)
        note = "The model knows no types of edge, so all edges form one relation."
        return replace(graph, relations=dict(sorted(relations.items())), notes=(*graph.notes, note))

    known = set(map(str.casefold, wanted))
    unknown = {name: edges.num_edges for name, edges in supplied.items() if name.casefold() not in known}
    finding = f"{graph.origin}: has no edge of the relation {', '.join(map(repr, missing))}"
    relations = graph.relations | {name: Adjacency.empty(graph.num_nodes) for name in missing}
    if not any(unknown.values()):
        return replace(graph, relations=relations, notes=(*graph.notes, f"{finding}."))
    counted = ", ".join(f"{name!r} ({count:,} edges)" for name, count in unknown.items())
    message = f"{finding}, and the model does not know {counted}. If a relation was renamed, give it its old name."
    if 2 * sum(unknown.values()) > sum(edges.num_edges for edges in supplied.values()):
        raise InputError(f"{message} If not, remove those edges.")
    return replace(graph, relations=relations, warnings=(*graph.warnings, message))
