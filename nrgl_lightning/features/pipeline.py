"""The one fitted pipeline of named features, which feeds every member, the reasons and the importance."""

from collections import Counter
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from nrgl_lightning.data.columns import Column
from nrgl_lightning.data.graph import Graph
from nrgl_lightning.data.inputs import Inputs
from nrgl_lightning.data.per_graph import PerGraph
from nrgl_lightning.errors import InputError, option
from nrgl_lightning.features.cells import CellWording
from nrgl_lightning.features.feature import Feature, FeatureGroup, FeatureMaker
from nrgl_lightning.features.history import HistoryFeatures
from nrgl_lightning.features.hour_clock import HourClock
from nrgl_lightning.features.makers import Neighbours
from nrgl_lightning.features.neighbour_wording import NeighbourWording
from nrgl_lightning.features.neighbours import NeighbourFeatures
from nrgl_lightning.features.ranks import KNOTS, knots_of
from nrgl_lightning.features.reach import reaches_far
from nrgl_lightning.features.table import FeatureTable
from nrgl_lightning.features.times import TimeFeatures
from nrgl_lightning.features.wording import Wording
from nrgl_lightning.labels.folds import Folds
from nrgl_lightning.utils.classes import class_path, import_class
from nrgl_lightning.utils.process_group import ALONE, ProcessGroup
from nrgl_lightning.utils.values import revived

MAX_TYPICAL_ROWS = 50_000  # enough for a median


@dataclass
class FeaturePipeline:
    """Gives a graph the model's columns, and adds derived features: those of `groups`, then the neighbours'.

    Args:
        inputs: The columns and relations of training.
        groups: Features of a node's own past, such as its entities' history or its transfers.
        neighbours: Summaries of all features before them, over each relation.
        typical: Each feature's usual value in training, if that is known.
        far_reaching: The groups that read more than a row and its entities' earlier rows, if that is known.
    """

    inputs: Inputs
    groups: Sequence[FeatureGroup] = ()
    neighbours: NeighbourFeatures = field(default_factory=NeighbourFeatures)
    typical: list[float] | None = None
    far_reaching: Sequence[str] | None = None
    _transformed: PerGraph[FeatureTable] = field(default_factory=PerGraph, repr=False)

    @classmethod
    def fit(cls, inputs: Inputs, makers: Sequence[FeatureMaker], folds: Folds, ranks: ProcessGroup = ALONE) -> Self:
        """Fit each of `makers` in turn to the graph of `folds.fit_split`, whose features are then kept.

        The `ranks` share the summaries of neighbours.
        """
        labels = folds.fit_split
        groups: list[FeatureGroup] = []
        far_reaching = []
        table = cls(inputs).with_groups(labels.graph)
        for maker in makers:
            if not isinstance(maker, Neighbours) and (group := deepcopy(maker).fit(table, folds)):
                values = _computed(group, table)
                if not isinstance(group, HistoryFeatures) and reaches_far(group, table, values):
                    far_reaching.append(type(group).__name__)
                groups.append(group)
                table = table.extended(group.features, values)
        pipeline = cls(inputs, groups, far_reaching=far_reaching)
        is_summarised = table.looks_back and any(isinstance(group, HistoryFeatures) for group in groups)
        limit = max((maker.max_columns for maker in makers if isinstance(maker, Neighbours)), default=0)
        if limit and not is_summarised:
            pipeline.neighbours, summaries = NeighbourFeatures.fit(table.for_neighbours(), labels, limit, ranks)
            table = table.extended(pipeline.features[len(table.features) :], summaries)
        if repeated := [name for name, count in Counter(one.name for one in table.features).items() if count > 1]:
            raise InputError(
                f"Two features are called {repeated[0]!r}. Rename the column, or list each entry of "
                f"{option('model.features')} once."
            )
        pipeline.typical = typical_values(table)
        pipeline._transformed[labels.graph] = table
        return pipeline

    @property
    def hour_clock(self) -> HourClock:
        """The clock on which the hour and the weekday are read."""
        clocks = (group.clock for group in self.groups if isinstance(group, TimeFeatures) and group.parts)
        return next(clocks, HourClock())

    def transform(self, graph: Graph) -> FeatureTable:
        """The graph with all features. It is kept while `graph` lives."""
        if graph not in self._transformed:
            self._transformed[graph] = self.with_neighbours(self.with_groups(graph))
        return self._transformed[graph]

    def with_groups(self, graph: Graph) -> FeatureTable:
        """The first step of `transform`."""
        table = FeatureTable.of(self.inputs.conform(graph), self.features[: len(self.inputs.columns)])
        for group in self.groups:
            table = table.extended(group.features, _computed(group, table))
        return table

    def with_neighbours(self, table: FeatureTable) -> FeatureTable:
        """The second step of `transform`."""
        return table.extended(self.features[len(table.features) :], self.neighbours.compute(table.for_neighbours()))

    @cached_property
    def features(self) -> list[Feature]:
        """What each column of a transformed graph's `x` and then of its `derived` means."""
        own = []
        numeric = []
        for column in self.inputs.columns:
            feature = Feature(column.name, (column.name,), definition=_column_definition(column))
            own.append(feature)
            if column.kind == "category":  # the values' names are not stored
                codes = range(len(column.categories) + 1)
                names = [f"{column.name} (share of value {code + 1})" for code in codes]
                numeric += [replace(feature, name=name, topic=column.name) for name in names]
            else:
                numeric.append(feature)
        grouped = [feature for group in self.groups for feature in group.features]
        return own + grouped + self.neighbours.describe(numeric + grouped)

    @property
    def definitions(self) -> dict[str, str]:
        """What each of `features` is, in words."""
        return {feature.name: feature.definition or _by_phrase(feature) for feature in self.features}

    def wordings(self, source: Graph, grouped: Graph, nodes: np.ndarray) -> list[Wording]:
        """For each of `features`, what puts it into words.

        Args:
            source: A graph as it was read.
            grouped: The same graph after `with_groups` or `transform`.
            nodes: The only nodes that sentences will be asked for.
        """
        clock = (grouped.transfers and grouped.transfers.rules.clock) or (grouped.log and grouped.log.clock)
        typical = self.typical or [np.nan] * len(self.features)
        plain = (Wording(feature, usual, clock or None) for feature, usual in zip(self.features, typical, strict=True))
        bases: list[Wording] = [CellWording.of(next(plain), source) for _ in self.inputs.columns]
        derived = np.empty((grouped.num_nodes, 0)) if grouped.derived is None else grouped.derived
        for group in self.groups:
            values, derived = np.hsplit(derived, [len(group.features)])
            bases += group.reword([next(plain) for _ in group.features], grouped, values, nodes)
        return bases + [
            NeighbourWording(**vars(wording), summary=summary, graph=grouped, bases=bases)
            for wording, summary in zip(plain, self.neighbours.summaries, strict=True)
        ]

    def state(self) -> dict[str, Any]:
        """What was fitted, as plain values."""
        return {
            "inputs": asdict(self.inputs),
            "groups": [{"class_path": class_path(type(group)), "state": group.state()} for group in self.groups],
            "neighbours": self.neighbours.state(),
            "typical": self.typical,
            "far_reaching": self.far_reaching,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """The inverse of `state`."""
        groups = [
            import_class(group["class_path"], FeatureGroup).from_state(group["state"]) for group in state["groups"]
        ]
        neighbours = NeighbourFeatures.from_state(state["neighbours"])
        return cls(revived(Inputs, state["inputs"]), groups, neighbours, state["typical"], state["far_reaching"])


def typical_values(graph: Graph) -> list[float]:
    """Each own and derived feature's commonest category or its median, or NaN if it is mostly empty."""
    rows = slice(None, None, max(graph.num_nodes // MAX_TYPICAL_ROWS, 1))
    kinds = [column.kind for column in graph.columns]
    derived = [] if graph.derived is None else list(graph.derived[rows].T)
    typical = []
    for kind, values in zip(kinds + ["number"] * len(derived), [*graph.x[rows].T, *derived], strict=True):
        known = values[~np.isnan(values)]
        if 2 * len(known) < len(values):
            typical.append(np.nan)
        elif kind in ("category", "boolean"):
            typical.append(float(np.bincount(known.astype(int)).argmax()))
        else:
            typical.append(float(knots_of(known.astype(np.float64))[KNOTS // 2]))
    return typical


def _by_phrase(feature: Feature) -> str:
    return (
        f"The X in: {feature.phrase.format('X')}"
        if feature.phrase
        else f"Made from {', '.join(feature.sources) or 'the data'}"
    )


def _column_definition(column: Column) -> str:
    if column.since:
        return f"The days from {column.since} to the date in this column"
    place = f"A look-up or a summary in the related table {column.table}" if column.table else "The table's own column"
    return f"{place}, as a {column.kind}"


def _computed(group: FeatureGroup, table: FeatureTable) -> np.ndarray:
    values = np.asarray(group.compute(table), np.float32)
    if values.shape != (table.num_nodes, len(group.features)):
        raise InputError(
            f"{type(group).__name__}.compute gave the shape {values.shape} for {table.num_nodes:,} rows and "
            f"{len(group.features)} features. Give a row for each row, and a column for each feature."
        )
    return values
