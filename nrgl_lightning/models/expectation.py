"""What a backtest leads one to expect of later rows. It holds only totals."""

from dataclasses import dataclass

import numpy as np

from nrgl_lightning.labels.delays import ReportDelays


@dataclass(frozen=True)
class Rate:
    """Anomaly labels for each unit of something, such as alerts.

    Args:
        count: The anomaly labels.
        exposure: The units, each times the chance that its report has come.
        dispersion: The variance of the count, over the count. It is 1 for rare, independent anomalies.
    """

    count: float
    exposure: float
    dispersion: float

    @property
    def value(self) -> float:
        return self.count / self.exposure


@dataclass(frozen=True)
class Expectation:
    """The rates of the test period.

    Args:
        budget: Its alerts a day. Without dates, the share of the rows that are alerts.
        budgets: Rising budgets of that kind.
        precisions: The anomalies for each alert, at each of those.
        calibration: The anomalies for each that the scores expect.
        frequency: The anomalies for each row.
        delays: How long reports took, if only frauds are reported.
        cost_per_review: The one that the fit was given, if any.
    """

    budget: float
    budgets: tuple[float, ...]
    precisions: tuple[Rate, ...]
    calibration: Rate
    frequency: Rate
    delays: ReportDelays | None
    cost_per_review: float | None = None

    def precision(self, budget: float) -> Rate:
        """The anomalies for each alert, at any budget."""
        columns = zip(*(vars(rate).values() for rate in self.precisions), strict=True)
        return Rate(*(float(np.interp(budget, self.budgets, values)) for values in columns))
