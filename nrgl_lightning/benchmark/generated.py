"""Generated tables whose prevalence, signal and unseen fraud are known, to test the estimates of noise on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nrgl_lightning.data.columns import unnamed_columns
from nrgl_lightning.data.graph import Graph, row_ids
from nrgl_lightning.errors import require

NUM_COLUMNS = 4
MIN_ROWS = 10_000  # so that chance alone gives a calibration error of under 0.02


@dataclass(frozen=True)
class GeneratedTable:
    """Rows of standard normal columns, without edges, in which the frauds are shifted.

    Args:
        prevalence: The share of rows that are fraud.
        signal: By how many standard deviations a fraud is shifted in each column.
        unseen: The share of frauds that are not shifted, so that no model can find them.
        frauds: The fewest frauds. The table grows to hold them.
        plateaus: Makes the classes those of looks alone. A row that looks normal is then fraud with the first of these
            two chances, and a shifted row with the second.
    """

    prevalence: float
    signal: float
    unseen: float = 0.0
    frauds: int = 240
    plateaus: Sequence[float] = (0.0, 1.0)

    def __post_init__(self) -> None:
        require(0 < self.prevalence < 1, "prevalence", self.prevalence, "a share between 0 and 1")
        require(0 <= self.unseen <= 1, "unseen", self.unseen, "a share from 0 to 1")

    def graph(self, seed: int) -> Graph:
        """The table with its true labels."""
        rng = np.random.default_rng(seed)
        num_rows = max(round(self.frauds / self.prevalence), MIN_ROWS)
        num_frauds = round(self.prevalence * num_rows)
        place = rng.permutation(num_rows)
        x = rng.standard_normal((num_rows, NUM_COLUMNS), np.float32)
        x[place < num_frauds * (1 - self.unseen)] += self.signal
        labels = (rng.random(num_rows) < np.where(place < num_frauds, *self.plateaus[::-1])).astype(np.int8)
        return Graph("generated", row_ids(num_rows), x, unnamed_columns(NUM_COLUMNS), {}, labels)
