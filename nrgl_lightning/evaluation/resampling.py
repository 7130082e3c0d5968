"""90% ranges, from resampling whole entities and whole stretches of time, since frauds come in bursts."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, cached_property, partial

import numpy as np
from scipy.special import betaincinv, gammaincinv, ndtri, stdtrit

from nrgl_lightning.data.content import id_hash
from nrgl_lightning.data.graph import NO_ENTITY
from nrgl_lightning.evaluation.figures import FIGURES, Tally, figure_names
from nrgl_lightning.evaluation.outcomes import Outcomes
from nrgl_lightning.labels.estimates import Estimate
from nrgl_lightning.metrics import Draws

TAIL = 0.05
VERSIONS = 200  # Resampled versions of the data. This many give a standard error to within 5%.
MAX_GROUPS = 1024  # more are merged at random, which leaves the variance as it is
ROUNDING = 1e-9
STRETCHES = 20
LEAST_GROUPS = 6  # A column with fewer groups, such as a channel, is not resampled by. Uneven groups count as fewer.

Statistic = Callable[[Draws], Mapping[str, np.ndarray]]


class Resampler:
    """Tells how much a statistic of some outcomes varies by chance.

    The rows are grouped by each entity in turn, by time, and each by itself. Each group gets a random weight
    (Rubin's Bayesian bootstrap). The grouping under which a statistic varies most gives its standard error.
    """

    def __init__(self, outcomes: Outcomes) -> None:
        self.outcomes = outcomes
        self.draws = [Draws(outcomes.weights, groups, _counts()) for groups in _groupings(outcomes)]

    def errors(self, statistic: Statistic) -> dict[str, float]:
        """The standard error of each of the `FIGURES` in the statistic, widened where it comes from few bursts."""
        outcomes = self.outcomes
        cases = outcomes.weights * outcomes.labels
        money = cases if outcomes.amounts is None else cases * outcomes.amounts
        errors: dict[str, float] = {}
        for draws in self.draws:
            for_cases, for_money = (_widening(_effective_count(draws.groups, sizes)) for sizes in (cases, money))
            for name, values in statistic(draws).items():
                error = values.std() * (for_money if FIGURES[name].is_of_money else for_cases)
                errors[name] = float(np.maximum(error, errors.get(name, 0)))
        return errors

    def variance(self, values: np.ndarray) -> float:
        """The variance of the sum of `values` [n], which needs no resampling."""
        return max(float(np.square(np.bincount(draws.groups, draws.weights * values)).sum()) for draws in self.draws)

    @cached_property
    def bursts(self) -> float:
        """How many independent anomalies the labels are worth."""
        return min(_effective_count(draws.groups, draws.weights * self.outcomes.labels) for draws in self.draws)

    def around(self, value: float, error: float, least: float = -math.inf, most: float = math.inf) -> Estimate:
        """The normal range, within what is possible."""
        margin = error * float(ndtri(1 - TAIL))
        return Estimate(value, max(value - margin, least), min(value + margin, most))

    def rate(self, value: float, error: float) -> Estimate:
        """The range of a Poisson count that would have this error. A rate of 0 has no upper limit."""
        if not (value > 0 and error > ROUNDING):
            return Estimate(value, 0.0, math.inf)
        count = (value / error) ** 2
        low, high = value / count * gammaincinv([count, count + 1], [TAIL, 1 - TAIL])
        return Estimate(value, float(low), float(high))

    def share(self, value: float, error: float, trials: float | None = None) -> Estimate:
        """Clopper and Pearson's range, for as many trials as would give this error (Korn and Graubard).

        A share of 0 or 1 never varies in resampling, so it has the `trials` that are given, or one for each burst.
        """
        if math.isnan(value):
            return Estimate(value, value, value)
        value = min(max(value, 0.0), 1.0)
        trials = value * (1 - value) / error**2 if error > ROUNDING else trials or self.bursts
        hits, misses = value * trials, (1 - value) * trials
        low = float(betaincinv(hits, misses + 1, TAIL)) if hits else 0.0
        high = float(betaincinv(hits + 1, misses, 1 - TAIL)) if misses else 1.0
        return Estimate(value, low, high)


def estimates(outcomes: Outcomes, names: Sequence[str] | None = None) -> dict[str, Estimate]:
    """The figures with these `names`, or all, each with its range. Any that the outcomes cannot give are left out."""
    wanted = [name for name in figure_names(outcomes) if names is None or name in names]
    resampler = Resampler(outcomes)
    ranges: dict[str, Callable[[float, float], Estimate]] = {
        "share": resampler.share,
        "rate": resampler.rate,
        "sum": partial(resampler.around, least=-_cost_of_reviews(outcomes)),
    }
    errors = resampler.errors(lambda draws: _values(outcomes, wanted, draws))
    return {
        name: ranges[FIGURES[name].kind](value.item(), errors[name])
        for name, value in _values(outcomes, wanted).items()
    }


def differences(first: Outcomes, second: Outcomes, names: Sequence[str] | None = None) -> dict[str, Estimate]:
    """Each figure of `first` less that of `second`, on the same rows. Both meet the same versions of the data."""
    wanted = names or [name for name in figure_names(first, second) if not name.endswith("by_amount")]

    def difference(draws: Draws | None) -> dict[str, np.ndarray]:
        others = _values(second, wanted, draws)
        return {name: values - others[name] for name, values in _values(first, wanted, draws).items()}

    resampler = Resampler(first)
    errors = resampler.errors(difference)
    limits = {name: (-1, 1) if FIGURES[name].kind == "share" else () for name in wanted}
    return {
        name: resampler.around(value.item(), errors[name], *limits[name]) for name, value in difference(None).items()
    }


def _cost_of_reviews(outcomes: Outcomes) -> float:
    """What is lost if no review finds a fraud."""
    return (outcomes.cost or 0.0) * float(outcomes.weights @ outcomes.reviewed)


def _values(outcomes: Outcomes, names: Sequence[str], draws: Draws | None = None) -> dict[str, np.ndarray]:
    tally = Tally(outcomes, draws)
    return {name: FIGURES[name].of(tally) for name in names}


@cache
def _counts() -> np.ndarray:
    return np.random.default_rng(0).exponential(size=(MAX_GROUPS, VERSIONS))


def _groupings(outcomes: Outcomes) -> Iterator[np.ndarray]:
    """Ways to number the rows' groups. A group's number comes from its ids, so that the rows' order changes nothing."""
    graph = outcomes.part.graph
    keys = id_hash(outcomes.ids)
    yield (keys % MAX_GROUPS).astype(np.int64)
    groupings = []
    for all_codes in (*graph.entities.values(), *([] if graph.persons is None else [graph.persons])):
        codes = all_codes[outcomes.nodes]
        least = np.full(codes.max() + 2, keys.max())
        np.minimum.at(least, codes, keys)
        groupings.append((np.where(codes == NO_ENTITY, keys, least[codes]) % MAX_GROUPS).astype(np.int64))
    for times in (outcomes.times, outcomes.days):
        if times is not None:
            groupings.append(np.searchsorted(np.quantile(times, np.arange(1, STRETCHES) / STRETCHES), times))
    yield from (groups for groups in groupings if _effective_count(groups, outcomes.weights) >= LEAST_GROUPS)


def _widening(count: float) -> float:
    """The factor for an error from so many groups. Resampling understates it, and it is itself unsure (Student)."""
    freedom = max(count - 1, 1)
    return math.sqrt(1 + 2 / freedom) * float(stdtrit(freedom, 1 - TAIL) / ndtri(1 - TAIL))


def _effective_count(groups: np.ndarray, sizes: np.ndarray) -> float:
    """The number of equal groups whose total would vary as much (Kish)."""
    totals = np.bincount(groups, sizes)
    return float(totals.sum() ** 2 / (totals @ totals or 1))
