"""The one table in which every label is kept."""

from dataclasses import dataclass

import numpy as np

from nrgl_lightning.utils.arrays import is_in

DATED, REVIEW = 1, 2  # an event's rank is the sum of those that apply: it has a time of its own, it is a review


@dataclass(frozen=True, eq=False)
class LabelEvents:
    """All that was said about the rows' labels. Each array has one value per event."""

    rows: np.ndarray  # int64
    labels: np.ndarray  # 1 is fraud, 0 is normal, −1 is unknown
    since: np.ndarray  # int64: the event's own time, else its row's time plus the label delay, else NEVER
    rank: np.ndarray  # a sum of `DATED` and `REVIEW`

    @classmethod
    def undated(cls, rows: np.ndarray, labels: np.ndarray, since: np.ndarray) -> "LabelEvents":
        """Events that have no time of their own, and are no reviews."""
        return cls(rows, labels.astype(np.int8), since, np.zeros(len(rows), np.int8))

    @classmethod
    def none(cls) -> "LabelEvents":
        """No event at all."""
        return cls.undated(*np.zeros((3, 0), np.int64))

    def __add__(self, later: "LabelEvents") -> "LabelEvents":
        return LabelEvents(*map(np.concatenate, zip(vars(self).values(), vars(later).values(), strict=True)))

    def take(self, chosen: np.ndarray) -> "LabelEvents":
        """The events that the mask or the indices `chosen` pick."""
        return LabelEvents(*(values[chosen] for values in vars(self).values()))

    def without_undated_copies(self) -> "LabelEvents":
        """The events without those that have no time and say the same as one that has.

        That is how a label column, which shows today's state, is dated by a label file.
        """
        is_dated = self.rank == DATED
        if self.rank.all() or not is_dated.any():
            return self
        statements = 3 * self.rows + self.labels
        return self.take((self.rank > 0) | ~is_in(statements, statements[is_dated]))

    def among(self, nodes: np.ndarray) -> "LabelEvents":
        """The events of `nodes`, in their old order. The nodes are distinct, and are renumbered in the order given."""
        places = np.full(max(self.rows.max(initial=-1), nodes.max(initial=-1)) + 1, -1)
        places[nodes] = np.arange(len(nodes))
        rows = places[self.rows]
        kept = rows >= 0
        return LabelEvents(rows[kept], self.labels[kept], self.since[kept], self.rank[kept])
