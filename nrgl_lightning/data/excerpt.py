"""Rows whose earlier rows are not in their graph, but in a log on disk or in a state."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np

from nrgl_lightning.data.events import EventLog


@dataclass(frozen=True, eq=False)
class Links:
    """The earlier events that each row is linked to. By relation r, row i reads `log[start[i, r] : stop[i, r]]`."""

    log: EventLog
    start: np.ndarray  # int64 [N, relations]
    stop: np.ndarray

    def take(self, rows: np.ndarray) -> Self:
        """The links of `rows` alone, in the order given."""
        return type(self)(self.log, self.start[rows], self.stop[rows])


class LongerLog(Protocol):
    """What a model reads of the earlier rows. The `rows` of each method are places that the log itself gave out."""

    def links(self, rows: np.ndarray) -> Links:
        """The links from `rows` to the earlier rows of the whole log."""

    def history(self, features: Any, rows: np.ndarray) -> np.ndarray:
        """The values that these `HistoryFeatures` give `rows` in the whole log."""

    def archives(self, features: Any, rows: np.ndarray) -> Any:
        """The `Archives` from which the reasons of these `HistoryFeatures` are worded."""


@dataclass(frozen=True, eq=False)
class Excerpt:
    """The place of each of a graph's rows in a longer log."""

    log: LongerLog
    rows: np.ndarray

    @cached_property
    def links(self) -> Links:
        return self.log.links(self.rows)

    def take(self, nodes: np.ndarray) -> Self:
        """The excerpt of `nodes` alone, in the order given."""
        return replace(self, rows=self.rows[nodes])
