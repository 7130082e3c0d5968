"""Scoring a table against a state, which then holds the table too."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from nrgl_lightning.changes.drift import new_entity_shares
from nrgl_lightning.data.graph import Graph
from nrgl_lightning.errors import InputError, option, warn
from nrgl_lightning.features.table import FeatureTable
from nrgl_lightning.inspection.alerting import AlertRules, Alerts, reasons_for
from nrgl_lightning.io.locations import listed_sources
from nrgl_lightning.io.options import SourceOptions
from nrgl_lightning.io.streaming.spool import Spool
from nrgl_lightning.models.ensemble import Ensemble
from nrgl_lightning.serving.engine import Engine
from nrgl_lightning.serving.given import is_new
from nrgl_lightning.serving.intake import Intake
from nrgl_lightning.serving.state import State

HISTORY = "history of a daily job"  # the journal's fact
ROWS_AT_ONCE = 8192  # bounds the memory of the chunks that rows read


@contextmanager
def daily_alerts(
    ensemble: Ensemble, data: SourceOptions, folder: str | Path, rules: AlertRules, cells: Mapping[str, np.ndarray]
) -> Iterator[tuple[Alerts, Counter[str]]]:
    """Yield the alerts for `data`, and its rows' `Intake.counts`. The state moves on if the block succeeds."""
    if listed_sources(data.reviews):
        raise InputError(f"A state takes no {option('data.reviews')}. Give the verdicts as {option('data.labels')}.")
    with closing(State(folder)) as state:
        state.use(ensemble, (None, None))
        with state.together() as engine:
            day = _Day(engine)
            counts = day.take(data, str(folder))
            scores = day.scores()
            warn(dict.fromkeys(day.warnings))
            yield rules.of_spool(ensemble, day.spool, torch.from_numpy(scores), cells, day.reasons), counts


class _Day:
    """All rows and labels join the state before any row is scored, since each row reads only what came before it."""

    def __init__(self, engine: Engine) -> None:
        assert engine.log is not None
        self.engine = engine
        self.log = engine.log
        self.spool = Spool()
        self.warnings: list[str] = []

    def take(self, data: SourceOptions, origin: str) -> Counter[str]:
        engine, ensemble = self.engine, self.engine.ensemble
        lacks_history = data.history is None and not engine.histories.progress.events
        if not is_new(self.log.journal, HISTORY, listed_sources(data.history)):
            data = replace(data, history=None)

        def look(graph: Graph, places: np.ndarray) -> None:
            scored = graph.scored
            self.warnings += [*graph.warnings, *ensemble.pipeline.inputs.check(graph, scored)]
            self.warnings += ensemble.changes(graph, np.delete(np.arange(graph.num_nodes), scored))
            self.warnings += engine.watch.check_table(graph)
            if lacks_history and not len(self.spool):
                self.warnings += ensemble.record.links.check(graph)
            if len(scored):
                self.spool.add(replace(graph.subgraph(scored).without_labels(), context=None), places[scored])

        had_events = engine.histories.progress.events > 0
        intake = Intake(engine.replay(), data, ensemble.schema)
        intake.run(look)
        engine.follow()
        self.warnings += intake.warnings + engine.watch.missing_labels(origin, engine.histories.progress)
        if had_events:
            self.warnings += engine.watch.stopped_labels(origin, engine.histories.progress)
            self.warnings += engine.short_journal(origin) if engine.is_rebuilt else []
        return intake.counts

    def scores(self) -> np.ndarray:
        """In the order of the source's rows."""
        ensemble = self.engine.ensemble
        scores = np.zeros(self.spool.num_scored)
        for piece in self.spool.pieces("Scoring"):
            shares: dict[str, float] = {}
            for nodes in _in_parts(piece.order):
                table = self._table(piece.graph.subgraph(nodes))
                scores[piece.places[nodes]] = self.engine.scores(table)
                for name, share in new_entity_shares(table, np.arange(len(nodes))).items():
                    shares[name] = shares.get(name, 0) + share * len(nodes) / len(piece.order)
            if ensemble.reference and not ensemble.record.is_training_graph(piece.graph):
                lines = ensemble.reference.changes(
                    ensemble.pipeline.inputs.conform(piece.graph), scores[piece.places], shares
                )
                self.warnings += [f"{piece.graph.origin}: {line}" for line in lines]
        return scores

    def reasons(self, positions: np.ndarray, count: int) -> list[list[str]]:
        """The reasons for the rows at these rising `positions` of the spool."""
        found = []
        for piece in self.spool.pieces("Explaining"):
            for nodes in _in_parts(positions[piece.among(positions)] - piece.start):
                rows = piece.graph.subgraph(nodes)
                found += reasons_for(self.engine.ensemble, rows, np.arange(len(nodes)), count, self._table(rows))
        return found

    def _table(self, rows: Graph) -> FeatureTable:
        return self.log.table_of(self.engine.ensemble.pipeline.inputs.conform(rows), self.log.coder.of_graph(rows))


def _in_parts(nodes: np.ndarray) -> list[np.ndarray]:
    return [nodes[start : start + ROWS_AT_ONCE] for start in range(0, len(nodes), ROWS_AT_ONCE)]
