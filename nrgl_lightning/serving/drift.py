"""The latest scored rows, to be compared with those of training."""

from collections import deque

import numpy as np

from nrgl_lightning.changes.drift import Subject
from nrgl_lightning.data.graph import NO_ENTITY
from nrgl_lightning.features.table import FeatureTable
from nrgl_lightning.models.ensemble import Ensemble

WINDOW = 5000  # rows: enough to see the highest scores double


class RecentRows:
    """Keeps the last WINDOW rows in memory. Threads may share it."""

    def __init__(self, ensemble: Ensemble) -> None:
        self._reference = ensemble.reference
        self._columns = [column.name for column in ensemble.pipeline.inputs.columns]
        self._entities = [name for name in ensemble.schema.entities if name in ensemble.pipeline.inputs.relations]
        self._rows: deque[list[float]] = deque(maxlen=WINDOW)

    def note(self, table: FeatureTable, score: float) -> None:
        """Keep a row's cells, whether each entity is filled in, whether each is new, and its score."""
        degrees = table.degrees()
        is_filled = [table.entities[name][0] != NO_ENTITY for name in self._entities]
        is_new = [filled and not degrees[name][0] for name, filled in zip(self._entities, is_filled, strict=True)]
        self._rows.append([*table.x[0].tolist(), *(1 if one else np.nan for one in is_filled), *is_new, score])

    def changes(self) -> dict[Subject, str]:
        """A line on each thing that is watched, which is empty unless it has clearly changed."""
        rows = np.array(self._rows.copy(), np.float64)
        if self._reference is None or not len(rows):
            return {}
        cells = dict(zip([*self._columns, *self._entities], rows.T, strict=False))
        x = np.column_stack(
            [rows[:, :0], *(cells.get(one.name, rows[:, 0] * np.nan) for one in self._reference.columns)]
        )
        shares = dict(zip(self._entities, rows[:, len(cells) : -1].mean(0), strict=True))
        return self._reference.by_subject(x, rows[:, -1], shares)
