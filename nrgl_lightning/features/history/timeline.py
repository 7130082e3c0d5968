"""Steps that can be taken in any order, by undoing those that come after a late one."""

import heapq
from collections import deque
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from nrgl_lightning.features.history.kernel import RECORDS, ROW, TICK, Program, sweep
from nrgl_lightning.features.history.records import Records

STRIDE_STEPS = 64  # a late step undoes at most about this many steps more than it must


class Step(NamedTuple):
    """One row of the kernel's `steps` and `values`. Steps sort by tick, and then by kind."""

    integers: tuple[int, ...]
    values: tuple[float, ...]


class Stride(NamedTuple):
    """Steps of whole ticks that were taken together, and what the cells that they wrote held before."""

    steps: list[Step]
    cells: np.ndarray
    before: np.ndarray


class Timeline:
    """An undo log over `records`: the steps taken lately, and those still to take.

    Args:
        program: What the kernel keeps and reads.
        records: The memory that steps write.
        waiting: Steps that are later than all that `records` holds.
    """

    def __init__(self, program: Program, records: Records, waiting: Iterable[Step]) -> None:
        self.program = program
        self.records = records
        self.taken: deque[Stride] = deque()
        self.waiting = sorted(waiting)  # a heap

    def insert(self, step: Step) -> None:
        self.undo(step.integers[TICK])
        heapq.heappush(self.waiting, step)

    def remove(self, steps: Sequence[Step]) -> bool:
        """Take out distinct steps as if they had never come. If one is not there, take out none and return False."""
        if not steps:
            return True
        self.undo(min(step.integers[TICK] for step in steps))
        waiting = list(self.waiting)
        for step in steps:
            for index, other in enumerate(waiting):
                if other.integers == step.integers and np.array_equal(other.values, step.values, equal_nan=True):
                    del waiting[index]
                    break
            else:
                return False
        heapq.heapify(waiting)
        self.waiting = waiting
        return True

    def seek(self, tick: int) -> None:
        """Make the records hold exactly the steps before `tick`."""
        self.undo(tick)
        while self.waiting and self.waiting[0].integers[TICK] < tick:
            steps = [heapq.heappop(self.waiting)]
            while self.waiting:
                limit = tick if len(steps) < STRIDE_STEPS else steps[-1].integers[TICK] + 1
                if self.waiting[0].integers[TICK] >= limit:
                    break
                steps.append(heapq.heappop(self.waiting))
            integers, values = as_arrays(steps)
            cells = self.records.own_cells(integers[:, RECORDS:])
            self.taken.append(Stride(steps, cells, self.records.memory[cells]))
            self.run(integers, values)

    def undo(self, tick: int) -> None:
        """Undo the strides that reach `tick`, or go beyond it."""
        while self.taken and self.taken[-1].steps[-1].integers[TICK] >= tick:
            stride = self.taken.pop()
            self.records.memory[stride.cells] = stride.before
            for step in stride.steps:
                heapq.heappush(self.waiting, step)

    def settle(self, tick: int) -> None:
        """Forget how to undo the strides before `tick`."""
        while self.taken and self.taken[0].steps[-1].integers[TICK] < tick:
            self.taken.popleft()

    def run(self, steps: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Pass steps to the kernel, with no way to undo them. Returns the features of each query and event."""
        steps[:, ROW] = np.arange(len(steps))
        out = np.empty((len(steps), len(self.program.readings)), np.float32)
        sweep(self.program, self.records.memory, steps, values, out)
        return out


def as_arrays(steps: list[Step]) -> tuple[np.ndarray, np.ndarray]:
    """The kernel's `steps` and `values`."""
    return np.array([step.integers for step in steps], np.int64), np.array([step.values for step in steps], np.float64)


def as_steps(steps: np.ndarray, values: np.ndarray) -> list[Step]:
    """The inverse of `as_arrays`, but for ROW, which is 0 until a step is taken."""
    steps = steps.copy()
    steps[:, ROW] = 0
    return [Step(tuple(integers), tuple(pair)) for integers, pair in zip(steps.tolist(), values.tolist(), strict=True)]
