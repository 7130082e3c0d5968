"""Trees as arrays, which need no tree library to score."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
import torch
from numba import njit

from nrgl_lightning.errors import InputError
from nrgl_lightning.features.numeric import LARGEST
from nrgl_lightning.features.table import FeatureTable
from nrgl_lightning.utils.compiled import compiled, on_threads

BLOCK_ROWS = 1024  # The features of this many rows stay in the processor's cache while all trees read them.
FEW_ROWS = 8  # fewer than this walk the trees one by one


@dataclass
class Forest:
    """Each fold's logit is `base` plus the value of the leaf that a row reaches in each of the fold's trees.

    The nodes of all trees lie in the same arrays, tree after tree. A node's children are neighbours, and come after it.
    """

    base: np.ndarray  # float64 [folds]
    fold: np.ndarray  # int32 [trees]
    root: np.ndarray  # int32 [trees]
    column: np.ndarray  # int32 [nodes]
    threshold: np.ndarray  # float32 [nodes]: a greater value goes right. Infinite at a leaf or a category
    missing_right: np.ndarray  # bool [nodes]: where NaN goes
    codes_right: np.ndarray  # int64 [nodes]: at a split on a category, a bit for each code that goes right. Else 0
    left: np.ndarray  # int32 [nodes]. A leaf leads to itself
    value: np.ndarray  # float32 [nodes]: a leaf's output, or the mean over the training rows that reach the node

    @classmethod
    def join(cls, base: np.ndarray, parts: Sequence[Self]) -> Self:
        """The trees of all `parts`, on another `base`."""
        arrays = []
        start = 0
        for part in parts:
            arrays.append(vars(part) | {"root": part.root + start, "left": part.left + start})
            start += len(part.left)
        return cls(**{name: np.concatenate([one[name] for one in arrays]) for name in arrays[0]} | {"base": base})

    def outputs(self, x: np.ndarray) -> np.ndarray:
        """What the trees add to `base` for the rows of a `tree_matrix`: [n, folds]."""
        self._check_width(x)
        add_leaves = _leaves_by_row if len(x) < FEW_ROWS else _leaves_by_split
        outputs = np.empty((len(x), len(self.base)))

        def fill(start: int) -> None:
            block = np.ascontiguousarray(x[start : start + BLOCK_ROWS].T)
            total = np.zeros((len(self.base), block.shape[1]))
            add_leaves(block, self.fold, self.root, *self._nodes, total)
            outputs[start : start + BLOCK_ROWS] = total.T

        on_threads(fill, range(0, len(x), BLOCK_ROWS), torch.get_num_threads())
        return outputs

    def contributions(self, x: np.ndarray) -> np.ndarray:
        """Each split on a row's path credits its feature with the change in the mean output (Saabas's method)."""
        self._check_width(x)
        total = np.zeros(x.shape)
        _add_paths(x, self.root, *self._nodes, total)
        return total / len(self.base)

    def state(self) -> dict[str, Any]:
        """The arrays as tensors."""
        return {name: torch.from_numpy(values) for name, values in vars(self).items()}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """The inverse of `state`."""
        return cls(**{field.name: state[field.name].numpy() for field in fields(cls)})

    def __post_init__(self) -> None:
        """The walks check no bounds, so trees that lead outside themselves are refused here."""
        place = np.arange(len(self.left))
        is_leaf = (self.left == place) & (self.threshold == np.inf) & ~self.missing_right & (self.codes_right == 0)
        tree = np.searchsorted(self.root, place, side="right")
        valid = (
            len({len(values) for values in self._nodes}) == 1
            and len(self.fold) == len(self.root)
            and (is_leaf | ((self.left > place) & (self.left < len(place) - 1))).all()
            and (self.column >= 0).all()
            and np.isin(self.root, place).all()
            and (np.diff(self.root) > 0).all()
            and (tree == np.searchsorted(self.root, self.left + ~is_leaf, side="right")).all()
            and np.isin(self.fold, range(len(self.base))).all()
        )
        if not valid:
            raise _damaged()

    @property
    def _nodes(self) -> tuple[np.ndarray, ...]:
        return self.column, self.threshold, self.missing_right, self.codes_right, self.left, self.value

    def _check_width(self, x: np.ndarray) -> None:
        if self.column.max(initial=-1) >= x.shape[1]:
            raise _damaged()


def tree_matrix(table: FeatureTable, rows: np.ndarray) -> np.ndarray:
    """Float32 [n, features]. In a category, an empty cell has the code after all others."""
    own = table.x[rows].clip(-LARGEST, LARGEST).astype(np.float32)
    codes = table.num_categories[: own.shape[1]]
    own = np.where(np.isnan(own) & (codes > 0), codes.astype(np.float32), own)
    return own if table.derived is None else np.hstack([own, table.derived[rows]])


def _damaged() -> InputError:
    return InputError("The checkpoint's trees are damaged. Copy it again, or train again.")


@njit(inline="always")
def _goes_right(cell: float, threshold: float, missing_right: bool, codes_right: int) -> bool:
    if codes_right:
        return (codes_right >> (np.int64(cell) & 63)) & 1 == 1
    return (cell > threshold) | (np.isnan(cell) & missing_right)


@compiled
def _leaves_by_row(
    x: np.ndarray,
    fold: np.ndarray,
    root: np.ndarray,
    column: np.ndarray,
    threshold: np.ndarray,
    missing_right: np.ndarray,
    codes_right: np.ndarray,
    left: np.ndarray,
    value: np.ndarray,
    total: np.ndarray,
) -> None:
    """Add the leaves that the rows of `x` [columns, n] reach to `total` [folds, n]."""
    for row in range(x.shape[1]):
        for tree, node in enumerate(root):
            while left[node] != node:
                node = left[node] + _goes_right(
                    x[column[node], row], threshold[node], missing_right[node], codes_right[node]
                )
            total[fold[tree], row] += value[node]


@compiled
def _leaves_by_split(
    x: np.ndarray,
    fold: np.ndarray,
    root: np.ndarray,
    column: np.ndarray,
    threshold: np.ndarray,
    missing_right: np.ndarray,
    codes_right: np.ndarray,
    left: np.ndarray,
    value: np.ndarray,
    total: np.ndarray,
) -> None:
    """The sums of `_leaves_by_row`, in vector instructions. Each split moves all rows that stand at it."""
    at = np.empty(x.shape[1], np.int32)
    ends = np.append(root[1:], len(left))
    for tree in range(len(root)):
        at[:] = root[tree]
        for node in range(root[tree], ends[tree]):
            if left[node] == node:
                continue
            here = np.int32(node)
            step = left[node] - here
            cells = x[column[node]]
            limit = threshold[node]
            nan_right = missing_right[node]
            codes = codes_right[node]
            if codes:
                for row in range(len(at)):
                    at[row] += np.int32(at[row] == here) * np.int32(step + _goes_right(cells[row], limit, False, codes))
                continue
            for row in range(len(at)):
                at[row] += np.int32(at[row] == here) * np.int32(step + _goes_right(cells[row], limit, nan_right, 0))
        sums = total[fold[tree]]
        for row in range(len(at)):
            sums[row] += value[np.uint32(at[row])]


@compiled
def _add_paths(
    x: np.ndarray,
    root: np.ndarray,
    column: np.ndarray,
    threshold: np.ndarray,
    missing_right: np.ndarray,
    codes_right: np.ndarray,
    left: np.ndarray,
    value: np.ndarray,
    total: np.ndarray,
) -> None:
    for row in range(len(x)):
        for node in root:
            while left[node] != node:
                child = left[node] + _goes_right(
                    x[row, column[node]], threshold[node], missing_right[node], codes_right[node]
                )
                total[row, column[node]] += value[child] - value[node]
                node = child
