"""Counts of rows and of frauds for each value of a key, in several parts of the training rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nrgl_lightning.data.bags import NO_KEY, Bag

MAX_VALUES = 50_000  # A key keeps this many of its commonest values. The others count as unseen.


@dataclass(frozen=True)
class Tallies:
    """One entry for each value in each part that has it, sorted by value.

    A value is stored as 32 bits of its hash. That is so few that trying all card numbers gives many false matches.
    """

    values: np.ndarray  # int32
    parts: np.ndarray  # uint8
    sums: np.ndarray  # float32 [entries, 2]: the rows, and their frauds

    @classmethod
    def count(cls, bag: Bag, parts: np.ndarray, sums: np.ndarray) -> Self:
        """Add the `sums` [n, 2] of each row of `bag` to all of its values, in its part."""
        entries = []
        for part in np.unique(parts):
            rows = np.flatnonzero(parts == part)
            # A row adds its sums where its range starts, and takes them back where it stops.
            ends = np.concatenate([bag.start[rows], bag.stop[rows]])
            steps = np.concatenate([sums[rows], -sums[rows]])
            covered = np.stack([np.bincount(ends, one, len(bag.keys) + 1).cumsum()[:-1] for one in steps.T], 1)
            depth = np.bincount(ends, np.repeat([1, -1], len(rows)), len(bag.keys) + 1).cumsum()[:-1]
            kept = (depth > 0) & (bag.keys != NO_KEY)
            values, places = np.unique(short_hashes(bag.keys[kept]), return_inverse=True)
            totals = np.stack([np.bincount(places, one, len(values)) for one in covered[kept].T], 1)
            entries.append((values, np.full(len(values), part, np.uint8), totals.clip(min=0).astype(np.float32)))
        values, parts, sums = map(np.concatenate, zip(*entries, strict=True))
        places = np.unique(values, return_inverse=True)[1]
        commonest = np.argsort(-np.bincount(places, sums[:, 0]), kind="stable")[:MAX_VALUES]
        order = np.argsort(values, kind="stable")
        order = order[np.isin(places[order], commonest)]
        return cls(values[order], parts[order], sums[order])

    def look_up(self, keys: np.ndarray, sources: np.ndarray) -> np.ndarray:
        """[n, 3]: each key's rows in all parts, and its sums over those that the bool `sources` [n, parts] marks."""
        short = short_hashes(keys)
        first, stop = self.values.searchsorted(short), self.values.searchsorted(short, "right")
        found = np.zeros((len(keys), 3))
        rows = np.flatnonzero(first < stop)
        while len(rows):
            entries = first[rows]
            found[rows, 0] += self.sums[entries, 0]
            found[rows, 1:] += self.sums[entries] * sources[rows, self.parts[entries], None]
            first[rows] += 1
            rows = rows[first[rows] < stop[rows]]
        return np.where((keys == NO_KEY)[:, None], np.nan, found)


def short_hashes(keys: np.ndarray) -> np.ndarray:
    """The 32 bits of each hash that are stored."""
    return keys.astype(np.int32)
