"""What members learn from and score."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from nrgl_lightning.data.graph import Graph

if TYPE_CHECKING:
    from nrgl_lightning.features.feature import Feature


@dataclass(frozen=True, eq=False)
class FeatureTable(Graph):
    """Named, typed features for each row: the table's own `columns`, and then the derived ones.

    It is also the graph, for a member that reads links.

    Args:
        features: What each column of `values` means.
    """

    features: "Sequence[Feature]" = ()

    @classmethod
    def of(cls, graph: Graph, features: "Sequence[Feature]") -> Self:
        """The table of a graph that conforms to the model's inputs, and has no derived features yet."""
        own = {one.name: getattr(graph, one.name) for one in fields(Graph) if one.name != "derived"}
        return cls(**own, features=features)

    @property
    def num_categories(self) -> np.ndarray:
        """For each feature, how many codes it has, or 0 if it is a number. The last code is for all rarer values."""
        own = [len(column.categories) + 1 if column.kind == "category" else 0 for column in self.columns]
        return np.array(own + [0] * (len(self.features) - len(own)), int)

    def values(self, rows: np.ndarray) -> np.ndarray:
        """[n, features]: numbers, and the codes of categories. NaN is unknown."""
        return self.x[rows] if self.derived is None else np.hstack([self.x[rows], self.derived[rows]])

    def extended(self, features: "Sequence[Feature]", values: np.ndarray) -> Self:
        """The table with further `features`, whose `values` are float32 [N, len(features)]."""
        if not len(features):
            return self
        derived = values if self.derived is None else np.hstack([self.derived, values])
        return replace(self, derived=derived, features=[*self.features, *features])

    def for_neighbours(self) -> Self:
        """The table without the values that are held out by row. A neighbour's would hold the row's own label."""
        hidden = [feature.held_out for feature in self.features[len(self.columns) :]]
        if self.derived is None or not self.relations or not any(hidden):
            return self
        return replace(self, derived=np.where(hidden, np.float32(np.nan), self.derived))
