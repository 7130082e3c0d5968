"""A trained model that scores one row at a time."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import Any, Self

import numpy as np
import torch

from nrgl_lightning.data.events import NEVER
from nrgl_lightning.errors import InputError, option, warn
from nrgl_lightning.features.history.settings import log_of
from nrgl_lightning.features.table import FeatureTable
from nrgl_lightning.io.locations import NO_SOURCE, listed_sources
from nrgl_lightning.io.options import SourceOptions
from nrgl_lightning.io.read.row import Row, RowReader, read_id
from nrgl_lightning.io.tables.spelling import quote
from nrgl_lightning.models.ensemble import Model, ensemble_of
from nrgl_lightning.serving.horizon import default_horizon, read_span
from nrgl_lightning.serving.labels import Label
from nrgl_lightning.serving.live_log import LiveLog
from nrgl_lightning.serving.related import LiveRelated
from nrgl_lightning.serving.row_table import row_graph, servable_history
from nrgl_lightning.serving.saved import damaged, model_digest, read_state, write_state
from nrgl_lightning.serving.watch import Watch, count_unlabelled

Span = str | float | timedelta


class Scorer:
    """Gives a row the score that `predict` would give it in a table of all that has been added. Threads may share it.

    The exception is a related row that comes late: events that were added before it keep the values that they had.
    It serves event logs and plain tables. A plain table's rows do not read each other, so nothing is kept of them.
    What `predict` would warn of, such as an unknown category or a stale history, comes as a Python warning, once.

    Example:
        >>> from nrgl_lightning import NRGLClassifier
        >>> model = NRGLClassifier(max_epochs=1).fit([[size / 7] for size in range(400)], [0] * 360 + [1] * 40)
        >>> scorer = Scorer(model.ensemble_)
        >>> scorer.score({"x0": 56}) > scorer.score({"x0": 1})
        True

    Args:
        checkpoint: A run's `best.ckpt`, or a trained model.
        history: For a log, its rows so far: a table, a list of tables, or `none`.
        labels: Label events of those rows, such as chargebacks: a table of ids, or a list of such tables.
        related: The model's related tables so far, as for `predict`. With `none`, they start without rows.
        horizon: How much older than the latest events a row, or the event that a label names, may be: such as `90d`,
            or a number where times are numbers. Default: 25 times the median delay of training's reports, or 4 times
            its `label_delay`, and at least 30 days. One row with a wrong time cannot move it.
        max_gap: How much later than the latest event an added row may be. A later one is refused as mistyped.
            Default: the horizon, or the default horizon if that is longer.
    """

    def __init__(
        self,
        checkpoint: Model,
        history: Any = None,
        labels: Any = None,
        related: Any = None,
        *,
        horizon: Span | None = None,
        max_gap: Span | None = None,
    ) -> None:
        self.ensemble = ensemble_of(checkpoint)
        spelling = SourceOptions.among(self.ensemble.record.settings).table_options()
        self._reader = RowReader(self.ensemble.schema, self.ensemble.pipeline.inputs, spelling)
        self._related = LiveRelated(self.ensemble.schema, self.ensemble.pipeline.inputs, spelling, related)
        self._lock = Lock()
        self._log: LiveLog | None = None
        self._was_overruled = False
        schema = self.ensemble.schema
        self._watch = Watch(schema, self.ensemble.pipeline.inputs, self.ensemble.record.profile)
        features = servable_history(self.ensemble)
        if features is not None:
            if history is None:
                raise InputError(
                    f"The model reads each row's earlier rows. Name their table with {option('data.history')}, "
                    f"or use {option('data.history', NO_SOURCE)} to start without any."
                )
            clock = features.settings.clock
            usual = default_horizon(schema, features.settings)
            ticks = read_span("horizon", horizon, clock, usual)
            gap = read_span("max_gap", max_gap, clock, max(ticks, usual))
            self._log = LiveLog(schema, self.ensemble.pipeline, features, ticks, gap)
            if sources := listed_sources(history):
                graph = self.ensemble.read(sources[-1], history=sources[:-1], labels=labels, related=related)
                changes = self.ensemble.changes(graph, np.arange(graph.num_nodes))
                self._log.start_from(graph, has_ids=graph.has_ids)
                self._watch.learn(graph)
                log = log_of(graph)
                unlabelled = count_unlabelled(log.report_ticks)
                warn([*graph.warnings, *changes, *self._watch.history(graph.origin, log.ticks, unlabelled)])
            elif labels is not None:
                raise InputError("There are labels but no history. Give the rows that they name as the history.")
            self._watch.follow(self._log.keys)

    @classmethod
    def load(cls, checkpoint: Model, path: str | Path, *, max_gap: Span | None = None) -> Self:
        """The scorer that `save` wrote to `path`, with its horizon and, unless one is given, its `max_gap`."""
        scorer = cls(checkpoint, NO_SOURCE, related=NO_SOURCE)
        arrays = read_state(Path(path), scorer._digest, scorer.ensemble.earlier_digest)
        scorer._related.restore(arrays, Path(path))
        if log := scorer._log:
            try:
                log.restore(arrays)
                saved_gap = int(arrays["max_gap"])
                is_counted = "unlabelled" in arrays  # not by nrgl 0.3.0
                unlabelled = int(arrays["unlabelled"]) if is_counted else count_unlabelled(arrays["report_ticks"])
            except (KeyError, IndexError, TypeError, ValueError) as error:
                raise damaged(Path(path)) from error
            log.max_gap = read_span("max_gap", max_gap, log.clock, saved_gap)
            scorer._watch.follow(log.keys)
            warn(scorer._watch.history(str(path), arrays["ticks"], unlabelled))
        return scorer

    @property
    def threshold(self) -> float:
        """Rows that score this or more are flagged."""
        return self.ensemble.threshold

    @property
    def horizon(self) -> timedelta | float | None:
        """How late a row or a label may be. It is a number where times are numbers, and None for a plain table."""
        if self._log is None:
            return None
        units = self._log.state.horizon / self._log.clock.ticks_per_unit
        return timedelta(days=units) if self._log.clock.dates else units

    def score(self, row: Mapping[str, Any]) -> float:
        """A row's score. The row is not added, and any label in it is not read.

        The score is the probability of true fraud if `ensemble.corrected_for_noise`, and otherwise of the fraud label
        that the row has or will get.
        """
        found = self._reader.row(row, with_label=False)
        with self._lock, torch.inference_mode():
            found = self._related.complete(found)
            self._watch.check(found)
            table = self._log.around(found) if self._log else self._alone(found)
            logits = self.ensemble.fold_logits(table, torch.zeros(1, dtype=torch.long))
            score = float(self.ensemble.decision.probability(logits.mean(1)))
            lines = self._watch.scored(found)
        warn(lines)
        return score

    def add(self, row: Mapping[str, Any]) -> bool:
        """Let later rows see this one. Any label in it counts from its `label_time` or after the delay.

        Returns:
            False if its id was there already. The row then counts once, and its label only if there was none.
        """
        found = self._reader.row(row)
        if self._log is None:
            return True
        with self._lock:
            found = self._related.complete(found)
            self._watch.check(found)
            is_new = self._log.add(found)
            report_tick = self._as_evidence(found.label, found.report_tick)
            lines = self._watch.added(replace(found, report_tick=report_tick), is_new)
        warn(lines)
        return is_new

    def add_related(self, name: str, rows: Any) -> None:
        """Add a dict, a list of dicts or a table to a related table. If it is looked up, a row replaces its key's."""
        with self._lock:
            self._related.add(name, rows)

    def label(self, id: Any, label: Any, time: Any, review: bool = False) -> None:
        """Give an event inside the horizon a label from `time` on. Rows up to that time still see any earlier label.

        Labels may come in any order. One with the same time as another replaces it, which corrects a mistake.

        Args:
            id: The id with which the event was added, or stood in the history.
            label: As in the training table, such as 1 or 0. With -1 or a word such as `pending`, it is unknown again.
            time: From when the label is known. With None, that is the model's `label_delay` after the event, and the
                label never undoes one that has a time.
            review: Whether a reviewer gave the label. Only another review can then undo it.
        """
        if self._log is None:
            return
        with self._lock:
            event = self._log.event(read_id(id))
            value, since, is_dated = self._reader.report(label, time, event.tick)
            new = Label.of(value, since, is_dated, review)
            self._log.label(event, new)
            self._watch.labelled(self._as_evidence(value, since))
            if is_dated or self._was_overruled:
                return
            self._was_overruled = is_overruled = any(map(new.needs_time_against, event.labels))
        if is_overruled:
            warn([_overruled(str(id))])

    def save(self, path: str | Path) -> None:
        """Write the state to one file, atomically, for `load`. The model is not in it."""
        with self._lock:
            log = self._log
            arrays = {**log.arrays(), "max_gap": log.max_gap, "unlabelled": self._watch.unlabelled} if log else {}
            write_state(Path(path), self._digest, arrays | self._related.arrays())

    @cached_property
    def _digest(self) -> str:
        return model_digest(self.ensemble)

    def _as_evidence(self, label: int, since: int) -> int:
        """From when later rows read this label, or NEVER."""
        return since if self.ensemble.schema.labels.is_read(label) else NEVER

    def _alone(self, row: Row) -> FeatureTable:
        """A plain table's row with all features."""
        pipeline = self.ensemble.pipeline
        return pipeline.transform(row_graph(self.ensemble.schema, pipeline.inputs.columns, row))


def _overruled(id: str) -> str:
    return (
        f"The label for {quote(id)} has no time, so it does not undo the label that the event has. "
        "Give it the time from which it holds, or the other label's time to replace that."
    )
