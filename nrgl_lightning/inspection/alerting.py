"""The table of scores or alerts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, get_args

import numpy as np
import torch
from torch import Tensor

from nrgl_lightning.data.events import NEVER
from nrgl_lightning.data.graph import Graph
from nrgl_lightning.errors import InputError, option, require, warn
from nrgl_lightning.evaluation.budget import NO_BUDGET, Budget, required_amounts
from nrgl_lightning.features.history import HistoryFeatures
from nrgl_lightning.features.table import FeatureTable
from nrgl_lightning.inspection.reasons import reasons
from nrgl_lightning.io.options import SourceOptions
from nrgl_lightning.io.read.carried import carried_columns
from nrgl_lightning.io.streaming.drawn import Drawn
from nrgl_lightning.io.streaming.sample import Sample, sample_of
from nrgl_lightning.io.streaming.spool import Spool
from nrgl_lightning.io.tables.spelling import fold_name
from nrgl_lightning.models.ensemble import Ensemble, Model, ensemble_of

RankBy = Literal["score", "loss"]
Explain = Callable[[np.ndarray, int], list[list[str]]]  # gives some rows up to so many reasons each
MAX_REASONS = 20
REASON_COLUMNS = tuple(f"reason_{number + 1}" for number in range(MAX_REASONS))
LOSS = "expected_loss"
COLUMNS = ("id", "score", "flagged", LOSS, *REASON_COLUMNS)


@dataclass(frozen=True)
class Alerts:
    """Scored rows, highest first.

    Args:
        table: The columns that are written.
        num_scored: How many rows were scored.
        num_flagged: How many of those are flagged.
        rule: What a row needs for that, in words.
    """

    table: dict[str, np.ndarray]
    num_scored: int
    num_flagged: int
    rule: str


@dataclass(frozen=True)
class AlertRules:
    """How rows are ordered and flagged, and what is written of them. The arguments are those of `alerts`."""

    top: int | None = None
    reasons: int = 0
    rank_by: RankBy | None = None
    columns: Sequence[str] = ()
    budget: Budget = NO_BUDGET

    def __post_init__(self) -> None:
        require(self.top is None or self.top >= 1, "top", self.top, "1 or more")
        require(0 <= self.reasons <= MAX_REASONS, "reasons", self.reasons, f"0 to {MAX_REASONS}")
        require(self.rank_by in (None, *get_args(RankBy)), "rank_by", self.rank_by, "score or loss")
        require(not isinstance(self.columns, str), "columns", self.columns, f"a list, such as [{self.columns!r}]")
        clashes = [name for name in self.carried if fold_name(name) in COLUMNS]
        require(not clashes, "columns", list(self.columns), f"a list without {clashes}, which the alerts have already")

    @property
    def carried(self) -> list[str]:
        """The `columns`, but for the ids."""
        return [name for name in self.columns if fold_name(name) != "id"]

    def apply(self, ensemble: Ensemble, graph: Graph, scores: Tensor, cells: Mapping[str, np.ndarray]) -> Alerts:
        """The alerts from the `scores` of `graph.scored`, with the source's `cells` of the same rows."""
        if sample := sample_of(graph):
            return self.of_spool(ensemble, sample.spool, scores, cells, partial(_streamed_reasons, ensemble, sample))
        return self._ranked(ensemble, graph, scores, cells, partial(reasons_for, ensemble, graph))

    def of_spool(
        self, ensemble: Ensemble, spool: Spool, scores: Tensor, cells: Mapping[str, np.ndarray], explain: Explain
    ) -> Alerts:
        """`apply` for a table on disk. `explain` gives the reasons of the rows at some rising positions."""
        listed, positions = spool.listing()

        def of_nodes(nodes: np.ndarray, count: int) -> list[list[str]]:
            order = np.argsort(positions[nodes])
            found = explain(positions[nodes][order], count) if len(nodes) else []
            return [found[place] for place in np.argsort(order)]

        return self._ranked(ensemble, listed, scores, cells, of_nodes)

    def _ranked(
        self, ensemble: Ensemble, graph: Graph, scores: Tensor, cells: Mapping[str, np.ndarray], explain: Explain
    ) -> Alerts:
        values = {"score": scores.numpy()}
        cost = self.budget.cost_per_review
        if self.rank_by == "loss" or cost is not None:
            needed_by = option("rank_by", "loss") if cost is None else option("cost_per_review")
            values[LOSS] = values["score"] * required_amounts(graph, graph.scored, needed_by)
        key = LOSS if LOSS in values and self.rank_by != "score" else "score"
        limits = {} if cost is None else {LOSS: cost}
        if self.budget.alerts_per_day is not None:
            by_budget = budget_threshold(graph, values[key], self.budget.alerts_per_day)
            limits[key] = max(by_budget, limits.get(key, 0))
        limits = limits or {"score": ensemble.threshold}
        flagged = np.logical_and.reduce([values[name] >= limit for name, limit in limits.items()])
        if LOSS in values:
            warn(_without_amounts(graph, values["score"] >= ensemble.threshold))

        order = np.lexsort((-values["score"], -values[key]))[: self.top]
        nodes = graph.scored[order]
        columns = {"score": values["score"], "flagged": flagged.astype(np.int8), **values, **cells}
        table = {"id": graph.ids[nodes], **{name: column[order] for name, column in columns.items()}}
        explained = np.flatnonzero(flagged[order] | bool(self.top))
        found = explain(nodes[explained], self.reasons) if self.reasons else []
        for place, name in enumerate(REASON_COLUMNS[: self.reasons]):
            table[name] = np.zeros(len(nodes), np.dtypes.StringDType())
            table[name][explained] = [lines[place] if place < len(lines) else "" for lines in found]
        words = {"score": "", LOSS: "an expected loss of "}
        rule = " and ".join(
            f"{words[name]}{limit:,.{6 if name == LOSS else 4}g} or more" for name, limit in limits.items()
        )
        return Alerts(table, len(flagged), int(flagged.sum()), rule)


def alerts(
    model: Model,
    source: Any,
    *,
    top: int | None = None,
    reasons: int = 0,
    rank_by: RankBy | None = None,
    columns: Sequence[str] = (),
    alerts_per_day: float | None = None,
    cost_per_review: float | None = None,
    **options: Any,
) -> dict[str, np.ndarray]:
    """The table that `nrgl predict` writes, by column. `options` are those of `score`, such as `history`.

    Only the `top` rows are given. Those get so many `reasons`, or without `top` the flagged rows do. `rank_by="loss"`
    orders by score times amount. `columns` of the source are carried along. The last two options set the flags.

    Example:
        >>> list(alerts(Ensemble.load("checkpoints/demo.ckpt"), "demo", top=5, reasons=1))
        ['id', 'score', 'flagged', 'reason_1']
    """
    ensemble = ensemble_of(model)
    rules = AlertRules(top, reasons, rank_by, columns, Budget(alerts_per_day, cost_per_review))
    graph = ensemble.read(source, may_sample=True, **options)
    cells = carried_columns(
        SourceOptions.among(ensemble.settings_for(source, **options)), ensemble.schema, rules.carried
    )
    table = rules.apply(ensemble, graph, ensemble.predict(graph, options.get("history") is not None), cells).table
    return table | {"id": table["id"].astype(np.dtypes.StringDType())}


def reasons_for(
    ensemble: Ensemble, graph: Graph, nodes: np.ndarray, count: int, transformed: FeatureTable | None = None
) -> list[list[str]]:
    """Up to `count` reasons for each of `nodes`, in a graph that has been read, and may have been `transformed`."""
    if not len(nodes):
        return []
    transformed = transformed or ensemble.pipeline.transform(graph)
    effects = ensemble.contributions(transformed, torch.from_numpy(nodes)).numpy()
    return reasons(ensemble, graph, transformed, nodes, transformed.values(nodes), effects, count)


def _streamed_reasons(ensemble: Ensemble, sample: Sample, positions: np.ndarray, count: int) -> list[list[str]]:
    drawn = Drawn(sample.spool, positions, sample.max_links)
    for group in ensemble.pipeline.groups:
        if isinstance(group, HistoryFeatures):
            drawn.archives(group, np.arange(len(positions)))  # one pass then serves all windows
    graphs = drawn.graphs()
    return [lines for graph in graphs for lines in reasons_for(ensemble, graph, np.arange(graph.num_nodes), count)]


def budget_threshold(graph: Graph, values: np.ndarray, alerts_per_day: float) -> float:
    """The value that this many of `graph.scored` reach a day, on average. A shorter table counts as one day."""
    log = graph.log
    day = log and log.clock.day
    ticks = np.zeros(0) if log is None else log.ticks[graph.scored]
    ticks = ticks[ticks != NEVER]
    if not day or not len(ticks):
        raise InputError(
            f"{graph.origin}: has no dates, which {option('alerts_per_day')} needs. "
            f"Use {option('top')} or {option('model.threshold')} instead."
        )
    has_hours = (ticks % day).any()
    days = max(np.ptp(ticks) / day + (not has_hours), 1)
    at_stake = np.sort(values[values > 0])[-max(round(alerts_per_day * days), 1) :]
    return float(at_stake[0]) if len(at_stake) else np.inf


def _without_amounts(graph: Graph, is_risky: np.ndarray) -> list[str]:
    """A line on the risky rows that an empty amount sends to the end."""
    assert graph.money is not None
    count = np.count_nonzero(is_risky & np.isnan(graph.money[graph.scored]))
    line = (
        f"{count:,} row(s) reach the model's threshold but have no amount. They come last, with an expected loss of 0."
    )
    return [f"{graph.origin}: {line}"] if count else []
