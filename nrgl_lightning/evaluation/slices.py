"""Figures by period, by segment and by score."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from nrgl_lightning.data.clock import show_time
from nrgl_lightning.data.events import Clock
from nrgl_lightning.data.graph import NO_ENTITY, exact_times
from nrgl_lightning.evaluation.outcomes import Outcomes
from nrgl_lightning.evaluation.resampling import Resampler, estimates
from nrgl_lightning.labels.estimates import Estimate

MAX_PERIODS = 6
ANOMALIES_PER_PERIOD = 15  # with fewer, a period's figures are mostly chance
MAX_COLUMNS = 3
MAX_VALUES = 4  # The values of a column that get a segment each. The others share one.
AMOUNT_QUANTILES = (0.5, 0.9)
SCORE_BANDS = (0, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 0.6, np.inf)
SLICED = ("average_precision", "precision", "recall", "calibration_ratio")


@dataclass(frozen=True)
class Slice:
    """Some of the measured rows. Counts are weighted. A figure that they cannot give is NaN."""

    name: str
    rows: int
    anomalies: int
    estimates: Mapping[str, Estimate]

    @classmethod
    def of(cls, name: str, outcomes: Outcomes, figures: tuple[str, ...] | None = SLICED) -> "Slice":
        """The slice of all these `outcomes`, with the `figures` that are named, or with all."""
        return cls(name, round(outcomes.weights.sum()), round(outcomes.num_anomalies), estimates(outcomes, figures))


def even_cuts(times: np.ndarray, shares: np.ndarray, clock: Clock | None) -> np.ndarray:
    """The distinct times before which these `shares` of the rows lie. They move back to midnight if all stay apart."""
    cuts = np.unique(np.sort(times)[(shares * len(times)).astype(int)])
    if clock is None or clock.day is None:
        return cuts
    midnights = cuts - cuts % clock.day
    is_apart = np.all(midnights[1:] > cuts[:-1]) and (shares[0] == 0 or midnights[0] > times.min())
    return midnights if is_apart else cuts


def by_period(outcomes: Outcomes) -> dict[str, np.ndarray]:
    """A mask for each of a few periods, under its start. There are none without times, or with too few anomalies."""
    count = min(int(outcomes.labels.sum()) // ANOMALIES_PER_PERIOD, MAX_PERIODS)
    if outcomes.times is None or count < 2:
        return {}
    graph = outcomes.part.graph
    times = exact_times(graph)[outcomes.nodes]
    starts = even_cuts(times, np.arange(count) / count, graph.clock)
    index = np.searchsorted(starts, times, "right") - 1
    return {show_time(start, graph.clock): index == place for place, start in enumerate(starts)}


def by_segment(outcomes: Outcomes) -> dict[str, np.ndarray]:
    """A mask for each band of amounts, for new and known entities, and for the values of the broadest categories."""
    segments = [*_amount_bands(outcomes), *_newcomers(outcomes), *_categories(outcomes)]
    return {name: rows for name, rows in segments if 0 < rows.sum() < len(rows)}


def by_score(outcomes: Outcomes) -> list[tuple[float, Estimate]]:
    """For each band of scores, the share of anomaly labels that they expect so far, and the share that there is."""
    bands = []
    for low, high in pairwise(SCORE_BANDS):
        if (rows := (outcomes.scores >= low) & (outcomes.scores < high)).any():
            band = outcomes.take(rows)
            total = band.weights.sum()
            share = band.num_anomalies / total
            resampler = Resampler(band)
            error = resampler.variance(band.labels - share) ** 0.5 / total
            expected = float(band.weights @ (band.scores * band.maturity) / total)
            bands.append((expected, resampler.share(share, error, len(band))))
    return bands


def _amount_bands(outcomes: Outcomes) -> Iterator[tuple[str, np.ndarray]]:
    if (amounts := outcomes.amounts) is None:
        return
    cuts = sorted({float(f"{cut:.2g}") for cut in np.quantile(amounts, AMOUNT_QUANTILES)} - {0})
    for low, high in pairwise([0, *cuts, np.inf]):
        span = f"{low:,.10g} or more" if high == np.inf else f"{low:,.10g} to under {high:,.10g}"
        yield f"amount: {span}", (amounts >= low) & (amounts < high)


def _newcomers(outcomes: Outcomes) -> Iterator[tuple[str, np.ndarray]]:
    graph = outcomes.part.graph
    for name in list(graph.entities)[: 1 if graph.is_log else 0]:
        if name in graph.relations:
            has_past = graph.degrees()[name][outcomes.nodes] > 0
            yield f"{name}: seen before", has_past
            yield f"{name}: new", ~has_past & (graph.entities[name][outcomes.nodes] != NO_ENTITY)


def _categories(outcomes: Outcomes) -> Iterator[tuple[str, np.ndarray]]:
    graph = outcomes.part.graph
    found = []
    for place, column in enumerate(graph.columns):
        if column.kind in ("category", "boolean"):
            cells = graph.x[outcomes.nodes, place]
            codes, counts = np.unique(cells[~np.isnan(cells)], return_counts=True)
            commonest = np.argsort(-counts, kind="stable")[:MAX_VALUES]
            found.append((counts[commonest[1:]].sum(), column, cells, codes[commonest]))
    for _, column, cells, codes in sorted(found, key=lambda one: -one[0])[:MAX_COLUMNS]:
        words = column.categories or ("false", "true")
        yield from ((f"{column.name}: {words[int(code)]}", cells == code) for code in codes)
        yield f"{column.name}: any other, or empty", ~np.isin(cells, codes)
