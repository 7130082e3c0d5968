"""Small steps on arrays that NumPy lacks."""

import numpy as np
from numpy.typing import ArrayLike


def ranges(start: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The whole numbers of several ranges, one after another.

    Example:
        >>> ranges(np.array([5, 0, 9]), np.array([2, 0, 3])).tolist()
        [5, 6, 9, 10, 11]
    """
    return np.repeat(start - (counts.cumsum() - counts), counts) + np.arange(counts.sum())


def sorted_set(values: ArrayLike) -> np.ndarray:
    """`np.unique` by sorting. Unless it must count, NumPy hashes, which takes 40 times as long on a million keys.

    Example:
        >>> sorted_set([7, 2, 7]).tolist()
        [2, 7]
    """
    return np.unique(values, return_counts=True)[0]


def is_in(values: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """`np.isin` for many `wanted` keys, which NumPy would hash. Both arrays must have the same type.

    Example:
        >>> is_in(np.array([1, 7, 9, 2]), np.array([7, 2, 7])).tolist()
        [False, True, False, True]
    """
    if not len(wanted):
        return np.zeros(values.shape, bool)
    rising = np.sort(wanted)
    return rising.take(np.searchsorted(rising, values), mode="clip") == values
