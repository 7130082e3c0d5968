"""What the checks read of a table, of a history, or of a `Scorer`'s latest rows."""

from dataclasses import dataclass, field

import numpy as np

from nrgl_lightning.data.events import NEVER, Clock
from nrgl_lightning.data.graph import ANOMALY, NO_ENTITY, Graph


@dataclass(frozen=True, eq=False)
class Part:
    """Some rows' keys and times.

    Args:
        origin: What to call the rows in messages.
        keys: For each `link_by` column, how many rows have each key.
        clock: How times are counted, if there are any.
        ticks: The times of the rows that have one, sorted.
        frauds: [2, n] The time of each reported fraud, and that of its report.
    """

    origin: str
    keys: dict[str, dict[bytes, int]]
    clock: Clock | None
    ticks: np.ndarray
    frauds: np.ndarray = field(default_factory=lambda: np.empty((2, 0), np.int64))

    @classmethod
    def of(cls, origin: str, graph: Graph, rows: np.ndarray | slice = slice(None)) -> "Part":
        """These `rows` of a graph as it was read."""
        keys = {}
        for name, all_keys in graph.entity_keys.items():
            codes = graph.entities[name][rows]
            counts = np.bincount(codes[codes != NO_ENTITY], minlength=len(all_keys))
            keys[name] = dict(zip(all_keys[counts > 0].tolist(), counts[counts > 0].tolist(), strict=True))
        log = graph.log
        if log is None:
            return cls(origin, keys, None, np.empty(0, np.int64))
        ticks = log.ticks[rows]
        dated = np.sort(ticks[ticks != NEVER])
        if log.reports is None or log.report_ticks is None:
            return cls(origin, keys, log.clock, dated)
        times = np.stack([ticks, log.report_ticks[rows]])
        is_reported = (log.reports[rows] == ANOMALY) & (times != NEVER).all(0)
        return cls(origin, keys, log.clock, dated, times[:, is_reported])
