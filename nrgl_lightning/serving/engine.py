"""One model on a state."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
import torch

from nrgl_lightning.data.clock import show_span
from nrgl_lightning.data.related import NO_JOIN
from nrgl_lightning.errors import InputError
from nrgl_lightning.features.history import HistoryFeatures
from nrgl_lightning.features.table import FeatureTable
from nrgl_lightning.inspection.alerting import reasons_for
from nrgl_lightning.io.options import SourceOptions
from nrgl_lightning.io.read.row import Row, RowReader, called
from nrgl_lightning.models.ensemble import Ensemble
from nrgl_lightning.serving.case import Case, Given
from nrgl_lightning.serving.coding import EventCoder
from nrgl_lightning.serving.drift import RecentRows
from nrgl_lightning.serving.format1 import FACT, Inheritance
from nrgl_lightning.serving.horizon import Limits, Span
from nrgl_lightning.serving.ledger import Ledger
from nrgl_lightning.serving.live_log import LiveLog
from nrgl_lightning.serving.related import LiveRelated
from nrgl_lightning.serving.replay import Replay
from nrgl_lightning.serving.row_table import as_written, row_graph, servable_history
from nrgl_lightning.serving.store.histories import Histories
from nrgl_lightning.serving.store.journal import Journal
from nrgl_lightning.serving.store.raw import text_row
from nrgl_lightning.serving.store.spellings import Spellings
from nrgl_lightning.serving.watch import Watch

LAYOUT_VERSION = 1  # of the histories. Raise it when features or streams change, so that states rebuild them
_FIRST_ROW = torch.zeros(1, dtype=torch.long)


class Engine:
    """A model with all that it needs to read, check and score rows.

    Args:
        ensemble: The model.
        journal: The state's.
        open_histories: Gives the histories with some signature.
        limits: The `horizon` and the `max_gap` of a `Scorer`.
        lasts: Whether the state is durable.

    Attributes:
        log: The `ledger`, if the model is of a log.
        is_rebuilt: Whether the state had no histories for the model.
    """

    def __init__(
        self,
        ensemble: Ensemble,
        journal: Journal,
        open_histories: Callable[[str], Histories],
        limits: tuple[Span | None, Span | None],
        lasts: bool,
    ) -> None:
        schema, pipeline = ensemble.schema, ensemble.pipeline
        history = servable_history(ensemble)
        self.ensemble = ensemble
        self.spelling = SourceOptions.among(ensemble.record.settings).table_options()
        self.reader = RowReader(schema, pipeline.inputs, self.spelling)
        self.related = LiveRelated(schema, pipeline.inputs, self.spelling, journal)
        self.watch = Watch(schema, pipeline.inputs, ensemble.record.profile, pipeline.hour_clock)
        self.recent = RecentRows(ensemble)
        self.log = None
        if history:
            coder = EventCoder(schema, pipeline, history)
            checked = Limits.of(schema, history.settings, *limits, lasts)
            self.log = LiveLog(schema, pipeline, journal, open_histories(_signature(coder)), coder, checked)
        self.ledger = self.log or Ledger(schema, pipeline, journal, open_histories("none"))
        self.histories = self.ledger.histories
        self.is_rebuilt = not self.histories.progress.applied

    def replay(self) -> Replay:
        assert self.log is not None
        return Replay(self.log, self.spelling, Inheritance.kept_in(self.log.journal, self.ensemble.earlier_digest))

    def catch_up(self, folder: Path) -> None:
        """Take in what the journal in `folder` has gained. No other thread may use the histories meanwhile."""
        try:
            if self.log and self.histories.progress.applied < self.log.journal.last_change:
                with self.histories.together():
                    self.replay().catch_up()
        except InputError as error:
            raise InputError(
                f"{folder}: the model cannot read the state's journal. Start a new state from the history. {error}"
            ) from error

    def take_over(self) -> None:
        """Go on where another model has served. One that cannot read the last row could not read the next either."""
        self.related.catch_up()
        if text := self.ledger.journal.last_row():
            with called("The model cannot serve the rows that arrive. The last one"):
                self.reader.row(text_row(text), with_label=False)

    def warm_up(self) -> None:
        """Take an empty row through each step without keeping it, so that no real row waits for compiled code."""
        schema = self.ensemble.schema
        row = Row(
            x=np.full(len(schema.features), np.nan),
            ticks=max([0, *self.histories.progress.recent[-1:]]),
            amount=np.nan,
            entities=dict.fromkeys(schema.entities, b"0"),
            id=None,
            words=defaultdict(str),
            warnings=(),
            offset=0,
            join_keys={table.main_key: NO_JOIN for table in schema.related},
        )
        row = self.related.complete(row)
        case = self.ledger.case(row, row_graph(schema, self.ensemble.pipeline.inputs.columns, row))
        self.scores(table := self.ledger.table(case))
        self._reasons(case, table, 1)

    def follow(self) -> None:
        """Check rows against the log as it is now."""
        if self.log:
            settings, histories = self.log.coder.history.settings, self.histories

            def spellings(name: str) -> Spellings:
                return Spellings(histories.shelf, settings, name)

            self.watch.follow({name: partial(spellings, name) for name in settings.scales}, histories.progress)

    def short_journal(self, origin: str) -> list[str]:
        """A line if the journal reaches less far back than the model's features do."""
        progress = self.histories.progress
        groups = [group for group in self.ensemble.pipeline.groups if isinstance(group, HistoryFeatures)]
        if not self.log or not groups or not progress.is_whole:
            return []
        settings = groups[0].settings
        needed = max(scale for scales in settings.scales.values() for scale in scales.events)
        held = progress.recent[-1] - progress.first if progress.recent else 0
        if held >= needed:
            return []
        lost = " The events from the state file serve only the model that saved it." * bool(self.log.journal.fact(FACT))
        return [
            f"{origin}: its journal is too short. It covers {show_span(held, settings.clock)}, and the model's "
            f"features look back {show_span(needed, settings.clock)}, so entities seem newer than they are.{lost} "
            "Give the earlier rows as the history."
        ]

    def case(self, given: Given) -> Case:
        """A row as the state sees it now. One that is written in another way, or is too old, is refused."""
        if given.reader is not self.reader:
            given.reader, given.row, given.case = self.reader, self.reader.row(given.cells, with_label=False), None
        version = self.histories.progress.applied, self.related.applied
        if given.case is None or given.version != version:
            row = self.related.complete(given.row)
            self.watch.check(row)
            alone = row_graph(self.ensemble.schema, self.ensemble.pipeline.inputs.columns, row)
            given.case, given.version = self.ledger.case(row, alone), version
        return given.case

    def scores(self, table: FeatureTable) -> np.ndarray:
        nodes = _FIRST_ROW if table.num_nodes == 1 else torch.arange(table.num_nodes)
        with torch.inference_mode():
            return self.ensemble.decision.probability(self.ensemble.fold_logits(table, nodes).mean(1)).numpy()

    def answer(self, case: Case, num_reasons: int) -> dict[str, Any]:
        """A row's score, whether it is flagged, and if so its reasons."""
        table = self.ledger.table(case)
        score = float(self.scores(table)[0])
        self.recent.note(table, score)
        is_flagged = score >= self.ensemble.threshold
        lines = self._reasons(case, table, num_reasons) if is_flagged and num_reasons else []
        return {"score": score, "flagged": is_flagged, "reasons": lines}

    def _reasons(self, case: Case, table: FeatureTable, count: int) -> list[str]:
        return reasons_for(self.ensemble, as_written(case.alone, case.row), np.zeros(1, np.int64), count, table)[0]


def _signature(coder: EventCoder) -> str:
    """A hash of all that a model's histories depend on."""
    schema = coder.schema
    labels = replace(schema.labels, files=())
    read = schema.features, schema.time, schema.amount, schema.missing_values, labels
    content = LAYOUT_VERSION, coder.history.settings, read, coder.keeps_rows and coder.inputs
    return sha256(ascii(content).encode()).hexdigest()[:16]
