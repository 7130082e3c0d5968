"""The tables that a state is given when it is opened. Files that it has had already are not read again."""

from dataclasses import replace
from hashlib import sha256
from typing import Any

import numpy as np

from nrgl_lightning.changes.history import column_lines
from nrgl_lightning.data.graph import Graph
from nrgl_lightning.errors import InputError
from nrgl_lightning.io.locations import is_demo_log, listed_sources, source_files
from nrgl_lightning.io.options import SourceOptions
from nrgl_lightning.io.related.entries import entries_of, sources_of
from nrgl_lightning.serving.engine import Engine
from nrgl_lightning.serving.intake import Intake
from nrgl_lightning.serving.store.journal import Journal

HISTORY, RELATED = "history", "related"  # the journal's facts


def take_history(engine: Engine, history: Any, labels: Any) -> list[str]:
    """Add earlier rows and their labels, which the caller keeps together. Returns warnings."""
    ensemble, log = engine.ensemble, engine.log
    assert log is not None
    sources = listed_sources(history)
    if not sources and labels is not None:
        raise InputError("There are labels but no history. Give the rows that they name as the history.")
    if not sources or not is_new(log.journal, HISTORY, [*sources, *listed_sources(labels)]):
        return []
    lines = ensemble.unread_labels({"labels": labels})
    origin = ""
    inputs, reference = log.coder.inputs, ensemble.reference
    related = {column.name for column in ensemble.pipeline.inputs.columns if column.table}
    reference = reference and replace(reference, columns=[one for one in reference.columns if one.name not in related])

    def look(graph: Graph, places: np.ndarray) -> None:
        nonlocal origin
        origin = graph.origin
        rows = np.arange(graph.num_nodes)
        lines.extend([*graph.warnings, *ensemble.record.profile.check(graph, rows, ensemble.schema.missing_values)])
        lines.extend(column_lines(graph, rows, inputs, reference))
        engine.watch.learn(graph)

    data = SourceOptions.among(ensemble.settings_for(sources[-1], history=sources[:-1], labels=labels))
    intake = Intake(engine.replay(), data, log.coder.schema)
    intake.run(look)
    last_two = engine.histories.progress.recent[-2:]
    log.limits.refuse_gap(f"{origin}: the last row of the history", last_two[-1] - last_two[0])
    return list(dict.fromkeys([*lines, *intake.warnings]))


def take_related(engine: Engine, related: Any) -> list[str]:
    """Go on with the journal's related tables, and with any newer ones that are given. Returns warnings."""
    journal = engine.ledger.journal
    sources = list(sources_of(entries_of(related)))
    is_needed = (sources and is_new(journal, RELATED, sources)) or engine.related.lacking()
    lines = engine.related.start(related) if is_needed else []
    engine.related.catch_up()
    return lines


def is_new(journal: Journal, fact: str, sources: list[Any]) -> bool:
    """Note tables under the name `fact`. Returns whether they may differ from those that were noted last."""
    files = [source_files(source) for source in sources if not is_demo_log(source)]
    marks = [(str(file.resolve()), file.stat().st_size, file.stat().st_mtime_ns) for own in files for file in own]
    mark = sha256(ascii((len(sources), marks)).encode()).hexdigest() if all(files) else ""
    is_known = mark and journal.fact(fact) == mark
    journal.note(fact, mark)
    return not is_known
