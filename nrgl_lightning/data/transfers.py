"""Edges as their source gave them: directed, with repeats, and perhaps with times and amounts."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nrgl_lightning.data.adjacency import Adjacency
from nrgl_lightning.data.columns import Column
from nrgl_lightning.data.events import NEVER, Clock
from nrgl_lightning.data.text import fold


@dataclass(frozen=True)
class TransferRules:
    """Which of times and amounts the transfers have, and how they were written. None is absent."""

    clock: Clock | None = None
    time_column: Column | None = None
    amount_column: Column | None = None


@dataclass(frozen=True, eq=False)
class Transfers:
    """The rows of an edge table. Each array has one value per row."""

    source: np.ndarray  # int32: the sending node
    target: np.ndarray  # int32: the receiving node
    ticks: np.ndarray | None = None  # int64, on the clock in `rules`; NEVER is an empty cell
    amount: np.ndarray | None = None  # float64; NaN is an empty cell
    relation: np.ndarray | None = None  # int16, an index into `relation_names`
    relation_names: tuple[str, ...] = ()
    rules: TransferRules = TransferRules()

    def __len__(self) -> int:
        return len(self.source)

    def take(self, rows: np.ndarray) -> "Transfers":
        """The transfers that an index or a mask selects."""
        arrays: dict[str, Any] = {
            name: values[rows] for name, values in vars(self).items() if isinstance(values, np.ndarray)
        }
        return replace(self, **arrays)

    def among(self, nodes: np.ndarray, num_nodes: int) -> "Transfers":
        """The transfers between `nodes`, which are renumbered in the order given."""
        number = np.full(num_nodes, -1, np.int32)
        number[nodes] = np.arange(len(nodes))
        renumbered = replace(self, source=number[self.source], target=number[self.target])
        return renumbered.take((renumbered.source >= 0) & (renumbered.target >= 0))

    def later_than(self, tick: int) -> np.ndarray:
        """Which transfers are known to be later than `tick`."""
        if self.ticks is None:
            return np.zeros(len(self), bool)
        return (self.ticks > tick) & (self.ticks != NEVER)

    def without_edges(self, hidden: np.ndarray, name: str, edges: Adjacency) -> Adjacency:
        """The `edges` of the relation `name`, less those that only the `hidden` transfers make.

        A name that the transfers do not know stands for all of their relations together.
        """
        names = list(map(fold, self.relation_names))
        own = self.relation == names.index(fold(name)) if fold(name) in names else np.ones(len(self), bool)
        num_nodes = len(edges.degree)
        gone, kept = (
            Adjacency.from_edges(self.source[rows], self.target[rows], num_nodes, name).matrix()
            for rows in (own & hidden, own & ~hidden)
        )
        source, target = (edges.matrix() > (gone > kept)).nonzero()
        return Adjacency.from_edges(source, target, num_nodes, name, edges.directed)
