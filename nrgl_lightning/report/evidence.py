"""What the pages of a run, a backtest and a comparison show of any outcomes."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nrgl_lightning.data.splits import FEW_ANOMALIES
from nrgl_lightning.evaluation.figures import Tally
from nrgl_lightning.evaluation.outcomes import Outcomes
from nrgl_lightning.evaluation.slices import Slice, by_period, by_score, by_segment
from nrgl_lightning.labels.estimates import Estimate
from nrgl_lightning.metrics import Curve
from nrgl_lightning.report import plots

# The budgets that are shown, as multiples of the number of anomalies. Each is rounded to one digit.
BUDGET_MULTIPLES = (0.25, 0.5, 1, 2, 4)
CURVE_POINTS = 100
RANKINGS = {"score": "by score", "loss": "by expected loss", "amount": "by amount"}


@dataclass(frozen=True)
class Catch:
    """What some number of alerts catches: its precision, and shares of the anomalies and of their money."""

    precision: float
    cases: float
    money: float


@dataclass(frozen=True)
class Evidence:
    """The tables and plots of some `outcomes`, whose figures are `estimates`."""

    outcomes: Outcomes
    estimates: Mapping[str, Estimate]

    @cached_property
    def curves(self) -> dict[str, Curve]:
        """The curve of each way to sort the rows, under its title."""
        tally = Tally(self.outcomes)
        return {RANKINGS[by]: tally.curve(by) for by in self.outcomes.rankings}

    @property
    def has_money(self) -> bool:
        """Whether the anomalies have amounts."""
        return bool(self.curves[RANKINGS["score"]].money[-1])

    @property
    def caution(self) -> str:
        """A sentence for the side of a figure that comes from few anomalies."""
        count = int(self.outcomes.labels.sum())
        return f" From only {count} {'anomaly' if count == 1 else 'anomalies'}." if count < FEW_ANOMALIES else ""

    def catches(self) -> dict[int, list[Catch]]:
        """For several numbers of alerts, what each of the `curves` catches."""
        anomalies = self.outcomes.num_anomalies
        rounded = {int(float(f"{multiple * anomalies:.1g}")) for multiple in BUDGET_MULTIPLES}
        catches: dict[int, list[Catch]] = {
            count: [] for count in sorted(rounded) if 1 <= count <= self.outcomes.weights.sum()
        }
        for count, row in catches.items():
            for curve in self.curves.values():
                cases, money = (curve.caught(totals, count).item() for totals in (curve.anomalies, curve.money))
                row.append(Catch(cases * anomalies / count, cases, money))
        return catches

    def periods(self) -> list[Slice]:
        """The figures over time."""
        return self._slices(by_period(self.outcomes))

    def segments(self) -> list[Slice]:
        """The figures by segment."""
        return self._slices(by_segment(self.outcomes))

    def plots(self, rankings: Mapping[str, tuple[Outcomes, str]] | None = None) -> dict[str, str]:
        """The `cases` and any `money` against the alerts, and the `calibration` unless other `rankings` are drawn."""
        outcomes = self.outcomes
        drawn = rankings or {RANKINGS[by]: (outcomes, by) for by in outcomes.rankings}
        days = 1 if outcomes.days is None else len(np.unique(outcomes.days))
        rows = outcomes.weights.sum() / days
        alerts = np.geomspace(min(outcomes.num_anomalies / days / 10, rows / 100), rows, CURVE_POINTS)
        anomalies = np.flatnonzero(outcomes.labels)
        worth = {"cases": outcomes.weights[anomalies]}
        if self.has_money:
            worth["money"] = worth["cases"] * outcomes.rankings["amount"][anomalies]
        places = {title: own.places(by).take(anomalies) for title, (own, by) in drawn.items()}
        found = {}
        for name, values in worth.items():
            shares = {
                title: [one.checked(count) @ values / values.sum() for count in alerts] for title, one in places.items()
            }
            found[name] = plots.caught(alerts, shares, name, outcomes.alerts_per_day)
        return found if rankings else found | {"calibration": plots.calibration(by_score(outcomes))}

    def _slices(self, masks: Mapping[str, np.ndarray]) -> list[Slice]:
        return [Slice.of(name, self.outcomes.take(rows)) for name, rows in masks.items()]
