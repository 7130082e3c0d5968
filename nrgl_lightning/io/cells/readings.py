"""Choosing among the ways in which a column of text could be read."""

import re
from collections.abc import Callable, Mapping

import numpy as np

from nrgl_lightning.data.categories import MAX_LISTED, MIN_LISTED_ROWS
from nrgl_lightning.io.tables.table import TableColumn

Fix = Mapping[str, object] | None  # the options that get past a problem

MAX_TYPO_SHARE = 0.02  # a word that fills more of a column than this is no slip of the hand
_BAND = re.compile(r"(?i)^(?:[<>≤≥]=?|over|under|above|below|up to|(?:more|less) than) ?\D?\d|\d ?\+|\d or \w+$")
_BROKEN_NUMBER = re.compile(r"#.*|Err:\d+|(?i:[-+]?inf(?:inity)?)|[-+\d.,OoIl]*\d[.,]?[OoIl][\d.,OoIl]*|[OoIl][\d.,]+")


def mostly(cells: TableColumn, fits: Callable[[str], object]) -> bool:
    """Whether half of the cells fit, or most of the different values do. The rest then count as typos."""
    counts = [count for word, count in cells.sample.items() if fits(word)]
    return 2 * sum(counts) >= sum(cells.sample.values()) or 2 * len(counts) > len(cells.sample)


def has_bands(cells: TableColumn, fits: Callable[[str], object]) -> bool:
    """Whether the column has few values, of which one that does not fit is meant, as `over 5` is beside `4`."""
    if len(cells.sample) > MAX_LISTED:
        return False
    common = max(MIN_LISTED_ROWS, MAX_TYPO_SHARE * sum(cells.sample.values()))
    for word, count in cells.sample.items():
        if fits(word) or _BROKEN_NUMBER.fullmatch(word):
            continue
        if count >= common or _BAND.search(word):
            return True
    return False


def complete(cells: TableColumn, readings: dict[str, np.ndarray], problem: str, fix: Fix) -> dict[str, np.ndarray]:
    """The readings that explain every filled cell. If none does, refuse a cell that the best one fails."""
    filled = cells.fetch(cells.filled)
    failures = {name: filled & np.isnan(values) for name, values in readings.items()}
    cells.refuse(min(failures.values(), key=np.count_nonzero), problem, fix)
    return {name: values for name, values in readings.items() if not failures[name].any()}


def disagreement(readings: dict[str, np.ndarray]) -> np.ndarray:
    """The rows on which one or two complete readings differ."""
    values = list(readings.values())
    return (values[0] != values[-1]) & ~np.isnan(values[0])
