"""Scored rows with their labels, which every figure is worked out from."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from nrgl_lightning.data.splits import Split
from nrgl_lightning.data.text import percent
from nrgl_lightning.evaluation.budget import NO_BUDGET, Budget, amounts_of, convert, days_of, num_currencies
from nrgl_lightning.metrics import Places, ranking_steps

COUNT_DIGITS = 9  # A sum of weights is rounded to this many decimals, which hides its rounding errors.


@dataclass(frozen=True, eq=False)
class Outcomes:
    """What a model said of some rows, and what became of them. Each array has one value per row.

    Args:
        part: The rows and their labels.
        scores: Float64. Higher is riskier.
        flagged: Bool: at or above the model's threshold. With None, the scores are not taken for probabilities.
        budget: The user's alerts a day and cost of a review.
    """

    part: Split
    scores: np.ndarray
    flagged: np.ndarray | None = None
    budget: Budget = NO_BUDGET
    _steps: dict[str, np.ndarray] = field(default_factory=dict, init=False)
    _places: dict[str, Places] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, part: Split, scores: Tensor, threshold: float, budget: Budget = NO_BUDGET) -> "Outcomes":
        """The outcomes of a model that flags from `threshold` up."""
        budget.check(part.graph, part.nodes.numpy())
        values = scores.double().numpy()
        return cls(part, values, values >= threshold, budget)

    def __len__(self) -> int:
        return len(self.scores)

    def take(self, rows: np.ndarray) -> "Outcomes":
        """The rows in a mask, with the alerts a day of the whole."""
        flagged = None if self.flagged is None else self.flagged[rows]
        budget = replace(self.budget, alerts_per_day=self.alerts_per_day)
        return Outcomes(self.part.take(torch.from_numpy(rows)), self.scores[rows], flagged, budget)

    @cached_property
    def nodes(self) -> np.ndarray:
        return self.part.nodes.numpy()

    @cached_property
    def ids(self) -> np.ndarray:
        return self.part.graph.ids[self.nodes]

    @cached_property
    def labels(self) -> np.ndarray:
        return self.part.labels.numpy()

    @cached_property
    def weights(self) -> np.ndarray:
        """How many rows each stands for."""
        return np.ones(len(self)) if (weights := self.part.weights) is None else weights.numpy()

    @cached_property
    def maturity(self) -> np.ndarray:
        """The chance that a row's report, if one ever comes, has come."""
        return np.ones(len(self)) if self.part.maturity is None else self.part.maturity.numpy()

    @cached_property
    def times(self) -> np.ndarray | None:
        """None unless every row has a time."""
        return None if self.part.graph.time is None or np.isnan(self.part.times).any() else self.part.times

    @cached_property
    def days(self) -> np.ndarray | None:
        return days_of(self.part.graph, self.nodes)

    @cached_property
    def amounts(self) -> np.ndarray | None:
        return amounts_of(self.part.graph, self.nodes)

    @cached_property
    def losses(self) -> np.ndarray | None:
        """Score times amount."""
        return None if self.amounts is None or self.flagged is None else self.scores * self.amounts

    @property
    def cost(self) -> float | None:
        return self.budget.cost_per_review

    @property
    def reviewed(self) -> np.ndarray:
        """Bool: the rows whose expected loss reaches the cost of a review. There are none without a cost."""
        if self.losses is None or self.cost is None:
            return np.zeros(len(self), bool)
        return self.losses >= self.cost

    @property
    def num_anomalies(self) -> float:
        return float(self.weights @ self.labels)

    @cached_property
    def alerts_per_day(self) -> float | None:
        """The user's number, or else the anomalies a day, rounded up to a whole number of the lightest row."""
        if self.days is None or self.budget.alerts_per_day:
            return self.budget.alerts_per_day
        lightest = float(self.weights.min())
        daily = self.num_anomalies / lightest / len(np.unique(self.days))
        return lightest * max(math.ceil(round(daily, COUNT_DIGITS)), 1)

    @cached_property
    def rankings(self) -> dict[str, np.ndarray]:
        """What the rows can be sorted by: `score`, and with amounts `loss` and `amount`."""
        rankings = {"score": self.scores, "loss": self.losses, "amount": self.amounts}
        return {name: values for name, values in rankings.items() if values is not None}

    def steps(self, by: str) -> np.ndarray:
        """The `ranking_steps` under one of the `rankings`."""
        if by not in self._steps:
            self._steps[by] = ranking_steps(self.rankings[by], self.labels)
        return self._steps[by]

    def places(self, by: str) -> Places:
        """Each row's place in its day, under one of the `rankings`."""
        if by not in self._places:
            self._places[by] = Places.of(self.rankings[by], self.weights, self.days)
        return self._places[by]

    def checked(self, by: str = "score") -> np.ndarray:
        """The share of each row that is among its day's alerts. Without days, there is one alert for each anomaly."""
        return self.places(by).checked(self.alerts_per_day or self.num_anomalies)

    def notes(self) -> list[str]:
        """How mature the labels are, whether the figures are weighted, and why any on money are left out."""
        part = self.part
        lines = []
        if part.maturity is not None:
            lines.append(
                f"About {percent(part.mean(part.maturity))} of the reports on the measured rows have come. "
                "Until the rest do, their frauds count as false alerts."
            )
        elif self.times is not None:
            lines.append(
                "The measured labels are taken as final, since no report times show how many are still to come."
            )
        if part.weights is not None:
            lines.append(
                f"The figures are weighted: the {len(part):,} measured rows stand for {part.num_stood_for:,.0f}, "
                f"of which {self.num_anomalies:,.0f} have the anomaly label."
            )
        if (count := num_currencies(part.graph, self.nodes)) > 1:
            lines.append(
                f"There are no money figures, since the measured amounts are in {count} currencies. {convert()}"
            )
        return lines
