"""Every figure that a test, a backtest or a comparison gives, each defined once."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from nrgl_lightning.evaluation.outcomes import Outcomes
from nrgl_lightning.metrics import Curve, Draws, macro_f1_under, ratio

FALSE_ALERTS = 5  # Vendors quote the money that is caught with this many false alerts for each fraud.
RESAMPLED_STEPS = 2000  # a finer curve does not change how much a figure varies


class Tally:
    """The sums of some outcomes, under `draws` or else as they are."""

    def __init__(self, outcomes: Outcomes, draws: Draws | None = None) -> None:
        self.outcomes = outcomes
        self.draws = draws or Draws.once(outcomes.weights)
        self._is_exact = draws is None
        self._curves: dict[str, Curve] = {}

    def curve(self, by: str = "score") -> Curve:
        """The curve under one of the outcomes' `rankings`."""
        if by not in self._curves:
            outcomes = self.outcomes
            steps = outcomes.steps(by)
            if not self._is_exact:
                steps = steps // math.ceil((steps.max() + 1) / RESAMPLED_STEPS)
            amounts = 0.0 if outcomes.amounts is None else outcomes.amounts
            self._curves[by] = Curve.of(steps, outcomes.labels, self.draws, amounts)
        return self._curves[by]

    def precision(self, alerts: np.ndarray) -> np.ndarray:
        """The share of anomalies among the `alerts`, which give a share for each row."""
        return ratio(self.draws.total(alerts * self.outcomes.labels), self.draws.total(alerts))

    def recall(self, alerts: np.ndarray, worth: np.ndarray | float = 1.0) -> np.ndarray:
        """The share of the anomalies, or of their `worth`, among the `alerts`."""
        values = self.outcomes.labels * worth
        return ratio(self.draws.total(alerts * values), self.draws.total(values))


@dataclass(frozen=True)
class Figure:
    """A figure of quality.

    Args:
        title: What a page calls it.
        of: Its value in each version of the data.
        needs: The attributes of the outcomes that must not be None.
        kind: A `share` lies between 0 and 1, a `rate` is 0 or more, and a `sum` can be anything.
    """

    title: str
    of: Callable[[Tally], np.ndarray]
    needs: tuple[str, ...] = ()
    kind: Literal["share", "rate", "sum"] = "share"

    @property
    def is_of_money(self) -> bool:
        return "amounts" in self.needs or "losses" in self.needs


def _recall_at_k(tally: Tally) -> np.ndarray:
    curve = tally.curve()
    return curve.caught(curve.anomalies, curve.anomalies[-1])


def _flagged(tally: Tally) -> np.ndarray:
    assert tally.outcomes.flagged is not None
    return tally.outcomes.flagged


def _amounts(tally: Tally) -> np.ndarray:
    return tally.outcomes.rankings["amount"]


def _macro_f1(tally: Tally, flagged: np.ndarray) -> np.ndarray:
    return macro_f1_under(tally.draws, flagged, tally.outcomes.labels)


def _calibration_ratio(tally: Tally) -> np.ndarray:
    outcomes = tally.outcomes
    return ratio(tally.draws.total(outcomes.labels), tally.draws.total(outcomes.scores * outcomes.maturity))


def _money_within(by: str, tally: Tally) -> np.ndarray:
    return tally.curve(by).money_within(FALSE_ALERTS)


def _daily_money(by: str, tally: Tally) -> np.ndarray:
    return tally.recall(tally.outcomes.checked(by), _amounts(tally))


def _savings(tally: Tally) -> np.ndarray:
    outcomes = tally.outcomes
    return tally.draws.total(outcomes.reviewed * (outcomes.labels * _amounts(tally) - outcomes.cost))


FLAGS, DAYS = ("flagged",), ("days",)
AT_FIVE = "Money caught at five false alerts a fraud"
FIGURES = {
    "auroc": Figure("AUROC", lambda tally: tally.curve().auroc()),
    "average_precision": Figure("Average precision", lambda tally: tally.curve().average_precision()),
    "recall_at_k": Figure("Cases caught by as many alerts as there are anomalies", _recall_at_k),
    "precision": Figure("Flagged rows that are right", lambda tally: tally.precision(_flagged(tally)), FLAGS),
    "recall": Figure("Cases caught by the flagged rows", lambda tally: tally.recall(_flagged(tally)), FLAGS),
    "money_recall": Figure(
        "Money caught by the flagged rows", lambda tally: tally.recall(_flagged(tally), _amounts(tally)), ("losses",)
    ),
    "macro_f1": Figure("Macro-F1 at the threshold", lambda tally: _macro_f1(tally, _flagged(tally)), FLAGS),
    "macro_f1_at_half": Figure("Macro-F1 at 0.5", lambda tally: _macro_f1(tally, tally.outcomes.scores >= 0.5), FLAGS),
    "calibration_ratio": Figure("Anomaly labels for each that the scores expect", _calibration_ratio, FLAGS, "rate"),
    "money_at_5_to_1": Figure(AT_FIVE, partial(_money_within, "score"), ("amounts",)),
    "money_at_5_to_1_by_loss": Figure(f"{AT_FIVE}, by expected loss", partial(_money_within, "loss"), ("losses",)),
    "daily_precision": Figure(
        "Daily alerts that are right", lambda tally: tally.precision(tally.outcomes.checked()), DAYS
    ),
    "daily_recall": Figure(
        "Cases caught by the daily alerts", lambda tally: tally.recall(tally.outcomes.checked()), DAYS
    ),
    "daily_money": Figure("Money caught by the daily alerts", partial(_daily_money, "score"), (*DAYS, "amounts")),
    "daily_money_by_loss": Figure(
        "Money caught by the daily alerts, by expected loss", partial(_daily_money, "loss"), (*DAYS, "losses")
    ),
    "daily_money_by_amount": Figure(
        "Money caught by the daily alerts, by amount alone", partial(_daily_money, "amount"), (*DAYS, "losses")
    ),
    "savings": Figure("Money caught less the cost of the reviews", _savings, ("losses", "cost"), "sum"),
}
# These describe the rows and not the model, so they have no range.
FACTS = ("anomalies", "alerts_per_day", "label_maturity")


def figure_names(*all_outcomes: Outcomes) -> list[str]:
    """The `FIGURES` that each of the outcomes can give."""
    return [
        name
        for name, figure in FIGURES.items()
        if all(getattr(outcomes, need) is not None for need in figure.needs for outcomes in all_outcomes)
    ]


def facts(outcomes: Outcomes, prefix: str = "") -> dict[str, float]:
    """The value of each of `FACTS` that is known for these rows."""
    part = outcomes.part
    maturity = None if part.maturity is None else part.mean(part.maturity)
    values = (outcomes.num_anomalies, outcomes.alerts_per_day, maturity)
    return {prefix + name: value for name, value in zip(FACTS, values, strict=True) if value is not None}


def plain_figures(outcomes: Outcomes) -> dict[str, float]:
    """All figures and facts, without ranges."""
    tally = Tally(outcomes)
    return {name: FIGURES[name].of(tally).item() for name in figure_names(outcomes)} | facts(outcomes)
