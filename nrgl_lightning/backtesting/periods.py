"""Cutting a log into periods, and training on what was known at the start of each."""

import math
from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning import LightningModule, Trainer, seed_everything

from nrgl_lightning.backtesting.folder import BacktestFolder
from nrgl_lightning.callbacks.expectation import KeepExpectation
from nrgl_lightning.data.assignment import own_labels, split_times
from nrgl_lightning.data.clock import show_time
from nrgl_lightning.data.graph import UNLABELLED, exact_times
from nrgl_lightning.data.splits import Split
from nrgl_lightning.datamodule import GraphDataModule
from nrgl_lightning.errors import InputError, option, require, warn
from nrgl_lightning.evaluation.budget import Budget
from nrgl_lightning.evaluation.outcomes import Outcomes
from nrgl_lightning.evaluation.rolling import Backtest, Period
from nrgl_lightning.evaluation.slices import even_cuts
from nrgl_lightning.labels.labelled_graph import FIT_PARTS
from nrgl_lightning.labels.summary import describe_graph, describe_scores, training_warnings
from nrgl_lightning.module import NRGL
from nrgl_lightning.report.provenance import provenance
from nrgl_lightning.trainer import explained, make_trainer
from nrgl_lightning.utils.values import as_list

FIRST_SHARE = 0.5  # This share of the labelled rows comes before the first period.
MAX_PERIODS = 100
QUIET = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}


def backtest(
    data: Any,
    model: NRGL | None = None,
    *,
    periods: int = 4,
    alerts_per_day: float | None = None,
    cost_per_review: float | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    **trainer: Any,
) -> Backtest:
    """Train a copy of `model` at each of several dates, on what was known then, and score the period that follows.

    `data` is a `GraphDataModule`, or a source that needs no options.
    The periods cover the later half of the rows, or those from the data's `test_from`. The result has `figures` and a
    `table` of scores. With a folder as `out`, those and a report are written there, and a stopped backtest resumes.
    Further arguments go to each Trainer.

    Example:
        >>> from nrgl_lightning.data.demo_log import LINK_BY, demo_log
        >>> import pandas as pd
        >>> data = GraphDataModule(pd.DataFrame(demo_log(10_000).columns), link_by=LINK_BY, verbose=False)
        >>> len(backtest(data, NRGL("none"), periods=2).figures["periods"])
        2
    """
    require(1 <= periods <= MAX_PERIODS, "periods", periods, f"1 to {MAX_PERIODS}")
    data = data if isinstance(data, GraphDataModule) else GraphDataModule(data)
    model = model or NRGL()
    budget = Budget(alerts_per_day, cost_per_review)
    data.need_labels = True
    starts = _starts(data, periods)
    clock = data.source_graph.clock
    names = [show_time(start, clock) for start in starts]
    whole = data.changed(test_from=names[0])
    test = whole.parts["test"]
    test.require_both_classes("test")
    budget.check(test.graph, test.nodes.numpy())
    index = np.searchsorted(starts, exact_times(test.graph)[test.nodes.numpy()], "right") - 1
    is_first = make_trainer(**deepcopy(trainer) | QUIET).is_global_zero
    say = (lambda line: print(line, flush=True)) if data.verbose and is_first else (lambda line: None)
    first = _export(data, starts[0], names[0])
    for line in describe_graph(data.source_graph):
        say(line)
    warn([f"In the fit for {names[0]}: {line}" for line in training_warnings(first, FIT_PARTS)] if is_first else [])

    settings = provenance(data, model.hparams) | {"periods": names, "trainer": _described(trainer)}
    with BacktestFolder.opened(out, settings, overwrite, data.files(), is_first) as folder:
        found = []
        stored = [folder.load(place) for place in range(len(starts))]
        for place, (start, end, period) in enumerate(zip(starts, [*starts[1:], math.inf], stored, strict=True)):
            say(f"Period {place + 1} of {len(starts)}, from {names[place]}: {'done before' if period else 'training'}")
            if period is None:
                export = _export(data, start, names[place]) if place else first
                rows = _until(whole, test.take(torch.from_numpy(index == place)), end)
                period = _period(names[place], export, rows, deepcopy(model), trainer)
                folder.save(place, period)
            found.append(period)
        scores = np.empty(len(test))
        scores[np.argsort(index, kind="stable")] = np.concatenate([period.scores for period in found])
        flagged = scores >= np.array([period.threshold for period in found])[index]
        result = Backtest(Outcomes(test, scores, flagged, budget), found, index)
        folder.finish(result, data, settings)
    return result


def _starts(data: GraphDataModule, count: int) -> np.ndarray:
    """The `exact_times` at which the periods begin."""
    graph = data.source_graph
    require(data.split in (None, "temporal"), "data.split", data.split, "temporal or none, in a backtest")
    labels = own_labels(graph)
    times = split_times(graph, labels)[labels != UNLABELLED].numpy()
    first = data.test_start
    if first is None:
        starts = even_cuts(times, FIRST_SHARE + (1 - FIRST_SHARE) * np.arange(count) / count, graph.clock)
    else:
        later = times[times >= first]
        starts = np.append(first, even_cuts(later, np.arange(count) / count, graph.clock)[1:]) if len(later) else later
    if len(starts) < count:
        raise InputError(
            f"{graph.origin}: its later labelled rows have too few different times for {count} periods. "
            f"Lower {option('periods')}, or start earlier with {option('data.test_from')}."
        )
    return starts.astype(times.dtype)


def _export(data: GraphDataModule, start: float, name: str) -> GraphDataModule:
    """The data as an export just before `start` would have held it."""
    try:
        export = data.changed(test_from=None, before=start)
        export.split = "temporal"
        export.require_parts("fit")
    except InputError as error:
        raise InputError(
            f"Too little was known on {name} to train. Start later, with {option('data.test_from')}. The cause: {error}"
        ) from error
    export.verbose = False
    export.announced = True
    return export


def _until(whole: GraphDataModule, rows: Split, end: float) -> Split:
    """`rows` in the graph as it was just before `end`."""
    if end == math.inf:
        return rows
    kept = np.flatnonzero(exact_times(whole.graph) < end)
    return rows.within(whole.evidence.before(end).graph.without_labels(), kept)


class _Unwatched(KeepExpectation):
    """A period's model is not kept, so nothing is expected of it."""

    def on_fit_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        pass


def _period(name: str, export: GraphDataModule, rows: Split, model: NRGL, options: Mapping[str, Any]) -> Period:
    seed_everything(export.seed, verbose=False)
    options = deepcopy(dict(options)) | QUIET
    options["callbacks"] = [*as_list(options.get("callbacks")), _Unwatched()]
    with explained():
        make_trainer(**options).fit(model, datamodule=export)
    ensemble = model.ensemble
    scores = ensemble.scores_of(rows.graph, rows.nodes, model.ranks)
    return Period(
        name, model.threshold, scores.tolist(), ensemble.pipeline.definitions, describe_scores(ensemble.decision)
    )


def _described(value: Any) -> Any:
    """Trainer options as plain values. An object is its class and its simple attributes."""
    if isinstance(value, Mapping):
        return {name: _described(item) for name, item in value.items() if name not in QUIET}
    if isinstance(value, list | tuple):
        return list(map(_described, value))
    if not hasattr(value, "__dict__"):
        return value if isinstance(value, int | float | None) else str(value)
    return [
        type(value).__name__,
        {name: one for name, one in vars(value).items() if isinstance(one, int | float | str)},
    ]
