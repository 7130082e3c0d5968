"""Features that summarise each node's neighbours."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from operator import itemgetter
from typing import Any, NamedTuple, Self

import numpy as np

from nrgl_lightning.data.adjacency import Adjacency
from nrgl_lightning.data.graph import Graph
from nrgl_lightning.data.splits import Split
from nrgl_lightning.features.feature import Feature
from nrgl_lightning.features.numeric import LARGEST, numeric_columns, unit_of
from nrgl_lightning.features.ranks import choice_evidence, knots_of, measured_labels, rank_codes
from nrgl_lightning.utils.process_group import ALONE, ProcessGroup

GROUP = 16  # columns averaged at once, which bounds the memory
DEGREE = -1  # in place of a column: the logarithm of 1 + the node's degree
NEAR_KINDS = ("mean", "two-hop mean", "gap")
FAR_KIND = "four-hop mean"  # it tells which part of the graph a node is in
MAX_FAR_PRODUCTS = 100_000_000  # edges × columns. On larger graphs the far means cost more time than they are worth
AMPLE_LABELS = 15_000  # With this many labels of each class, a summary that shows no evidence is dropped.
DEFINITIONS = {
    "own": "The logarithm of 1 + the number of neighbours",
    "mean": "The neighbours' mean of {}",
    "two-hop mean": "The neighbours' mean of {}, taken twice",
    FAR_KIND: "The neighbours' mean of {}, taken four times",
    "gap": "The node's own {}, less the neighbours' mean",
}


class Summary(NamedTuple):
    """One feature: a `kind` of summary of a numeric `column`, over a `relation`. The degree's own kind is `own`."""

    relation: str
    kind: str
    column: int


class Merit(NamedTuple):
    """The order in which summaries are kept. Ties go to the earlier one, whichever rank computed it."""

    relevance: float
    earliness: int  # minus the summary's place among all


@dataclass(frozen=True)
class NeighbourFeatures:
    """For a relation and a numeric column: the neighbours' mean, that mean taken twice and four times, and the node's
    gap to the first. For a relation: the log degree, with both means.

    Means are of float32 values, summed in float64, and so do not depend on the order of the rows: binning would turn
    the least rounding error into a different bin.

    Args:
        units: For each numeric column, the power of two in which its summaries are given.
        summaries: The features that were kept.
    """

    units: tuple[float, ...] = ()
    summaries: tuple[Summary, ...] = ()

    @classmethod
    def fit(cls, graph: Graph, labels: Split, limit: int, ranks: ProcessGroup = ALONE) -> tuple[Self, np.ndarray]:
        """Keep up to `limit` summaries that say most about `labels`. Their values [N, k] in `graph` come with them."""
        units = tuple(map(unit_of, numeric_columns(graph)))
        products = len(units) * sum(len(edges.indices) for edges in graph.relations.values())
        kinds = (*NEAR_KINDS, FAR_KIND) if products <= MAX_FAR_PRODUCTS else NEAR_KINDS
        every = cls(units, tuple(all_summaries(list(graph.relations), len(units), kinds)))
        sample = measured_labels(len(labels))
        nodes = labels.nodes[sample].numpy()
        targets = labels.targets[sample]
        is_strict = min(targets.sum(), (1 - targets).sum()) >= AMPLE_LABELS
        keeps_all = len(every.summaries) <= limit and not is_strict

        def candidates() -> Iterator[tuple[Merit, np.ndarray]]:
            for index, values in every._columns(graph, ranks):
                measured = values[nodes]
                relevance = 0.0 if keeps_all else choice_evidence(rank_codes(measured, knots_of(measured)), targets)
                if relevance > 0 or not is_strict:
                    yield Merit(relevance, -index), values.copy()  # a view would keep its whole group alive

        own = dict(heapq.nlargest(limit, candidates(), itemgetter(0)))
        best = heapq.nlargest(limit, chain.from_iterable(ranks.gather(list(own))))
        best.sort(key=lambda merit: -merit.earliness)
        columns = (next(one for one in ranks.gather(own.pop(merit, None)) if one is not None) for merit in best)
        chosen = cls(units, tuple(every.summaries[-merit.earliness] for merit in best))
        return chosen, _matrix(graph, len(best), enumerate(columns))

    @property
    def hops(self) -> int:
        """How far away a change can still move a summary. A mean of degrees reaches one hop further than it says."""
        return max((4 if summary.kind == FAR_KIND else 3 for summary in self.summaries), default=0)

    def describe(self, bases: Sequence[Feature]) -> list[Feature]:
        """The summaries by name, given the feature that each numeric column stands for."""
        features = []
        for relation, kind, column in self.summaries:
            base = Feature("log degree") if column == DEGREE else bases[column]
            name = f"{relation}: {base.name}" if kind == "own" else f"{relation}: {kind} of {base.name}"
            scale = 1.0 if column == DEGREE else self.units[column]
            topic = f"{relation}: neighbours' {base.topic or base.name}"
            definition = DEFINITIONS[kind].format(base.name) + f", by {relation}"
            features.append(Feature(name, base.sources, relation, scale=scale, topic=topic, definition=definition))
        return features

    def compute(self, graph: Graph) -> np.ndarray:
        """Float32 [N, summaries]."""
        return _matrix(graph, len(self.summaries), self._columns(graph))

    def state(self) -> dict[str, Any]:
        """What was fitted, as plain values."""
        return {"units": list(self.units), "summaries": [list(summary) for summary in self.summaries]}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """The inverse of `state`."""
        return cls(tuple(state["units"]), tuple(Summary(*summary) for summary in state["summaries"]))

    def _columns(self, graph: Graph, ranks: ProcessGroup = ALONE) -> Iterator[tuple[int, np.ndarray]]:
        """For this rank's share of the summaries: each one's place, and its values [N]."""
        places = {summary: index for index, summary in enumerate(self.summaries)}
        needed = set(ranks.share(sorted({summary.column for summary in self.summaries})))
        columns = (pair for pair in enumerate(numeric_columns(graph)) if pair[0] in needed)
        while group := {index: _scaled(values, self.units[index]) for index, values in islice(columns, GROUP)}:
            for relation, edges in graph.relations.items():
                yield from _summarise(relation, edges, group, places)
        for relation, edges in graph.relations.items() if DEGREE in needed else ():
            yield from _summarise(relation, edges, {DEGREE: np.log1p(edges.degree).astype(np.float32)}, places)


def all_summaries(relations: Sequence[str], num_columns: int, kinds: Sequence[str] = NEAR_KINDS) -> Iterator[Summary]:
    """Every summary of these `kinds`, in a fixed order."""
    for start in range(0, num_columns, GROUP):
        for relation in relations:
            for kind in kinds:
                yield from (Summary(relation, kind, column) for column in range(num_columns)[start : start + GROUP])
    for relation in relations:
        yield from (Summary(relation, kind, DEGREE) for kind in ("own", "mean", "two-hop mean"))


def _matrix(graph: Graph, width: int, columns: Iterable[tuple[int, np.ndarray]]) -> np.ndarray:
    matrix = np.empty((graph.num_nodes, width), np.float32, order="F")
    for index, values in columns:
        matrix[:, index] = values
    return matrix


def _summarise(
    relation: str, edges: Adjacency, own: dict[int, np.ndarray], places: dict[Summary, int]
) -> Iterator[tuple[int, np.ndarray]]:
    """The summaries of the columns `own` that are in `places`. No other mean is computed."""

    def wanted(*kinds: str) -> list[int]:
        return [column for column in own if any((relation, kind, column) in places for kind in kinds)]

    near = _means(edges, own, wanted(*NEAR_KINDS, FAR_KIND))
    second = _means(edges, near, wanted("two-hop mean", FAR_KIND))
    third = _means(edges, second, wanted(FAR_KIND))
    by_kind = {
        "own": own,
        "mean": near,
        "two-hop mean": second,
        FAR_KIND: _means(edges, third, wanted(FAR_KIND)),
        "gap": {column: own[column] - near[column] for column in wanted("gap")},
    }
    for kind, columns in by_kind.items():
        for column in wanted(kind):
            yield places[Summary(relation, kind, column)], columns[column]


def _means(edges: Adjacency, values: dict[int, np.ndarray], columns: list[int]) -> dict[int, np.ndarray]:
    if not columns:
        return {}
    means = edges.mean(np.stack([values[column] for column in columns]).T)
    return dict(zip(columns, np.ascontiguousarray(means.T), strict=True))


def _scaled(values: np.ndarray, unit: float) -> np.ndarray:
    with np.errstate(over="ignore"):
        return (values / unit).clip(-LARGEST, LARGEST).astype(np.float32)
