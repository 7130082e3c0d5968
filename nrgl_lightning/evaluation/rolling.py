"""The result of a rolling backtest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from nrgl_lightning.evaluation.figures import facts
from nrgl_lightning.evaluation.outcomes import Outcomes
from nrgl_lightning.evaluation.resampling import estimates
from nrgl_lightning.evaluation.slices import Slice
from nrgl_lightning.labels.estimates import Estimate, flattened


@dataclass(frozen=True)
class Period:
    """What the model of one date made of the rows that followed.

    Args:
        start: That date.
        threshold: The model's own.
        scores: Those of the period's labelled rows.
        features: The definition of each feature that the model reads.
        meaning: What its scores are the probability of.
    """

    start: str
    threshold: float
    scores: Sequence[float]
    features: Mapping[str, str]
    meaning: str


@dataclass(frozen=True)
class Backtest:
    """All periods together.

    Args:
        outcomes: The rows of all periods, each scored and flagged by its own period's model.
        periods: Those models.
        index: The place in `periods` of each row.
    """

    outcomes: Outcomes
    periods: Sequence[Period]
    index: np.ndarray

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        """The pooled figures, with their ranges."""
        return estimates(self.outcomes)

    @cached_property
    def slices(self) -> list[Slice]:
        """The figures of each period."""
        return [Slice.of(period.start, rows, None) for period, rows in zip(self.periods, self._parts, strict=True)]

    @property
    def figures(self) -> dict[str, Any]:
        """The pooled figures under keys such as `test/auroc`, and under `periods` the same for each."""
        periods = [
            {"start": period.start, "threshold": period.threshold, "rows": one.rows, **_keyed(one.estimates, rows)}
            for period, one, rows in zip(self.periods, self.slices, self._parts, strict=True)
        ]
        return _keyed(self.estimates, self.outcomes) | {"periods": periods}

    @property
    def table(self) -> dict[str, np.ndarray]:
        """Each row's id, period, score, flag and label."""
        outcomes = self.outcomes
        assert outcomes.flagged is not None
        return {
            "id": outcomes.ids.astype(np.dtypes.StringDType()),
            "period": np.array([period.start for period in self.periods])[self.index],
            "score": outcomes.scores,
            "flagged": outcomes.flagged.astype(np.int8),
            "label": outcomes.labels,
        }

    @cached_property
    def _parts(self) -> list[Outcomes]:
        return [self.outcomes.take(self.index == place) for place in range(len(self.periods))]


def _keyed(found: Mapping[str, Estimate], outcomes: Outcomes) -> dict[str, float]:
    return flattened(found, "test") | facts(outcomes, "test/")
