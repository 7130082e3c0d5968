"""The one graph type that every reader returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from nrgl_lightning.data.adjacency import Adjacency
from nrgl_lightning.data.bags import Bag, category_keys
from nrgl_lightning.data.columns import Column
from nrgl_lightning.data.events import Clock, EventLog
from nrgl_lightning.data.excerpt import Excerpt
from nrgl_lightning.data.related import Join
from nrgl_lightning.data.text import fold
from nrgl_lightning.data.transfers import Transfers
from nrgl_lightning.errors import InputError, nearest

UNLABELLED = -1
NORMAL = 0
ANOMALY = 1

NO_SPLIT = -1
TRAIN = 0
VAL = 1
TEST = 2
SPLIT_NAMES = ("train", "val", "test")

NO_ENTITY = -1
DEFAULT_RELATION = "edges"
PER_NODE = ("ids", "x", "labels", "split", "time", "verified", "context", "weights", "persons", "amounts", "currencies")


def row_ids(count: int) -> np.ndarray:
    """The ids "0" to "count − 1", as bytes."""
    return np.arange(count).astype(f"S{len(str(max(count - 1, 0)))}")


@dataclass(frozen=True, eq=False)
class Graph:
    """Nodes, their features and labels, and their edges by relation. A graph checks itself when it is made."""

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
    warnings: Sequence[str] = ()  # lines that a user must see, even without the summary
    entities: dict[str, np.ndarray] = field(default_factory=dict)  # each `link_by` column as int32 [N], or NO_ENTITY
    time_column: Column | None = None  # how a table wrote `time`
    log: EventLog | None = None  # of a table with a time column
    derived: np.ndarray | None = None  # float32 [N, D]: the features that a fitted pipeline has added
    entity_keys: dict[str, np.ndarray] = field(default_factory=dict)  # for each of `entities`, each code's key as bytes
    transfers: Transfers | None = None  # the supplied edges with their direction, repeats, times and amounts
    has_ids: bool = False  # whether a table gave the ids, which are otherwise row numbers
    confirmed_only: bool = False  # whether frauds are reported, and a row without a report is NORMAL so far
    weights: np.ndarray | None = None  # float64 [N]: how many rows each stands for. With 0, it is in no part
    persons: np.ndarray | None = None  # int32 [N]: rows with one code are of one person. NO_ENTITY is nobody
    amounts: np.ndarray | None = None  # float64 [N], of a table without times. Any other has them in its `log`
    currencies: np.ndarray | None = None  # int32 [N]: a code for the currency of each amount, or NO_ENTITY
    bags: dict[str, Bag] = field(default_factory=dict)  # the categories of related tables with several rows a key
    keys: dict[str, np.ndarray] = field(default_factory=dict)  # once conformed: each category as `category_keys` [N]
    joins: dict[str, Join] = field(default_factory=dict)  # each related table, by its name
    excerpt: Excerpt | None = None  # set if the earlier rows are elsewhere. The `relations` then have no edges

    def __post_init__(self) -> None:
        if self.num_nodes == 0:
            raise InputError(f"{self.origin}: has no nodes. Check that this is the right file.")
        for name, values in self.per_node().items():
            if name != "x" and values.shape != (self.num_nodes,):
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
    def money(self) -> np.ndarray | None:
        """Each row's amount as it was written, or NaN, if the table has amounts."""
        return self.log.amount if self.log else self.amounts

    @property
    def clock(self) -> Clock | None:
        """How the `exact_times` are counted, if they are ticks."""
        return self.log.clock if self.log else None

    @property
    def is_log(self) -> bool:
        """Whether the rows are events of entities: the table has times and `link_by` columns."""
        return self.log is not None and bool(self.entities)

    @property
    def looks_back(self) -> bool:
        """Whether no row can read a later one: any relations are links in time."""
        return all(edges.directed for edges in self.relations.values())

    @property
    def degree(self) -> np.ndarray:
        """How many neighbours each node reads, over all relations."""
        return sum(self.degrees().values(), np.zeros(self.num_nodes, np.int64))

    def degrees(self) -> dict[str, np.ndarray]:
        """How many neighbours each node reads, by relation."""
        if self.excerpt is None or not self.relations:
            return {name: edges.degree for name, edges in self.relations.items()}
        links = self.excerpt.links
        return dict(zip(self.relations, (links.stop - links.start).T, strict=True))

    def cells(self, name: str) -> np.ndarray:
        """The values [N] of one of the `columns`. Those of a category are codes: test them with `has_value`."""
        return self.x[:, self._position(name)]

    def has_value(self, name: str, *values: str | int) -> np.ndarray:
        """Bool [N]: whether a category holds one of `values`, in any letter case. In a bag, any of its cells may."""
        wanted = category_keys(fold(str(value)) for value in values)
        if bag := self.bags.get(name):
            total = np.append(0, np.cumsum(np.isin(bag.keys, wanted)))
            return total[bag.stop] > total[bag.start]
        if name in self.keys:
            return np.isin(self.keys[name], wanted)
        column = self.columns[self._position(name)]
        if column.kind != "category":
            raise InputError(
                f"{self.origin}, column {name!r}: is a {column.kind}, and no category. Compare its cells({name!r})."
            )
        return np.isin(self.cells(name), np.flatnonzero(np.isin(category_keys(column.categories), wanted)))

    def _position(self, name: str) -> int:
        names = [column.name for column in self.columns]
        if name in names:
            return names.index(name)
        if name in self.entities:
            raise InputError(f"{self.origin}, column {name!r}: links rows, and has no cells. Use entities[{name!r}].")
        if name in self.bags:
            raise InputError(f"{self.origin}, column {name!r}: has several values a row. Test them with has_value.")
        raise InputError(
            f"{self.origin}: has no feature {name!r} (nearest: {nearest(name, [*names, *self.bags])}). "
            "Check the name, and that the column is not dropped or left out."
        )

    def without_labels(self) -> "Graph":
        """The graph with every node unlabelled. A log keeps its reports."""
        return replace(self, labels=np.full(self.num_nodes, UNLABELLED, np.int8))

    def per_node(self) -> dict[str, np.ndarray]:
        """The fields in PER_NODE that this graph has."""
        return {name: getattr(self, name) for name in PER_NODE if getattr(self, name) is not None}

    def subgraph(self, nodes: np.ndarray) -> Self:
        """The graph on `nodes` alone, renumbered in the order given."""
        per_node: dict[str, Any] = {name: values[nodes] for name, values in self.per_node().items()}
        relations = {name: edges.subgraph(nodes) for name, edges in self.relations.items()}
        entities = {name: codes[nodes] for name, codes in self.entities.items()}
        per_node["bags"] = {name: bag.take(nodes) for name, bag in self.bags.items()}
        per_node["joins"] = {name: join.take(nodes) for name, join in self.joins.items()}
        per_node["keys"] = {name: keys[nodes] for name, keys in self.keys.items()}
        per_node["excerpt"] = self.excerpt and self.excerpt.take(nodes)
        log = self.log and self.log.take(nodes)
        derived = None if self.derived is None else self.derived[nodes]
        transfers = None if self.transfers is None else self.transfers.among(nodes, self.num_nodes)
        return replace(
            self, relations=relations, entities=entities, log=log, derived=derived, transfers=transfers, **per_node
        )

    def until(self, tick: int) -> "Graph":
        """The graph without the transfers that are later than `tick`, and without the edges that only they make.

        The nodes all stay, and so do transfers without a time. Nothing changes unless the nodes and the transfers have
        times on one clock. Any `derived` features are not recomputed.
        """
        transfers = self.transfers
        if transfers is None or self.log is None or transfers.rules.clock != self.log.clock:
            return self
        later = transfers.later_than(tick)
        if not later.any():
            return self
        relations = {
            name: edges if name in self.entities else transfers.without_edges(later, name, edges)
            for name, edges in self.relations.items()
        }
        return replace(self, relations=relations, transfers=transfers.take(~later))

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


def exact_times(graph: Graph) -> np.ndarray:
    """Each node's time, in whole ticks where the source has them."""
    assert graph.time is not None
    return graph.time if graph.log is None else graph.log.ticks
