"""The summaries of a node's neighbours, in words."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nrgl_lightning.data.graph import NO_ENTITY, Graph
from nrgl_lightning.data.text import fold
from nrgl_lightning.features.cells import CellWording
from nrgl_lightning.features.neighbours import DEGREE, FAR_KIND, Summary
from nrgl_lightning.features.numeric import feature_of_columns, feature_values
from nrgl_lightning.features.wording import Wording, counted, sure

PLACES = {
    "mean": "one step away",
    "two-hop mean": "two steps away",
    FAR_KIND: "four steps away",
    "gap": "beside its neighbours",
}


@dataclass(frozen=True)
class NeighbourWording(Wording):
    """Gives a count or a mean over a node's neighbours. A mean of means, or of logarithms, gets no number.

    A `link_by` column links a row to only some of the rows that share its value, and the table does not show to
    which. So its sentences are about all of those rows.

    Args:
        summary: The feature.
        graph: The graph with the features that are summarised.
        bases: The wordings of those features: the own and then the derived ones.
    """

    summary: Summary
    graph: Graph
    bases: list[Wording]

    def sentence(self, node: int, value: float) -> str:
        relation, kind, _ = self.summary
        if self._entities is not None and self._entities[node] == NO_ENTITY:
            return f"{relation} is empty"
        rows, noun = self._neighbours(node)
        if not len(rows):
            return f"{relation}: no {noun}s"
        others = counted(len(rows), noun)
        usual = self.usual if self._entities is None and kind != "gap" else math.nan
        if kind == "own":
            return f"{relation}: {others}{replace(self, usual=np.expm1(usual).round()).usually()}"
        if kind not in ("mean", "gap") or not self._is_plain:
            ending = "is unknown" if math.isnan(value) else self.compared(value)
            return f"{relation}: {PLACES[kind]}, {self._subject} {ending}"
        fact = self._over(rows, others, usual * self.feature.scale)
        if kind == "gap":
            fact = f"{replace(self._base, usual=math.nan).sentence(node, float(self._values[node]))}; {fact}"
        return f"{relation}: {fact}"

    def _over(self, rows: np.ndarray, others: str, usual: float) -> str:
        """How many of `rows` have the category that is counted, or else their mean."""
        values = self._values[rows]
        if self._category is not None:
            return f"{self._base.phrase(self._cell)} for {np.sum(values == self._category):,} of {others}"
        values = values[~np.isnan(values)]
        if not len(values):
            return f"{self._base.feature.name} has no value for its {others}"
        mean = values.mean(dtype=np.float64)
        is_cell = isinstance(self._base, CellWording)
        usually = "" if math.isnan(self._base.usual) else replace(self._base, usual=usual).usually()
        return f"on average over {others}, {self._base.phrase(mean if is_cell else sure(mean))}{usually}"

    def _neighbours(self, node: int) -> tuple[np.ndarray, str]:
        """The rows that a sentence is about, and what one of them is called."""
        edges = self.graph.relations[self.summary.relation]
        if self._entities is None:
            return edges.of(node), "neighbour"
        rows = np.flatnonzero(self._entities == self._entities[node])
        if edges.directed and self.graph.log:
            return rows[self.graph.log.ticks[rows] < self.graph.log.ticks[node]], "earlier row"
        return rows[rows != node], "other row"

    @cached_property
    def _entities(self) -> np.ndarray | None:
        """The codes of the `link_by` column that makes the relation, if one does."""
        return {fold(name): codes for name, codes in self.graph.entities.items()}.get(fold(self.summary.relation))

    @cached_property
    def _index(self) -> int:
        """The place of the summarised feature among `bases`."""
        return int(feature_of_columns(self.graph)[self.summary.column])

    @property
    def _base(self) -> Wording:
        return self.bases[self._index]

    @property
    def _values(self) -> np.ndarray:
        return feature_values(self.graph, self._index)

    @cached_property
    def _category(self) -> int | None:
        """The model's code of the value whose share is taken, if the column holds categories or booleans."""
        kind = self._base.column.kind if isinstance(self._base, CellWording) else None
        if kind == "category":
            return self.summary.column - int(np.searchsorted(feature_of_columns(self.graph), self._index))
        return 1 if kind == "boolean" else None

    @property
    def _is_pooled(self) -> bool:
        """Whether that code stands for all rare values together."""
        return self._category == len(self.graph.columns[self._index].categories)

    @cached_property
    def _cell(self) -> float:
        """The summarised category as the table has it, or NaN if it is pooled or no row has it."""
        assert isinstance(self._base, CellWording)
        if self._base.column.kind == "boolean":
            return 1.0
        cells = self._base.cells[self._values == self._category]
        return cells[0] if len(cells) and not self._is_pooled else math.nan

    @property
    def _is_plain(self) -> bool:
        """Whether the summarised values can be looked up in the table."""
        if self.summary.column == DEGREE:
            return False
        return self._base.feature.unit != "level" if self._category is None else not math.isnan(self._cell)

    @property
    def _subject(self) -> str:
        """What is summarised, for a sentence without a number."""
        if self.summary.column == DEGREE:
            return "the number of links"
        name = self._base.feature.name
        if self._category is None:
            return name
        unnamed = "a rare value" if self._is_pooled else "a value that only training had"
        return f"the share of rows whose {name} is {unnamed if math.isnan(self._cell) else self._base.show(self._cell)}"
