"""The hour and the weekday of a row, and the gaps between its dates."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import combinations, islice
from typing import Any, Self

import numpy as np

from nrgl_lightning.data.clock import show_span
from nrgl_lightning.data.events import NEVER, TICKS_PER_DAY, Clock
from nrgl_lightning.data.graph import Graph
from nrgl_lightning.errors import InputError
from nrgl_lightning.features.admission import Admission
from nrgl_lightning.features.feature import Feature, FeatureGroup
from nrgl_lightning.features.hour_clock import HourClock
from nrgl_lightning.features.keys import MAX_PAIRS
from nrgl_lightning.features.table import FeatureTable
from nrgl_lightning.features.wording import Wording
from nrgl_lightning.labels.folds import Folds
from nrgl_lightning.utils.values import revived

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
FIRST_WEEKDAY = 3  # 1970 began on a Thursday
HOURS_A_DAY = 24


@dataclass(frozen=True)
class TimeFeatures(FeatureGroup):
    """Features of a row's own times.

    Args:
        time_column: What the rows' time is called.
        parts: Which of `hour` and `weekday` it gives.
        clock: What those are read on.
        gaps: Pairs of date columns. Each gives the days from the first to the second.
    """

    time_column: str = "time"
    parts: tuple[str, ...] = ()
    clock: HourClock = field(default_factory=HourClock)
    gaps: tuple[tuple[str, ...], ...] = ()
    row_wise = True

    @classmethod
    def admitted(cls, table: FeatureTable, folds: Folds) -> Self | None:
        """A log always gets the hour and the weekday. All else needs evidence."""
        log = table.log
        dates = [column for column in table.columns if column.kind == "date" or column.since]
        every = cls(
            time_column=table.time_column.name if table.time_column else "time",
            parts=("hour", "weekday") if log and log.clock.day else (),
            clock=HourClock.of(log, table.scored) if log else HourClock(),
            gaps=tuple(islice(combinations([column.name for column in dates], 2), MAX_PAIRS)),
        )
        kept: list[Any] = list(every.parts) if table.is_log else []
        if len(every.features) > len(kept):
            admission: Admission = Admission(table, folds)
            values = every.compute(replace(table, relations={}).subgraph(admission.nodes))
            for name, column in list(zip((*every.parts, *every.gaps), values.T, strict=True))[len(kept) :]:
                admission.offer(name, column)
            kept += admission.admit()
        parts, gaps = (tuple(name for name in names if name in kept) for names in (every.parts, every.gaps))
        return replace(every, parts=parts, gaps=gaps) if kept else None  # type: ignore[arg-type]

    @property
    def features(self) -> Sequence[Feature]:
        time, zone = self.time_column, "in UTC" if self.clock.is_utc else "in local time"
        parts = [
            Feature(f"{time}: {part} of event", (time,), definition=f"The row's {part}, {zone}") for part in self.parts
        ]
        between = "The days between these two dates"
        return parts + [Feature(f"days from {gap[0]} to {gap[1]}", gap, definition=between) for gap in self.gaps]

    def compute(self, graph: Graph) -> np.ndarray:
        calendar = self._calendar(graph) if self.parts else {}
        gaps = [graph.cells(second) - graph.cells(first) for first, second in self.gaps]
        return np.stack([*(calendar[part] for part in self.parts), *gaps], 1, dtype=np.float32)

    def _calendar(self, graph: Graph) -> dict[str, np.ndarray]:
        log = graph.log
        if log is None or log.clock.day is None:
            raise InputError(f"{graph.origin}: has no {self.time_column!r}, whose hour or day the model reads. Add it.")
        day = log.clock.day
        days, rest = np.divmod(self.clock.ticks(log), day)
        parts = {"hour": rest * HOURS_A_DAY // day, "weekday": (days + FIRST_WEEKDAY) % len(WEEKDAYS)}
        return {part: np.where(log.ticks == NEVER, np.nan, values) for part, values in parts.items()}

    def reword(self, plain: Sequence[Wording], graph: Graph, values: np.ndarray, nodes: np.ndarray) -> list[Wording]:
        zone = "UTC" if self.clock.is_utc else "local time"
        parts = [*self.parts, *["gap"] * len(self.gaps)]
        return [_TimeWording(**vars(one), part=part, zone=zone) for one, part in zip(plain, parts, strict=True)]

    def state(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return revived(cls, state)


@dataclass(frozen=True)
class _TimeWording(Wording):
    part: str
    zone: str

    def sentence(self, node: int, value: float) -> str:
        first, second = self.feature.sources[0], self.feature.sources[-1]
        if np.isnan(value):
            return f"{' or '.join(self.feature.sources)} is empty"
        if self.part == "hour":
            return f"{first}: between {value:02.0f}:00 and {value + 1:02.0f}:00, in {self.zone}"
        if self.part == "weekday":
            return f"{first}: on a {WEEKDAYS[int(value)]}, in {self.zone}"
        return (
            f"{second} is {show_span(abs(value) * TICKS_PER_DAY, Clock())} {'before' if value < 0 else 'after'} {first}"
        )
