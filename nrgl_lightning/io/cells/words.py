"""Columns of words: booleans, categories, and any other fixed vocabulary."""

from collections.abc import Mapping

import numpy as np

from nrgl_lightning.io.cells.readings import Fix, has_bands, mostly
from nrgl_lightning.io.tables.spelling import ALWAYS_EMPTY, BOOLEANS, EMPTY, fold
from nrgl_lightning.io.tables.table import TableColumn

_PAIRS = ({"yes", "no"}, {"y", "n"}, {"t", "f"})


def translate(
    cells: TableColumn, meanings: Mapping[str, float], empty: float, problem: str, fix: Fix = None
) -> np.ndarray:
    """Look each cell up in `meanings`, and refuse any that is neither there nor empty."""
    words, codes = cells.encode()
    vocabulary = dict.fromkeys(EMPTY, empty) | dict(meanings)
    values = np.array([vocabulary.get(fold(word), np.inf) for word in words])[codes]
    cells.refuse(np.isinf(values), problem, fix)
    return values


def looks_boolean(cells: TableColumn) -> bool:
    """Whether a column of text is meant as booleans. Yes, no and maybe are categories, and so are F and M."""
    words = set(map(str.lower, cells.sample))
    if any(words <= pair for pair in _PAIRS):
        return True
    if not mostly(cells, lambda word: word.lower() in ("true", "false")):
        return False
    return not has_bands(cells, lambda word: fold(word) in BOOLEANS)


def parse_booleans(cells: TableColumn, remedy: str, fix: Fix = None) -> np.ndarray:
    """Read a column as 0, 1 or NaN."""
    return translate(cells, BOOLEANS, np.nan, f"is not true or false, yes or no, 1 or 0. {remedy}", fix)


def parse_categories(cells: TableColumn) -> tuple[tuple[str, ...], np.ndarray]:
    """The sorted categories in their standard spelling, and each row's index among them or NaN."""
    words, codes = cells.encode()
    folded = list(map(fold, words))
    categories = tuple(sorted(set(folded) - ALWAYS_EMPTY))
    index = {category: float(i) for i, category in enumerate(categories)}
    return categories, np.array([index.get(word, np.nan) for word in folded])[codes]
