"""The one graph type that every reader returns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from nrgl_lightning.data.adjacency import Adjacency
from nrgl_lightning.data.columns import Column
from nrgl_lightning.errors import InputError, nearest

UNLABELLED, NORMAL, ANOMALY = -1, 0, 1
NO_SPLIT, TRAIN, VAL, TEST = -1, 0, 1, 2
SPLIT_NAMES = ("train", "val", "test")
DEFAULT_RELATION = "edges"
PER_NODE = ("ids", "x", "labels", "split", "time", "verified", "context")


@dataclass(frozen=True, eq=False)
class Graph:
    """Nodes, their features and labels, and their edges by relation. Valid by construction."""

    origin: str  # what to call this graph in messages: a file, or a data set's name
    ids: np.ndarray  # UTF-8 bytes [N], distinct
    x: np.ndarray  # float32 or float64 [N, F]; NaN is an empty cell
    columns: tuple[Column, ...]
    relations: dict[str, Adjacency]
    labels: np.ndarray  # int8 [N]: UNLABELLED, NORMAL or ANOMALY
    split: np.ndarray | None = None  # int8 [N]: NO_SPLIT, TRAIN, VAL or TEST
    time: np.ndarray | None = None  # float64 [N]; NaN is unknown
    verified: np.ndarray | None = None  # bool [N]: a person has re-checked the label
    context: np.ndarray | None = None  # bool [N]: a row of history, which is never scored or written out
    notes: Sequence[str] = ()  # lines for the summary, on how the source was read
    prefers_split: bool = True  # whether `split` applies unless another kind is asked for

    def __post_init__(self) -> None:
        if self.num_nodes == 0:
            raise InputError(f"{self.origin}: has no nodes. Check that this is the right file.")
        for name in PER_NODE:
            values = getattr(self, name)
            if name != "x" and values is not None and values.shape != (self.num_nodes,):
                raise InputError(
                    f"{self.origin}: {name} has shape {values.shape} for {self.num_nodes} nodes. "
                    "Give one value per node."
                )
        infinite = np.isinf(self.x)
        if infinite.any():
            node, column = np.unravel_index(infinite.argmax(), infinite.shape)
            raise InputError(
                f"{self.origin}: column {self.columns[column].name!r} of node {self.ids[node].decode()!r} "
                "is infinite. Replace it with a number, or leave it empty."
            )

    @property
    def num_nodes(self) -> int:
        return len(self.x)

    @property
    def scored(self) -> np.ndarray:
        """The nodes that get a score, in the source's order: all but the rows of history."""
        return np.arange(self.num_nodes) if self.context is None else np.flatnonzero(~self.context)

    @property
    def degree(self) -> np.ndarray:
        """Each node's number of edges, over all relations."""
        return sum((edges.degree for edges in self.relations.values()), np.zeros(self.num_nodes, np.int64))

    def subgraph(self, nodes: np.ndarray) -> "Graph":
        """The graph on `nodes` alone, renumbered in the order given."""
        per_node = {name: values[nodes] for name in PER_NODE if (values := getattr(self, name)) is not None}
        relations = {name: edges.subgraph(nodes) for name, edges in self.relations.items()}
        return replace(self, relations=relations, **per_node)

    def with_relations(self, names: Sequence[str]) -> "Graph":
        """The graph with just these relations, in this order. Names match in any letter case."""
        folded = {name.casefold(): edges for name, edges in self.relations.items()}
        for name in names:
            if name.casefold() not in folded:
                raise InputError(
                    f"{self.origin}: has no relation {name!r} (nearest: {nearest(name, self.relations)}). "
                    "Check the name, and that its edges are supplied."
                )
        return replace(self, relations={name: self.relations.get(name, folded[name.casefold()]) for name in names})

    def all_edges(self) -> Adjacency:
        """The edges of all relations together."""
        return Adjacency.union(self.relations.values(), self.num_nodes)

    def merged(self) -> "Graph":
        """The graph with `all_edges` as its one relation."""
        return replace(self, relations={DEFAULT_RELATION: self.all_edges()})
