"""Small steps on arrays that NumPy lacks."""

import numpy as np


def ranges(start: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The whole numbers of several ranges, one after another.

    Example:
        >>> ranges(np.array([5, 0, 9]), np.array([2, 0, 3])).tolist()
        [5, 6, 9, 10, 11]
    """
    return np.repeat(start - (counts.cumsum() - counts), counts) + np.arange(counts.sum())
