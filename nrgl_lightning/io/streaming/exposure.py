"""How near to earlier fraud a row is. Few normal rows are near it, and a sample must not lose them."""

import numpy as np

from nrgl_lightning.data.content import entity_hashes
from nrgl_lightning.data.events import NEVER
from nrgl_lightning.data.graph import NO_ENTITY, Graph
from nrgl_lightning.utils.arrays import is_in

NOT_SEEN = np.empty(0, np.uint64), np.empty(0), np.empty(0)


class Exposure:
    """Follows the entities that have had a fraud, through a log's windows in order of time."""

    def __init__(self) -> None:
        self._seen: dict[str, tuple[np.ndarray, ...]] = {}  # by column: entities, their frauds, and their rows since

    def add(self, graph: Graph, is_fraud: np.ndarray) -> np.ndarray:
        """Each row's highest share, over its entities, of strictly earlier frauds to rows since the first of them."""
        assert graph.log is not None
        highest = np.zeros(graph.num_nodes, np.float16)
        for name, codes in graph.entities.items():
            hashes = entity_hashes(graph, name)
            known, known_frauds, known_rows = self._seen.get(name, NOT_SEEN)
            rows = np.flatnonzero((codes != NO_ENTITY) & is_in(hashes, np.append(known, hashes[is_fraud])))
            keys, ticks = np.append(known, hashes[rows]), np.append(np.full(len(known), -NEVER), graph.log.ticks[rows])
            order = np.lexsort((ticks, keys))
            keys, ticks, frauds = keys[order], ticks[order], np.append(known_frauds, is_fraud[rows])[order]
            entities, starts, owners = np.unique(keys, return_index=True, return_inverse=True)
            is_new_moment = np.diff(ticks, prepend=ticks[:1]) != 0
            moments = np.maximum.accumulate(np.where(is_new_moment, np.arange(len(keys)), starts[owners]))

            earlier_frauds = _sums(frauds, starts[owners], moments)
            counted = np.append(known_rows, np.ones(len(rows)))[order] * ((earlier_frauds > 0) | (ticks == -NEVER))
            shares = np.empty(len(keys))
            shares[order] = earlier_frauds / (_sums(counted, starts[owners], moments) + 1)
            highest[rows] = np.maximum(highest[rows], shares[len(known) :].clip(max=1))
            self._seen[name] = entities, np.bincount(owners, frauds), np.bincount(owners, counted)
        return highest


def _sums(values: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """The sum of `values[start:stop]` for each pair."""
    before = values.cumsum() - values
    return before[stops] - before[starts]
