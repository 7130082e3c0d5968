"""The history features of a whole log."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, Self

import numpy as np

from nrgl_lightning.data.events import EventLog
from nrgl_lightning.data.graph import Graph
from nrgl_lightning.errors import InputError
from nrgl_lightning.features.feature import Feature, FeatureGroup
from nrgl_lightning.features.history.catalogue import define
from nrgl_lightning.features.history.facts import HistoryWording
from nrgl_lightning.features.history.kernel import Program
from nrgl_lightning.features.history.layout import Definition, Layout
from nrgl_lightning.features.history.past import Archive
from nrgl_lightning.features.history.settings import Settings, log_of
from nrgl_lightning.features.history.sweeper import Sweeper
from nrgl_lightning.features.keys import key_hashes
from nrgl_lightning.features.wording import Wording
from nrgl_lightning.utils.values import revived


class HistoryFeatures(FeatureGroup):
    """What each event's entities and pairs did before it, and which of that is known to be fraud.

    An event sees only events and reports with a smaller tick. The order of rows and the codes of entities change no
    bit of any value.

    Args:
        settings: What was fitted.
        definitions: The features to make. Default: all that the settings give.
    """

    def __init__(self, settings: Settings, definitions: Sequence[Definition] = ()) -> None:
        self.settings = settings
        self.definitions = definitions or define(settings)
        self.layout = Layout(self.definitions)
        units = {trait.names[-1]: trait.unit for trait in settings.traits if trait.kind == "level"}
        self.program = Program(
            cells=self.layout.cells,
            widths=self.layout.widths,
            readings=self.layout.readings,
            summed=self.layout.summed,
            units=np.array([settings.amount_unit, 1.0, *map(units.__getitem__, self.layout.numbers)]),
            usual_share=settings.usual_share,
            usual_delay=settings.delay,
            ticks_per_unit=settings.clock.ticks_per_unit,
            silent=settings.silent,
        )

    @classmethod
    def of(cls, graph: Graph, use_labels: bool = True) -> Self:
        """The features of a log's entities, without traits. What the labels say does not affect their choice.

        Args:
            graph: The events that training may know of.
            use_labels: Read the log's reports, if it has any, as evidence about later events.
        """
        amount = log_of(graph).amount_column
        return cls(Settings.fit(graph, use_labels, amount.name if amount else "amount"))

    @property
    def features(self) -> Sequence[Feature]:
        """What each column of `compute` means."""
        return [definition.feature for definition in self.definitions]

    def compute(self, graph: Graph) -> np.ndarray:
        """Float32 [N, len(features)], in the order of the graph's rows. NaN is unknown."""
        if graph.excerpt:
            return graph.excerpt.log.history(self, graph.excerpt.rows)
        return self.swept(self.sweeper(), graph)

    def swept(self, sweeper: Sweeper, window: Graph) -> np.ndarray:
        """`compute` for the next window of a log, whose earlier windows this `sweeper` has had."""
        log = self._checked_log(window)
        return sweeper.features(self.keys(window), self.numbers(window), log)

    def sweeper(self) -> Sweeper:
        """What computes the features of a log that has had no rows so far."""
        return Sweeper(self.layout, self.program, self.settings.labels)

    def keys(self, graph: Graph) -> np.ndarray:
        """Uint64 [N, names]: the hashes of the entities, and of the other columns that are keys."""
        return np.column_stack([key_hashes(graph, name) for name in self.layout.names])

    def numbers(self, graph: Graph) -> np.ndarray:
        """Float64 [N, numbers]: the columns that have a usual level."""
        return np.column_stack([np.empty((graph.num_nodes, 0)), *map(graph.cells, self.layout.numbers)])

    def archive(
        self, log: EventLog, keys: np.ndarray, numbers: np.ndarray, summed: np.ndarray, nodes: np.ndarray
    ) -> Archive:
        """The archive of some `nodes` of a log, given its rows' `keys`, `numbers` and features that are `summed`."""
        layout = self.layout
        names = (layout.names, layout.numbers, [self.definitions[column].feature.name for column in layout.summed])
        columns = (
            dict(zip(own, values.T, strict=True)) for own, values in zip(names, (keys, numbers, summed), strict=True)
        )
        return Archive(self.settings, log, nodes, *columns)

    def reword(
        self, plain: Sequence[Wording], graph: Graph, values: np.ndarray, nodes: np.ndarray
    ) -> Sequence[Wording]:
        """Each feature is worded by a fact from the raw rows, in place of its smoothed value."""
        if graph.excerpt:
            found = graph.excerpt.log.archives(self, graph.excerpt.rows[nodes])
        else:
            archive = self.archive(
                log_of(graph), self.keys(graph), self.numbers(graph), values[:, self.layout.summed], nodes
            )
            found = archive.of_nodes
        places = {node: place for place, node in enumerate(np.asarray(nodes).tolist())}
        return [
            HistoryWording(**vars(wording), definition=definition, archives=found, places=places)
            for wording, definition in zip(plain, self.definitions, strict=True)
        ]

    def _checked_log(self, graph: Graph) -> EventLog:
        """The log of a graph, which must have the entities and the clock of the fitted one."""
        log = log_of(graph)
        for name in self.settings.scales:
            if name not in graph.entities:
                raise InputError(f"{graph.origin}: has no column {name!r}, whose history the model reads. Add it.")
        if log.clock != self.settings.clock:
            raise InputError(
                f"{graph.origin}: column {self.settings.time_column!r} counts time otherwise than in training. "
                f"Give its times as {'dates' if self.settings.clock.dates else 'numbers in the same unit'}."
            )
        return log

    def state(self) -> dict[str, Any]:
        """What was fitted, as plain values."""
        return asdict(self.settings)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """The inverse of `state`."""
        return cls(revived(Settings, state))
