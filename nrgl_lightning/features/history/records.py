"""The kernel's memory for entities and pairs that keep coming."""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np

from nrgl_lightning.data.graph import NO_ENTITY
from nrgl_lightning.features.history.batch import CODE_BITS, Batch
from nrgl_lightning.features.history.kernel import NO_RECORD
from nrgl_lightning.features.history.layout import Layout

GROWTH = 2  # so that making a record takes constant time on average


class Records:
    """Records by their codes. `memory` starts with a blank of each key, which stands in for all that are unseen.

    Args:
        layout: The records that the features need.
        names: The entities, in the order in which their codes are given.
    """

    def __init__(self, layout: Layout, names: Sequence[str]) -> None:
        self.blanks = list(layout.blanks.values())
        self.memory = np.concatenate(self.blanks)
        self.size = len(self.memory)
        self._blank_places = (np.cumsum(layout.widths) - layout.widths).tolist()
        self._places: list[dict[int, int]] = [{} for _ in self.blanks]
        keys = list(layout.blanks)
        self._views = [(keys.index(view.key), [names.index(name) for name in view.by]) for view in layout.views]

    @classmethod
    def from_batch(cls, layout: Layout, names: Sequence[str], batch: Batch) -> Self:
        """The records of a batch, whose memory they share."""
        records = cls(layout, names)
        records.memory = batch.memory
        records.size = len(batch.memory)
        records._places = [dict(zip(batch.codes[key].tolist(), batch.places[key], strict=True)) for key in batch.codes]
        return records

    def find(self, codes: Sequence[int], create: bool) -> list[int]:
        """Where an event's records are, for each view. `create` gives the unseen ones a record of their own."""
        places = []
        for key, positions in self._views:
            joint = 0
            for position in positions:
                joint = joint << CODE_BITS | codes[position]
            if joint <= NO_ENTITY:
                places.append(NO_RECORD)
                continue
            if create and joint not in self._places[key]:
                self._places[key][joint] = self._append(self.blanks[key])
            places.append(self._places[key].get(joint, self._blank_places[key]))
        return places

    def own_cells(self, places: np.ndarray) -> np.ndarray:
        """The cells that steps may write, from their records' places [S, views]. Some may be named twice."""
        cells = [places[:, key, None] + np.arange(len(blank)) for key, blank in enumerate(self.blanks)]
        return np.concatenate([each[each[:, 0] != NO_RECORD] for each in cells], axis=None)

    def check(self, places: np.ndarray) -> None:
        """Raise `ValueError` unless these records have this layout, and hold all of the steps' places [S, views]."""
        blanks = np.concatenate(self.blanks)
        if not np.array_equal(self.memory[: len(blanks)], blanks):
            raise ValueError("The records have another layout.")
        for (key, _), column in zip(self._views, places.T, strict=True):
            starts = np.concatenate([column[column != NO_RECORD], list(self._places[key].values())])
            if ((starts < len(blanks)) | (starts + len(self.blanks[key]) > self.size)).any():
                raise ValueError("A record lies outside the memory.")

    def arrays(self) -> dict[str, np.ndarray]:
        """A copy of the records, and of each key's codes and places as [records, 2]."""
        arrays = {"memory": self.memory[: self.size].copy()}
        for key, places in enumerate(self._places):
            arrays[f"places_{key}"] = np.array(list(places.items()), np.int64).reshape(-1, 2)
        return arrays

    @classmethod
    def from_arrays(cls, layout: Layout, names: Sequence[str], arrays: Mapping[str, np.ndarray]) -> Self:
        """The inverse of `arrays`."""
        records = cls(layout, names)
        records.memory = np.array(arrays["memory"], np.int64)
        records.size = len(records.memory)
        records._places = [dict(arrays[f"places_{key}"].tolist()) for key in range(len(records.blanks))]
        return records

    def _append(self, blank: np.ndarray) -> int:
        place = self.size
        self.size += len(blank)
        if self.size > len(self.memory):
            self.memory = np.resize(self.memory, GROWTH * self.size)
        self.memory[place : self.size] = blank
        return place
