"""Each row's chance of being in a log's sample. No later row's label has a part in it."""

import numpy as np

from nrgl_lightning.data.graph import NORMAL, UNLABELLED


class Chances:
    """Spreads draws over one table's windows, which come in order of time.

    Every anomaly is drawn. The normal rows share about `size` draws, and so do the unlabelled ones. Half of the draws
    go by exposure. How common a label is, and how exposed, is judged from the last window and the strictly earlier rows
    of this one.

    Args:
        num_rows: Of the whole table.
        size: The draws for each label.
    """

    def __init__(self, num_rows: int, size: int) -> None:
        self.num_rows = num_rows
        self.size = size
        self._last = {label: np.zeros((3, 1)) for label in (UNLABELLED, NORMAL)}  # the last window's `sums`

    @property
    def least(self) -> float:
        """No row's chance is lower."""
        return self.size / 2 / self.num_rows if self.num_rows > self.size else 1.0

    def add(self, ticks: np.ndarray, labels: np.ndarray, exposures: np.ndarray) -> np.ndarray:
        """The chances of the next window's rows, which are sorted by their `ticks`. All arrays are [n]."""
        chances = np.ones(len(ticks), np.float32)
        for label, last in self._last.items():
            is_own = labels == label
            earlier = np.searchsorted(ticks, ticks[is_own])
            sums = np.zeros((3, len(ticks) + 1))
            np.cumsum([np.ones(len(ticks)), is_own, is_own * exposures], 1, out=sums[:, 1:])
            own = exposures[is_own]
            rows, count, exposure = last + sums[:, earlier]
            scale = self.num_rows / (rows + 1)  # from those rows and this one to the whole table
            by_exposure = np.divide(own, exposure + own, where=own > 0, out=np.zeros(len(own)))
            draws = self.size / scale * np.where(exposure > 0, (1 / (count + 1) + by_exposure) / 2, 1 / (count + 1))
            chances[is_own] = np.where((count + 1) * scale > self.size, draws.clip(max=1), 1)
            self._last[label] = sums[:, -1:].copy()
        return chances
