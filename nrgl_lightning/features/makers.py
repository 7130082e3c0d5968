"""The built-in entries of `--model.features`. Each makes nothing where the data does not suit it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from nrgl_lightning.errors import require_argument
from nrgl_lightning.features.admission import Admission
from nrgl_lightning.features.encodings.choice import admitted_encodings
from nrgl_lightning.features.feature import FeatureGroup, FeatureMaker
from nrgl_lightning.features.flows import FlowFeatures
from nrgl_lightning.features.history import HistoryFeatures
from nrgl_lightning.features.history.traits import admitted_traits
from nrgl_lightning.features.table import FeatureTable
from nrgl_lightning.features.times import TimeFeatures
from nrgl_lightning.labels.folds import Folds


@dataclass
class History(FeatureMaker):
    """In a log, what each event's entities did before it.

    Args:
        past_labels: Include the labels that were known at the time.
        columns: Also give other columns and pairs of them a history, where the training labels show that it helps.
    """

    past_labels: bool = True
    columns: bool = True

    def fit(self, table: FeatureTable, folds: Folds) -> FeatureGroup | None:
        if not table.is_log:
            return None
        group = HistoryFeatures.of(table, self.past_labels)
        if not self.columns:
            return group
        labels = folds.fit_split
        settings = replace(group.settings, usual_share=labels.mean(labels.targets))
        admission: Admission = Admission(table.extended(group.features, group.compute(table)), folds)
        return HistoryFeatures(replace(settings, traits=admitted_traits(settings, table, admission)))


@dataclass
class Flows(FeatureMaker):
    """What each account sent and received, from an edge table with directions, times or amounts."""

    def fit(self, table: FeatureTable, folds: Folds) -> FeatureGroup | None:
        return FlowFeatures.of(table)


@dataclass
class Times(FeatureMaker):
    """The hour and the weekday of each row, and the gaps between its dates."""

    def fit(self, table: FeatureTable, folds: Folds) -> FeatureGroup | None:
        return TimeFeatures.admitted(table, folds)


@dataclass
class Encodings(FeatureMaker):
    """How common each value of a column was in training, and how often it was fraud.

    A log whose labels have times gets that from `History`, except for the categories of its related tables.
    """

    def fit(self, table: FeatureTable, folds: Folds) -> FeatureGroup | None:
        return admitted_encodings(table, folds)


@dataclass
class Neighbours(FeatureMaker):
    """Summaries of all other features over each node's neighbours. A log that has its `History` gets none.

    Args:
        max_columns: Keep at most this many, the most relevant.
    """

    max_columns: int = 108

    def __post_init__(self) -> None:
        require_argument(self.max_columns >= 1, self, "max_columns", "1 or more")


@dataclass
class BuiltIn(FeatureMaker):
    """Stands for the default entries, so that a list can add to them."""


def default_features() -> list[FeatureMaker]:
    """What `BuiltIn` stands for, except in the paper's recipe."""
    return [History(), Flows(), Times(), Encodings(), Neighbours()]


def expanded(makers: Sequence[FeatureMaker] | None, built_in: Sequence[FeatureMaker]) -> list[FeatureMaker]:
    """The `makers`, with `built_in` in place of any `BuiltIn`, or of None."""
    listed = [BuiltIn()] if makers is None else makers
    return [one for maker in listed for one in (built_in if isinstance(maker, BuiltIn) else [maker])]
