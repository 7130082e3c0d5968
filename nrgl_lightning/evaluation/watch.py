"""Whether recent rows have left the range that the backtest leads one to expect."""

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from itertools import chain

import numpy as np
from scipy.special import nbdtrik

from nrgl_lightning.data.clock import show_time
from nrgl_lightning.data.dataset import Dataset
from nrgl_lightning.data.label_events import DATED
from nrgl_lightning.data.text import percent
from nrgl_lightning.errors import option
from nrgl_lightning.evaluation.outcomes import Outcomes
from nrgl_lightning.evaluation.resampling import Resampler
from nrgl_lightning.features.wording import counted
from nrgl_lightning.labels.backtest import has_label, report_delays
from nrgl_lightning.labels.delays import ReportDelays
from nrgl_lightning.labels.estimates import Estimate
from nrgl_lightning.metrics import Draws
from nrgl_lightning.models.expectation import Expectation, Rate

# The chance of passing each limit. Five limits can warn in each of two windows, which adds up to 1 in 20.
TAILS = {"precision": 0.013, "calibration_ratio": 0.003, "anomaly_rate": 0.003}
LEAST_FACTOR = 1.25  # a smaller change is within the range, however many rows show it
LATEST_DAYS = 14
NUM_BUDGETS = 32
SMALLEST_BUDGET = 1 / 16  # The smallest budget that is tried, as a share of the backtest's.
TOO_FEW = " With so few frauds, a fall by half would not show."
WATCHED = tuple(TAILS)


@dataclass(frozen=True)
class Check:
    """One rate of recent rows, or of those `since` a day, beside the backtest's and the range around that."""

    name: str
    title: str
    since: str | None
    value: float
    expected: Estimate

    @property
    def warns(self) -> bool:
        """Whether the rate has left its range. A better precision is no cause for a warning."""
        return self.value < self.expected.low or (self.value > self.expected.high and self.name != "precision")

    def __str__(self) -> str:
        show = "{:.2f}".format if self.name == "calibration_ratio" else percent
        expected, low, high = astuple(self.expected)
        place = "below" if self.value < low else "above" if self.value > high else "within"
        return (
            f"{self.title}{f' since {self.since}' if self.since else ''}: {show(self.value)}, {place} the range of "
            f"{show(low)} to {show(high)} around the backtest's {show(expected)}."
        ) + (TOO_FEW if self.name == "precision" and not self.warns and low < expected / 2 else "")


def expectation_of(outcomes: Outcomes, dataset: Dataset) -> Expectation:
    """The rates of a backtest's test period."""
    log = dataset.rows.log
    delays = report_delays(dataset, dataset.last_tick) if log and log.silent else None
    total = float(outcomes.weights.sum())
    budget = outcomes.alerts_per_day or outcomes.num_anomalies / total
    most = 1.0 if outcomes.days is None else total / len(np.unique(outcomes.days))
    budgets = np.union1d(np.geomspace(SMALLEST_BUDGET * min(budget, most), most, NUM_BUDGETS), budget).tolist()
    *precisions, calibration, frequency = _rates(outcomes, budgets, _maturity(outcomes, dataset, delays))
    return Expectation(budget, tuple(budgets), tuple(precisions), calibration, frequency, delays, outcomes.cost)


def checks(outcomes: Outcomes, dataset: Dataset, expectation: Expectation) -> list[Check]:
    """The three rates over all rows, and then any that warn over the rows whose labels came in the last two weeks."""
    budget = outcomes.budget.alerts_per_day or expectation.budget
    maturity = _maturity(outcomes, dataset, expectation.delays)
    found = _checks(outcomes, maturity, expectation, budget, None)
    log = dataset.rows.log
    if outcomes.days is None or log is None or not maturity.any():
        return found
    assert log.clock.day
    usual_delay = expectation.delays.age_at(0.5) if expectation.delays else 0
    last_day = min(outcomes.days[maturity > 0].max(), (dataset.last_tick - usual_delay) // log.clock.day)
    is_latest = outcomes.days > last_day - LATEST_DAYS
    if is_latest.all():
        return found
    since = str(np.datetime64(int(outcomes.days[is_latest].min()), "D"))
    latest = _checks(outcomes.take(is_latest), maturity[is_latest], expectation, budget, since)
    return found + [check for check in latest if check.warns]


def stale_labels(outcomes: Outcomes, dataset: Dataset) -> list[str]:
    """A line if no dated label has come since half of the rows took place, which would explain any fall."""
    since = dataset.events.since[dataset.events.rank == DATED]
    log = dataset.rows.log
    if log is None or not len(since) or since.max() >= np.median(log.ticks[outcomes.nodes]):
        return []
    return [
        f"The latest label is of {show_time(since.max(), log.clock)}, before most of these rows. "
        f"If the label file is old, give today's with {option('data.labels')}, and disregard the warnings below."
    ]


def _checks(
    outcomes: Outcomes, maturity: np.ndarray, expectation: Expectation, budget: float, since: str | None
) -> list[Check]:
    alerts = (
        f"in the top {percent(budget)} of rows" if outcomes.days is None else f"at {counted(budget, 'alert')} a day"
    )
    titles = (f"Precision {alerts}", "Anomalies for each that the scores expect", "Share of anomalies")
    earlier = (expectation.precision(budget), expectation.calibration, expectation.frequency)
    found = []
    for name, title, was, now in zip(WATCHED, titles, earlier, _rates(outcomes, [budget], maturity), strict=True):
        if now.exposure and was.exposure:
            low, high = _limits(was, now, TAILS[name])
            most = 1.0
            if name == "calibration_ratio":  # the refit has learned the test period, and so may have mended its error
                mended = _limits(replace(was, exposure=was.count), now, TAILS[name])
                low, high, most = min(low, mended[0]), max(high, mended[1]), math.inf
            found.append(
                Check(name, title, since, min(now.value, most), Estimate(min(was.value, most), low, min(high, most)))
            )
    return found


def _limits(was: Rate, now: Rate, tail: float) -> tuple[float, float]:
    """The range of `now` if nothing has changed. Counted in bursts, it is negative binomial, given `was`."""
    burst = max(was.dispersion, now.dispersion) or 1.0
    size, share = was.count / burst + 0.5, was.exposure / (was.exposure + now.exposure)
    low = nbdtrik(tail, size, share) if share**size < tail else 0.0
    high = (nbdtrik(1 - tail, size, share) if share**size < 1 - tail else 0.0) + 1
    scale = burst / now.exposure
    return float(min(low * scale, was.value / LEAST_FACTOR)), float(max(high * scale, was.value * LEAST_FACTOR))


def _rates(outcomes: Outcomes, budgets: Sequence[float], maturity: np.ndarray) -> list[Rate]:
    """The anomalies for each alert at each of the `budgets`, then for each that the scores expect, and for each row."""
    once = Draws.once(outcomes.weights)
    known = outcomes.labels * (maturity > 0)
    per_budget = outcomes.weights.sum() if outcomes.days is None else 1
    alerts = (outcomes.places("score").checked(budget * per_budget) for budget in budgets)
    pairs = chain(((known * one, one) for one in alerts), [(known, outcomes.scores), (known, np.ones(len(known)))])
    resampler = Resampler(outcomes)
    rates = []
    for labels, units in pairs:
        count, exposure = once.total(labels).item(), once.total(units * maturity).item()
        variance = resampler.variance(labels - count / (exposure or 1) * units * maturity)
        rates.append(Rate(count, exposure, variance / (count or 1)))
    return rates


def _maturity(outcomes: Outcomes, dataset: Dataset, delays: ReportDelays | None) -> np.ndarray:
    """The chance that each row's label has come. A few recent rows cannot show long delays, so training's are used."""
    log = dataset.rows.log
    labels = dataset.schema.labels
    if log is None or not labels.are_evidence or not (labels.are_dated or labels.blank == "unreported"):
        return np.ones(len(outcomes))
    if delays is not None:
        return delays.reported_by(dataset.last_tick - log.ticks[outcomes.nodes])
    return has_label(dataset.labels_as_of(dataset.last_tick))[outcomes.nodes].astype(float)
