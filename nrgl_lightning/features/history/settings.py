"""What the history features learn from a log: its time scales, and what it has to offer."""

from dataclasses import dataclass

import numpy as np

from nrgl_lightning.data.events import NEVER, Clock, EventLog
from nrgl_lightning.data.graph import Graph
from nrgl_lightning.data.spans import report_spans
from nrgl_lightning.errors import InputError, option
from nrgl_lightning.features.history.scales import Scales, entity_gaps

UNITS_IN_MEDIAN_AMOUNT = 2  # amounts are compared by their ratio above one unit, and by their difference below it


@dataclass(frozen=True)
class Trait:
    """One feature of the history of the table's other columns.

    Args:
        kind: `count`, `risk` or `recent risk` of the rows with the same value; `habit`, which is how often an entity
            had the same value; or `level`, which sets a number against an entity's earlier ones.
        names: One column or a pair. For a habit or a level, the entity and then the column.
        unit: Of a level's number.
    """

    kind: str
    names: tuple[str, ...]
    unit: float = 1.0


@dataclass(frozen=True)
class Settings:
    """All that is fitted. It holds no entity's value, no row's label and no absolute time."""

    clock: Clock
    scales: dict[str, Scales]  # of each entity, in the order of `link_by`
    parties: tuple[str, str] | None
    time_column: str
    amount_column: str | None  # None if the log has no amounts
    amount_unit: float
    labels: bool  # whether reports are evidence
    silent: bool
    delay: int  # the usual ticks from an event to its report
    traits: tuple[Trait, ...] = ()
    usual_share: float = 1.0  # of frauds among the training labels

    @classmethod
    def fit(cls, graph: Graph, use_labels: bool, amount_column: str) -> "Settings":
        log = log_of(graph)
        labels = use_labels and log.reports is not None
        delay = _usual_delay(log) if labels else 0
        order = np.argsort(log.ticks, kind="stable")
        ticks = log.ticks[order]
        return cls(
            clock=log.clock,
            scales={name: Scales.fit(ticks, _gaps(graph, name, order), delay, log.clock) for name in graph.entities},
            parties=log.parties,
            time_column=graph.time_column.name if graph.time_column else "time",
            amount_column=None if log.amount is None else amount_column,
            amount_unit=level_unit(np.empty(0) if log.amount is None else log.amount),
            labels=labels,
            silent=labels and log.silent,
            delay=delay,
        )


def log_of(graph: Graph) -> EventLog:
    """The log of a graph whose every row is an event with a time."""
    if graph.log is None or not graph.entities:
        raise InputError(
            f"{graph.origin}: is not an event log, so it has no history. "
            f"Give a time column, and name its entities with {option('data.link_by')}."
        )
    timeless = graph.log.ticks == NEVER
    if timeless.any():
        raise InputError(
            f"{graph.origin}: row {graph.ids[timeless.argmax()].decode()!r} has no time, so its history is unknown. "
            "Give it a time, or remove it."
        )
    return graph.log


def _gaps(graph: Graph, name: str, order: np.ndarray) -> np.ndarray:
    """The times between an entity's events. In a weighted sample, they are those before rows drawn by their weights."""
    ticks = log_of(graph).ticks
    if graph.excerpt is None or graph.weights is None:
        return entity_gaps(ticks[order], graph.entities[name][order])
    total = graph.weights[order].cumsum()
    rows = order[np.searchsorted(total, np.linspace(0, total[-1], len(total), endpoint=False))]
    links, relation = graph.excerpt.links, list(graph.relations).index(name)
    rows = rows[links.stop[rows, relation] > links.start[rows, relation]]
    return ticks[rows] - links.log.ticks[links.stop[rows, relation] - 1]


def _usual_delay(log: EventLog) -> int:
    """The median delay of each row's first report. Reports after the log's end are not yet known, so do not count."""
    rows, _, since, _ = report_spans(log)
    is_first = np.diff(rows, prepend=-1) != 0
    delays = (since - log.ticks[rows])[is_first & (since <= log.ticks.max())]
    return int(np.median(delays)) if len(delays) else log.delay or 0


def level_unit(values: np.ndarray) -> float:
    """The unit in which numbers become levels."""
    sizes = np.abs(values)
    sizes = sizes[sizes > 0]
    return float(np.median(sizes)) / UNITS_IN_MEDIAN_AMOUNT if len(sizes) else 1.0
