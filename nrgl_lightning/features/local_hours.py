"""Whether a table's times tell the hour on each row's own clock."""

import numpy as np

from nrgl_lightning.changes.times import BY_CHANCE
from nrgl_lightning.data.events import NEVER
from nrgl_lightning.data.graph import Graph
from nrgl_lightning.errors import InputError

HOUR = 3600  # seconds
MARCH, OCTOBER = 3, 10


def tells_local_hours(graph: Graph) -> bool:
    """Whether a model should read local hours from these training rows.

    Typed times in one zone are read in UTC, since many tools change that zone when they copy a table.
    """
    offsets = _dated_rows(graph)[1]
    if offsets is None:
        return False
    is_typed = graph.time_column is not None and graph.time_column.stored_as == "typed"
    return bool(np.ptp(offsets) > HOUR if is_typed else offsets.any())


def utc_share(graph: Graph) -> float:
    """The share of the rows whose clock shows UTC, or will do so in winter, as London's does."""
    ticks, offsets = _dated_rows(graph)
    times = ticks.astype("datetime64[us]")
    is_summer = (times >= _clock_change(times, MARCH)) & (times < _clock_change(times, OCTOBER))
    return float(np.mean((offsets == 0) | (is_summer & (offsets == HOUR))))


def refuse_converted(graph: Graph, name: str, share: float) -> None:
    """Refuse rows that are all in UTC, unless that can be chance, given the `utc_share` of training."""
    ticks, offsets = _dated_rows(graph)
    if offsets is None and share ** len(ticks) < BY_CHANCE:
        raise InputError(
            f"{graph.origin}, column {name!r}: the model reads each row's local hour, but these times seem to have "
            "been converted to UTC. Write them with their own offsets, such as 2024-01-31T18:30+01:00. Where the "
            "local clock shows UTC, name the zone, such as Europe/London."
        )


def _dated_rows(graph: Graph) -> tuple[np.ndarray, np.ndarray | None]:
    """The ticks and any offsets of the scored rows that have a time."""
    log = graph.log
    if log is None:
        return np.empty(0, np.int64), None
    rows = graph.scored[log.ticks[graph.scored] != NEVER]
    return log.ticks[rows], None if log.offsets is None else log.offsets[rows]


def _clock_change(times: np.ndarray, month: int) -> np.ndarray:
    """When Europe changes its clocks in each time's year: on the last Sunday of `month`, at 01:00 UTC."""
    next_month = (times.astype("datetime64[Y]") + np.timedelta64(month, "M")).astype("datetime64[D]")
    return np.busday_offset(next_month, -1, roll="forward", weekmask="Sun") + np.timedelta64(1, "h")
