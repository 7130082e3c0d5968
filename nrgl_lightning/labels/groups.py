"""The rows that a random split keeps together: copies of a row, and the rows of one person."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy
import torch
from torch import Tensor

from nrgl_lightning.data.assignment import balanced_split, own_labels, stratified_split
from nrgl_lightning.data.graph import NO_ENTITY, UNLABELLED, Graph
from nrgl_lightning.labels.copies import copy_groups

LARGEST_GROUP = 1 / 3  # of the labelled rows. A larger group would be most of a part, or would not fit in one


@dataclass(frozen=True, eq=False)
class RowGroups:
    """Which rows share a part and a fold.

    Args:
        copies: [N] For each row, the first row that it is a copy of, or itself. None if there are no copies.
        persons: [N] Equal for the rows of one person, and for their copies. None if no person has two rows.
        notes: Lines for the summary, on what stays together.
    """

    copies: Tensor | None = None
    persons: Tensor | None = None
    notes: Sequence[str] = ()

    @classmethod
    def of(cls, graph: Graph) -> "RowGroups":
        """Find the groups. A person with too many rows for one part is taken for a placeholder, such as `guest`."""
        rows = np.arange(graph.num_nodes)
        is_labelled = (own_labels(graph) != UNLABELLED).numpy()
        copies = copy_groups(graph)
        persons, notes = _first_rows(graph, is_labelled)
        if persons is not None:
            count = (np.bincount(persons) > 1).sum()
            notes.insert(0, f"{count:,} persons have several rows, and each person stays in one part and one fold.")
        if copies is not None:
            fate = "Each stays in that row's part and fold."
            if persons is not None:
                is_chained = _is_too_large(_connected(persons, copies), is_labelled)
                persons = _connected(persons, np.where(is_chained, rows, copies))
                if is_chained.any():
                    fate = "Some are parted from it, since they link too many persons for one part."
            notes.append(f"{(copies != rows).sum():,} rows are copies of another row. {fate}")
        return cls(
            copies=None if copies is None else torch.from_numpy(copies),
            persons=None if persons is None else torch.from_numpy(persons),
            notes=notes,
        )

    def split(
        self, labels: Tensor, fractions: Sequence[float], generator: torch.Generator, nodes: Tensor | None = None
    ) -> Tensor:
        """A stratified random split that parts no group. The `labels` are those of `nodes`, or of all rows."""
        rows = slice(None) if nodes is None else nodes
        if self.persons is not None:
            return balanced_split(labels, fractions, generator, self.persons[rows])
        return stratified_split(labels, fractions, generator, None if self.copies is None else self.copies[rows])


NO_GROUPS = RowGroups()


def _first_rows(graph: Graph, is_labelled: np.ndarray) -> tuple[np.ndarray | None, list[str]]:
    """For each row, its person's first row, or None if no person has two. A line on each placeholder comes with it."""
    if graph.persons is None:
        return None, []
    rows = np.arange(graph.num_nodes)
    _, first, person = np.unique(graph.persons, return_index=True, return_inverse=True)
    persons = np.where(graph.persons == NO_ENTITY, rows, first[person])
    is_placeholder = _is_too_large(persons, is_labelled)
    notes = [
        f"The person of row {graph.ids[row].decode()!r} has {count:,} rows, too many for one part. They are split one "
        "by one, which is right for a placeholder such as 'guest'. If this is a real person, the figures may flatter "
        "the model."
        for row, count in zip(*np.unique(persons[is_placeholder], return_counts=True), strict=True)
    ]
    persons = np.where(is_placeholder, rows, persons)
    return (persons if (persons != rows).any() else None), notes


def _is_too_large(groups: np.ndarray, is_labelled: np.ndarray) -> np.ndarray:
    """Bool [N]: whether a row's group has several labelled rows, and more than LARGEST_GROUP of them all."""
    return np.bincount(groups, is_labelled)[groups] > max(LARGEST_GROUP * is_labelled.sum(), 1)


def _connected(persons: np.ndarray, copies: np.ndarray) -> np.ndarray:
    """A code [N] for each set of rows that are linked through the rows that `persons` and `copies` name."""
    count = len(persons)
    ends = np.tile(np.arange(count), 2), np.concatenate([persons, copies])
    links = scipy.sparse.coo_array((np.ones(2 * count, bool), ends), shape=(count, count))
    return scipy.sparse.csgraph.connected_components(links, directed=False)[1].astype(np.int64)
