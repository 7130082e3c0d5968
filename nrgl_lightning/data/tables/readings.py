"""Choosing among the ways in which a column of text could be read."""

from collections.abc import Callable

import numpy as np

from nrgl_lightning.data.tables.table import TableColumn


def mostly(cells: TableColumn, fits: Callable[[str], object]) -> bool:
    """Whether half of the cells fit, or most of the different values do. The rest then count as typos."""
    counts = [count for word, count in cells.sample.items() if fits(word)]
    return 2 * sum(counts) >= sum(cells.sample.values()) or 2 * len(counts) > len(cells.sample)


def complete(cells: TableColumn, readings: dict[str, np.ndarray], problem: str) -> dict[str, np.ndarray]:
    """The readings that explain every filled cell. If none does, refuse a cell that the best one fails."""
    filled = cells.fetch(cells.filled)
    failures = {name: filled & np.isnan(values) for name, values in readings.items()}
    cells.refuse(min(failures.values(), key=np.count_nonzero), problem)
    return {name: values for name, values in readings.items() if not failures[name].any()}


def disagreement(readings: dict[str, np.ndarray]) -> np.ndarray:
    """The rows on which one or two complete readings differ."""
    values = list(readings.values())
    return (values[0] != values[-1]) & ~np.isnan(values[0])
