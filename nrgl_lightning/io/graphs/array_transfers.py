"""The transfers of a graph that was given as arrays."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from nrgl_lightning.data.clock import number_clock, number_ticks, out_of_range
from nrgl_lightning.data.columns import Column
from nrgl_lightning.data.events import NEVER, Clock, EventLog
from nrgl_lightning.data.graph import Graph
from nrgl_lightning.data.transfers import TransferRules, Transfers
from nrgl_lightning.errors import InputError


@dataclass(frozen=True, eq=False)
class EdgeArrays:
    """One relation's edges."""

    pairs: np.ndarray  # [2, E]
    time: np.ndarray | None = None  # [E]
    weight: np.ndarray | None = None  # [E]

    def take(self, mask: np.ndarray) -> "EdgeArrays":
        time = None if self.time is None else self.time[mask]
        weight = None if self.weight is None else self.weight[mask]
        return EdgeArrays(self.pairs[:, mask], time, weight)


def with_transfers(graph: Graph, relations: Mapping[str, EdgeArrays], node_time: np.ndarray | None) -> Graph:
    """The graph with its checked edges as transfers. If nodes and edges both have times, they share a clock."""
    parts = list(relations.values())
    sizes = [part.pairs.shape[1] for part in parts]
    source, target = np.concatenate([part.pairs.astype(np.int32) for part in parts], axis=1)
    transfers = Transfers(
        source,
        target,
        relation=np.repeat(np.arange(len(parts), dtype=np.int16), sizes),
        relation_names=tuple(relations),
    )
    if any(part.weight is not None for part in parts):
        weights = [np.full(part.pairs.shape[1], np.nan) if part.weight is None else part.weight for part in parts]
        amount = np.concatenate(weights, dtype=np.float64)
        if np.isinf(amount).any():
            raise InputError(f"{graph.origin}: an edge's weight is infinite. Replace it with a number, or with NaN.")
        transfers = replace(transfers, amount=amount, rules=TransferRules(amount_column=Column("amount")))

    times = [part.time for part in parts if part.time is not None]
    if not times:
        return replace(graph, transfers=transfers)
    if graph.time is not None:
        times.append(graph.time)
    clock = _checked_clock(graph.origin, np.concatenate(times, dtype=np.float64))
    ticks = [
        np.full(size, NEVER) if part.time is None else number_ticks(part.time, clock)
        for part, size in zip(parts, sizes, strict=True)
    ]
    rules = replace(transfers.rules, clock=clock, time_column=Column("time"))
    log = None if node_time is None else EventLog(clock, number_ticks(node_time.reshape(-1), clock))
    return replace(graph, transfers=replace(transfers, ticks=np.concatenate(ticks), rules=rules), log=log)


def _checked_clock(origin: str, times: np.ndarray) -> Clock:
    wrong = out_of_range(times, Clock(1, dates=False))
    if wrong.any():
        raise InputError(f"{origin}: the time {times[wrong][0]:g} is too large. Correct it, or use a larger unit.")
    return number_clock(times)
