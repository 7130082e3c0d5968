"""Memory for entities and pairs that keep coming."""

import numpy as np

from nrgl_lightning.data.bags import NO_KEY
from nrgl_lightning.utils.compiled import compiled

NO_RECORD = -1  # as in the history kernel
FIRST_SLOTS = 1024  # a power of two, as every later size is
FULL = 0.75  # The table grows once this share of its slots is taken.
GROWTH = 1.25  # of the memory, which is resized in place


class Records:
    """Records of int64 cells, each found by a well-mixed uint64 key.

    Attributes:
        memory: The cells of all records. `places` may move it.
    """

    def __init__(self) -> None:
        self.memory = np.zeros(0, np.int64)
        self._size = 0
        self._count = 0
        self._slots = np.zeros((FIRST_SLOTS, 2), np.int64)  # a key and its place

    def places(self, keys: np.ndarray, blank: np.ndarray) -> np.ndarray:
        """Where each key's record starts, or NO_RECORD for NO_KEY. A new key gets a copy of `blank`."""
        keys = np.ascontiguousarray(keys).view(np.int64)
        places = np.empty(len(keys), np.int64)
        start = self._size
        done = 0
        while True:
            room = int(FULL * len(self._slots)) - self._count
            found, new = _find(self._slots, keys[done:], places[done:], self._size, len(blank), room)
            done, self._count, self._size = done + found, self._count + new, self._size + new * len(blank)
            if done == len(keys):
                break
            self._slots = _doubled(self._slots)
        if self._size > len(self.memory):
            self.memory.resize(int(GROWTH * self._size), refcheck=False)
        self.memory[start : self._size].reshape(-1, len(blank))[:] = blank
        return places


@compiled
def _find(slots: np.ndarray, keys: np.ndarray, places: np.ndarray, size: int, width: int, room: int) -> tuple[int, int]:
    """Fill in `places` until `room` keys are new. Returns how many keys were found, and how many of them are new."""
    mask = len(slots) - 1
    new = 0
    for index, key in enumerate(keys):
        if key == NO_KEY:
            places[index] = NO_RECORD
            continue
        slot = key & mask
        while slots[slot, 0] != key and slots[slot, 0] != NO_KEY:
            slot = (slot + 1) & mask
        if slots[slot, 0] == NO_KEY:
            if new == room:
                return index, new
            slots[slot, 0], slots[slot, 1] = key, size + new * width
            new += 1
        places[index] = slots[slot, 1]
    return len(keys), new


@compiled
def _doubled(slots: np.ndarray) -> np.ndarray:
    larger = np.zeros((2 * len(slots), 2), np.int64)
    mask = len(larger) - 1
    for index in range(len(slots)):
        if slots[index, 0] != NO_KEY:
            slot = slots[index, 0] & mask
            while larger[slot, 0] != NO_KEY:
                slot = (slot + 1) & mask
            larger[slot, 0], larger[slot, 1] = slots[index, 0], slots[index, 1]
    return larger
