"""Giving a graph the relations that a trained model expects."""

from dataclasses import replace

from nrgl_lightning.data.adjacency import Adjacency
from nrgl_lightning.data.graph import DEFAULT_RELATION, Graph
from nrgl_lightning.data.schema import Schema


def with_expected_relations(graph: Graph, expected: Schema) -> Graph:
    """The graph with each relation that the model expects from supplied edges, and not from entities.

    A relation of which there is no edge is empty. A model that knows no types of edge gets all edges as one relation.
    """
    links = {name.casefold() for name in (*expected.entities, *graph.entities)}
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

    relations = graph.relations | {name: Adjacency.empty(graph.num_nodes) for name in missing}
    note = f"{graph.origin}: has no edge of the relation {', '.join(map(repr, missing))}."
    return replace(graph, relations=relations, notes=(*graph.notes, note))
