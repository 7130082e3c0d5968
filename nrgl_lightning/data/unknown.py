"""Counting the categories and relations that a model does not know, and judging whether they are too many."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from nrgl_lightning.data.graph import Graph
from nrgl_lightning.data.text import listing, quote
from nrgl_lightning.errors import InputError

MIN_ALARMING = 20  # rows or edges. A handful with a new value says little about the export
MOST = 0.5
# A new relation with this share of the edges is taken for a renamed one, if a known one has no edges.
RENAMED_SHARE = 0.1
ALARMING_RISE = 2  # times the share in validation, which leaves room for drift and chance
MAX_NAMED = 5  # in one line


@dataclass(frozen=True)
class Unknown:
    """The rows of each unknown value, or the edges of each unknown relation, and the total with the known ones."""

    counts: dict[str, int]
    total: int

    @property
    def count(self) -> int:
        return sum(self.counts.values())

    @property
    def share(self) -> float:
        return self.count / max(self.total, 1)

    def alarming(self, limit: float, val_share: float) -> bool:
        """Whether their share is over `limit`, and validation had nothing like it."""
        return self.count >= MIN_ALARMING and self.share > limit and self.share >= ALARMING_RISE * val_share

    def names(self) -> str:
        """The commonest, with their counts."""
        ordered = sorted(self.counts, key=lambda name: (-self.counts[name], name))
        return listing([f"{quote(name)} ({self.counts[name]:,})" for name in ordered], MAX_NAMED)


def unknown_edges(graph: Graph, nodes: np.ndarray, unknown_relations: Collection[str]) -> Unknown:
    """The edges of `unknown_relations` among all that `nodes` read."""
    if not unknown_relations:
        return Unknown({}, 0)
    touching = {}
    for name, edges in graph.relations.items():
        counted_twice = 0 if edges.directed else edges.subgraph(nodes).num_edges
        touching[name] = int(edges.degree[nodes].sum()) - counted_twice
    counts = {name: touching[name] for name in unknown_relations if touching[name]}
    return Unknown(counts, sum(touching.values()))


def judge_values(origin: str, column_name: str, unknown: Unknown, val_share: float) -> str:
    """A line on a column's unknown values, or an error if the model would be blind to the column."""
    seen = (
        f"{origin}, column {quote(column_name)}: {unknown.count:,} of {unknown.total:,} filled cells hold "
        f"values unknown to the model: {unknown.names()}."
    )
    if unknown.alarming(MOST, val_share):
        raise InputError(
            f"{seen} If they were renamed, restore the names of training. If they are new, train again, "
            "or empty those cells to score without them."
        )
    return f"{seen} They are scored as rare values."


def judge_edges(origin: str, unknown: Unknown, silent: list[str], val_share: float) -> str:
    """A line on unknown relations, or an error if they are most edges or seem to replace the `silent` known ones."""
    seen = f"{origin}: {unknown.count:,} of {unknown.total:,} edges have relations unknown to the model: "
    seen += f"{unknown.names()}."
    if silent:
        seen += f" There are no edges of {listing([quote(name) for name in silent], MAX_NAMED)}."
    if unknown.alarming(RENAMED_SHARE if silent else MOST, val_share):
        raise InputError(
            f"{seen} If a relation was renamed, restore its name of training. If it is new, train again, "
            "or remove its edges to score without them."
        )
    return f"{seen} The unknown relations are ignored."
