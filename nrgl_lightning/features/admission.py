"""Admitting features on evidence: by what each adds, on later labels, to the features that are there already."""

import heapq
import math
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

import numpy as np
import torch

from nrgl_lightning.data.graph import NO_ENTITY
from nrgl_lightning.features.table import FeatureTable
from nrgl_lightning.labels.folds import Folds, periods
from nrgl_lightning.utils.compiled import compiled
from nrgl_lightning.utils.seeding import stream

PARTS = 5  # periods, or random parts of a table without times
MAX_OF_A_CLASS = 20_000  # Past this many labels of a class, a weighted sample stands for them.
QUANTILES = np.array([0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98])  # of each class, at which a feature is cut into bins
NUM_BINS = 4 * len(QUANTILES) + 2  # the cuts, the ranges between them, and unknown values
QUANTILE_ROWS = 2000
PRIOR_LABELS = 4.0  # Each bin gets this many imagined labels of each class, which pull its effect towards 0.
# A gain must exceed this many of its standard errors. A useless feature's gain is negative on average.
LEAST_EVIDENCE = 1.0
MAX_ADMITTED = 24
# A column that joins is fitted up to this often. After a single fit, a copy of it would still be admitted.
MAX_PASSES = 8

Name = TypeVar("Name")


class Verdict(NamedTuple):
    """How much a feature raises the log-likelihood of the labels that it is judged on, and in standard errors."""

    gain: float
    evidence: float


class Admission(Generic[Name]):
    """Judges candidates against an additive model of the table's features, which each admitted one then joins.

    A candidate is cut into bins, and each bin corrects the model's odds. Where rows have times, a period's
    corrections come from earlier periods alone. The gain's standard error counts each entity once in a period, so
    that a burst of frauds on one card is one piece of evidence.

    Args:
        table: The training graph, with the features so far.
        folds: Its labels.

    Attributes:
        rows: The places in `folds.fit_split` of the labels that are judged by.
        nodes: Their nodes, for which `offer` takes values.
        all_parts: The period or the random part of each label in `folds.fit_split`.
        sources: Bool [PARTS, PARTS]: for each part, the parts that it may learn from.
    """

    def __init__(self, table: FeatureTable, folds: Folds) -> None:
        labels = folds.fit_split
        self._table = table
        is_anomaly = labels.targets.numpy() > 0.5
        chance = np.minimum(MAX_OF_A_CLASS / np.bincount(is_anomaly, minlength=2).clip(1), 1)[is_anomaly.astype(int)]
        rows = np.flatnonzero(torch.rand(len(labels), generator=stream("admission")).numpy() < chance)
        self.rows = rows
        self.nodes = labels.nodes.numpy()[rows]
        self._labels = is_anomaly[rows].astype(np.float64)
        self._weights = (1 / chance if labels.fit_weights is None else labels.fit_weights.numpy() / chance)[rows]

        owners = next(iter(table.entities.values()), table.persons)
        nodes = labels.nodes.numpy()
        owners = np.full(len(nodes), NO_ENTITY) if owners is None else owners[nodes].astype(np.int64)
        owners = np.where(owners == NO_ENTITY, owners.max() + 1 + np.arange(len(nodes)), owners)
        is_timed = table.time is not None and not np.isnan(labels.times).any()
        at_random = torch.randint(PARTS, (int(owners.max()) + 1,), generator=stream("parts")).numpy()
        self.all_parts = periods(labels, PARTS).numpy() if is_timed else at_random[owners]
        self._others = ~np.eye(PARTS, dtype=bool)
        self.sources = np.tril(self._others) if is_timed else self._others
        self._parts = self.all_parts[rows]
        self._clusters = np.unique(owners[rows] * PARTS + self._parts, return_inverse=True)[1]
        self._by_class = [np.flatnonzero(self._labels == label) for label in (0, 1)]
        self._by_class = [own[:: 1 + len(own) // QUANTILE_ROWS] for own in self._by_class]
        self._offered: dict[Name, np.ndarray] = {}
        self._gains: dict[Name, float] = {}

    def offer(self, name: Name, values: np.ndarray) -> None:
        """Add a candidate, with its `values` for `nodes`."""
        bins = self._bins(values)
        verdict = self._judge(bins, self._chances)
        self._gains[name] = verdict.gain
        if verdict.evidence >= LEAST_EVIDENCE:
            self._offered[name] = bins

    def strength(self, name: Name) -> float:
        """The gain of a candidate by itself."""
        return self._gains.get(name, 0.0)

    def admit(self) -> list[Name]:
        """The candidates that have evidence, each beside all that gain more.

        One of M candidates must also gain log M, which is what it takes to name it.
        """
        names = list(self._offered)
        if not names:
            return []
        least = Verdict(math.log(len(self._gains)), LEAST_EVIDENCE)
        joined = self._join(dict(enumerate(self._offered.values())), self._chances.copy(), least)
        return [names[place] for place in joined]

    @cached_property
    def _chances(self) -> np.ndarray:
        """Each label's chance of being an anomaly under the additive model of the table's features."""
        chances = self._levelled(np.full(len(self.nodes), 0.5))
        columns = {}
        for place, values in enumerate(np.ascontiguousarray(self._table.values(self.nodes).T)):
            columns[place] = self._bins(values)
        list(self._join(columns, chances, Verdict(0, 0)))
        return chances

    def _join(self, columns: Mapping[int, np.ndarray], chances: np.ndarray, least: Verdict) -> Iterator[int]:
        """Add the column with the most gain to the model, again and again. `chances` are changed in place.

        A gain seldom grows as others join, so only the column that had the most is judged again.
        """
        queue = [(-np.inf, place) for place in columns]
        count = 0
        while queue and count < MAX_ADMITTED:
            _, place = heapq.heappop(queue)
            verdict = self._judge(columns[place], chances)
            if verdict.evidence <= least.evidence or verdict.gain <= least.gain:
                continue
            if queue and -verdict.gain > queue[0][0]:
                heapq.heappush(queue, (-verdict.gain, place))
                continue
            for _ in range(MAX_PASSES):
                factors = self._factors(columns[place], chances, self._others)[self._parts, columns[place]]
                chances[:] = self._levelled(chances * factors / (1 + chances * (factors - 1)))
                if self._judge(columns[place], chances).evidence <= 0:
                    break
            count += 1
            yield place

    def _judge(self, bins: np.ndarray, chances: np.ndarray) -> Verdict:
        factors = self._factors(bins, chances, self.sources)
        gains = self._weights * (self._labels * np.log(factors)[self._parts, bins])
        gains -= self._weights * np.log1p(chances * (factors[self._parts, bins] - 1))
        by_cluster = np.bincount(self._clusters, gains)
        gain = float(by_cluster.sum())
        return Verdict(gain, gain / float(np.sqrt(by_cluster @ by_cluster) or 1))

    def _factors(self, bins: np.ndarray, chances: np.ndarray, sources: np.ndarray) -> np.ndarray:
        """[PARTS, NUM_BINS]: by how much each bin multiplies the odds, going by the `sources` of each part."""
        sums = _sums(bins, self._parts, self._labels, chances, self._weights)
        total, seen, expected = np.tensordot(sources, sums, 1).transpose(2, 0, 1)
        anomalies = (seen + PRIOR_LABELS) / (expected + PRIOR_LABELS)
        return anomalies * (total - expected + PRIOR_LABELS) / (total - seen + PRIOR_LABELS)

    def _levelled(self, chances: np.ndarray) -> np.ndarray:
        """The chances with each part's own share of anomalies, so that a feature gains nothing by telling the time."""
        factors = self._factors(np.zeros(len(chances), np.uint8), chances, ~self._others)[self._parts, 0]
        return chances * factors / (1 + chances * (factors - 1))

    def _bins(self, values: np.ndarray) -> np.ndarray:
        cuts = [np.empty(0)]
        for rows in self._by_class:
            known = np.sort(values[rows][~np.isnan(values[rows])])
            cuts.append(known[(QUANTILES * len(known)).astype(int)] if len(known) else known)
        return _binned(np.ascontiguousarray(values, np.float64), np.unique(np.concatenate(cuts)))


@compiled
def _binned(values: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """Each value's bin. A value that is a cut has a bin of its own, since it may be that of most rows."""
    bins = np.zeros(len(values), np.uint8)
    for cut in cuts:
        for row in range(len(values)):
            bins[row] += (values[row] > cut) + (values[row] >= cut)
    return np.where(np.isnan(values), np.uint8(NUM_BINS - 1), bins)


@compiled
def _sums(
    bins: np.ndarray, parts: np.ndarray, labels: np.ndarray, chances: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """[PARTS, NUM_BINS, 3]: the rows, the anomalies, and the anomalies that `chances` expect."""
    sums = np.zeros((PARTS, NUM_BINS, 3))
    for row in range(len(bins)):
        cell = sums[parts[row], bins[row]]
        cell[0] += weights[row]
        cell[1] += weights[row] * labels[row]
        cell[2] += weights[row] * chances[row]
    return sums
