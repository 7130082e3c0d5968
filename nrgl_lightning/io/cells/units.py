"""The currency sign, percent sign or word that a column's numbers carry."""

import re
from collections import Counter

import numpy as np

from nrgl_lightning.io.tables.spelling import quote
from nrgl_lightning.io.tables.table import TableColumn

UNIT = re.compile(r"[$€£¥₹₩₽%]|(?<=\d)\s[^\W\d]{1,10}$")
MIN_WORD_LENGTH = 3  # a shorter unit is a symbol, whose case and final s matter: mW and MW, m and ms
MIN_BARE_PERCENTAGE = 2  # a smaller number may well be a fraction, as 1.5 is for 150%
_CURRENCY = re.compile(r"[$€£¥₹₩₽]|[A-Z]{3}|(?i:kr|zł|kč|ft|fr|lei|eur|usd|gbp|chf|euros?|dollars?)")


def unit_in(word: str) -> str:
    """The unit of one cell, or ""."""
    found = UNIT.search(word)
    return found[0].strip() if found else ""


def usual_unit(cells: TableColumn) -> str:
    """The unit that most cells carry, or "". A bare 0 is the same in any unit, and does not count."""
    units = Counter({"": 0})
    for word, count in cells.sample.items():
        if word != "0":
            units[unit_in(word)] += count
    return units.most_common(1)[0][0]


def is_currency(unit: str) -> bool:
    """Whether the unit is a currency's sign, code or name."""
    return bool(_CURRENCY.fullmatch(unit))


def same_unit(one: str, other: str) -> bool:
    """Whether two spellings name one unit, as `month` and `Months` do."""
    return _stem(one) == _stem(other)


def unit_pattern(unit: str) -> str:
    """A pattern for DuckDB that finds the unit in a cell, in any of its spellings."""
    if UNIT.fullmatch(unit):  # a sign, which may stand on either side
        return f"[{unit}]"
    word = unit if len(unit) < MIN_WORD_LENGTH else f"(?i:{re.escape(unit)}|{re.escape(_stem(unit))}s?)"
    return rf"[\s\pZ]{word}$"


def unit_to_read(cells: TableColumn, trained: str | None) -> str:
    """The unit in which to read a column. `trained` is the one that a model knows, and any other is refused."""
    if trained is None:
        return usual_unit(cells)
    if not trained and is_currency(usual_unit(cells)):  # a spreadsheet's format, which leaves the numbers as they are
        return usual_unit(cells)
    for word in cells.sample:
        unit = unit_in(word)
        if unit and not same_unit(unit, trained):
            known = f"in {quote(trained)}" if trained else "without a unit"
            cells.refuse(
                cells.fetch(f"coalesce({cells.text} = $word, false)", word=word),
                f"is in {quote(unit)}, but the model was trained on numbers {known}. Convert it, and write it so.",
            )
    return trained


def from_percentages(cells: TableColumn, values: np.ndarray) -> np.ndarray:
    """Percentages as fractions. Small numbers without any percent sign are refused: they may be fractions already."""
    sizes = np.abs(values)
    signed = any("%" in word for word in cells.sample)
    if not signed and (sizes > 0).any() and np.median(sizes[sizes > 0]) < MIN_BARE_PERCENTAGE:
        cells.refuse(
            (sizes > 0) & (sizes < MIN_BARE_PERCENTAGE),
            "could be a percentage or a fraction, and the model was trained on percentages. "
            "Write the column as text with percent signs, such as 5%.",
        )
    return values / 100


def _stem(unit: str) -> str:
    return unit if len(unit) < MIN_WORD_LENGTH else unit.lower().removesuffix("s")
