"""A relation between the rows that share a value, such as a device or a card."""

import numpy as np

from nrgl_lightning.data.adjacency import Adjacency
from nrgl_lightning.data.events import NEVER
from nrgl_lightning.data.graph import NO_ENTITY
from nrgl_lightning.utils.arrays import ranges

_ORIGIN = "the links"


def link_in_time(entities: np.ndarray, ticks: np.ndarray, order: np.ndarray, max_links: int) -> Adjacency:
    """Let each row read the latest `max_links` rows that have its entity and a strictly earlier time.

    Args:
        entities: Each row's entity, or NO_ENTITY.
        ticks: Each row's time. A row whose time is NEVER reads no row, and no row reads it.
        order: All rows, sorted by time. Where only some rows of one time can be read, the last in this order are.
        max_links: The most rows that a row reads.
    """
    rows = order[(entities[order] != NO_ENTITY) & (ticks[order] != NEVER)]
    rows = rows[np.argsort(entities[rows], kind="stable")].astype(np.int32)
    new_entity = changes(entities[rows])
    new_time = new_entity | changes(ticks[rows])
    # Each row reads one run of `rows`, which ends where the rows of its own time begin.
    stop = run_starts(new_time)
    start = np.maximum(run_starts(new_entity), stop - max_links)
    counts = stop - start
    places = ranges(start, counts)
    return Adjacency.from_edges(np.repeat(rows, counts), rows[places], len(entities), _ORIGIN, directed=True)


def link_in_rings(entities: np.ndarray, order: np.ndarray, max_links: int) -> Adjacency:
    """Seat the rows of each entity in a ring, and link each row to the `max_links` nearest.

    A group of up to `max_links + 1` rows is a clique. `order` lists all rows in the order of their seats.
    """
    rows = order[entities[order] != NO_ENTITY]
    rows = rows[np.argsort(entities[rows], kind="stable")].astype(np.int32)
    seat = np.arange(len(rows)) - run_starts(changes(entities[rows]))
    size = np.bincount(entities[rows])[entities[rows]]
    reach = np.where(size <= max_links + 1, size // 2, max_links // 2)
    sources = [rows[:0]]
    targets = [rows[:0]]
    for step in range(1, reach.max(initial=0) + 1):
        here = np.flatnonzero(reach >= step)
        wraps = seat[here] + step >= size[here]
        sources.append(rows[here])
        targets.append(rows[here + step - wraps * size[here]])
    return Adjacency.from_edges(np.concatenate(sources), np.concatenate(targets), len(entities), _ORIGIN)


def changes(values: np.ndarray) -> np.ndarray:
    """Whether each value is the first, or differs from the one before it."""
    differs = np.ones(len(values), bool)
    differs[1:] = values[1:] != values[:-1]
    return differs


def run_starts(is_start: np.ndarray) -> np.ndarray:
    """For each place, the latest place up to it that starts a run."""
    return np.maximum.accumulate(np.where(is_start, np.arange(len(is_start)), 0))
