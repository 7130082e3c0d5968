"""A named feature, and the base classes of groups of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from nrgl_lightning.data.graph import Graph
from nrgl_lightning.features.table import FeatureTable
from nrgl_lightning.features.wording import Wording
from nrgl_lightning.labels.folds import Folds
from nrgl_lightning.utils.configured import Configured


@dataclass(frozen=True)
class Feature:
    """One number per node that the members read.

    Args:
        name: Unique in a model, such as `card: count, 1h`.
        sources: The columns of the user's table that it is made from.
        entity: The `link_by` column or the relation that it follows, if any.
        phrase: The feature in the user's terms, with `{}` for its value: `{} cells are empty`.
        unit: How a value is shown: as a `number`, a `share` of 1, or a `duration` in the time column's units. A `level`
            means nothing as a number, so `{}` becomes words such as `is higher than usual`.
        scale: What a value is multiplied by before it is shown.
        direction: 1 if a higher value means more risk, as with known frauds, −1 if less, else 0. Reasons prefer these.
        topic: A name that it shares with features that say much the same, so that they give one reason together.
        held_out: Whether it is made from training labels, without those of the row itself.
        definition: What it is, for the report. Default: its phrase.
    """

    name: str
    sources: tuple[str, ...] = ()
    entity: str | None = None
    phrase: str = ""
    unit: str = "number"
    scale: float = 1.0
    direction: int = 0
    topic: str = ""
    held_out: bool = False
    definition: str = ""


class FeatureMaker(Configured):
    """An entry of `--model.features`, which fits a group of features. Its constructor takes plain values."""

    def fit(self, table: FeatureTable, folds: Folds) -> "FeatureGroup | None":
        """The group for the training graph, or None if the data gives it nothing to do.

        Args:
            table: The training graph, with the features that come earlier in the list.
            folds: Its labels. Those of `folds.fit_split` may be learned from.
        """
        raise NotImplementedError


class FeatureGroup(FeatureMaker):
    """Features that are made together. A group is fitted once, and then gives the same features for any graph.

    To add one, subclass this, and name it in `--model.features`. If it has something to learn, override `fit`, `state`
    and `from_state` too.
    """

    row_wise: ClassVar[bool] = False  # whether a row's values need no other row, which saves a `Scorer` time and memory

    @property
    def features(self) -> Sequence[Feature]:
        """What each column of `compute` means."""
        raise NotImplementedError

    def fit(self, table: FeatureTable, folds: Folds) -> "FeatureGroup | None":
        return self

    def compute(self, graph: Graph) -> np.ndarray:
        """Float32 [N, len(features)] for a graph that conforms to the model's schema. NaN is unknown."""
        raise NotImplementedError

    def reword(
        self, plain: Sequence[Wording], graph: Graph, values: np.ndarray, nodes: np.ndarray
    ) -> Sequence[Wording]:
        """How reasons word each feature. Override it where a phrase and a value cannot say what the table shows.

        Args:
            plain: For each feature, the wording by its phrase.
            graph: The graph that `compute` was given.
            values: What it returned.
            nodes: The only nodes that sentences will be asked for.
        """
        return plain

    def state(self) -> dict[str, Any]:
        """What was fitted, as plain values."""
        return self.describe()["init_args"]

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """The inverse of `state`."""
        return cls(**state)
