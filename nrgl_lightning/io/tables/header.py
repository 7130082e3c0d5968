"""Telling a table's header from the titles above it and the rows below it."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from nrgl_lightning.errors import InputError
from nrgl_lightning.io.tables.spelling import EMPTY, PADDING, fold_name

is_value = re.compile(r"(?i)\W*\d[\W\dtze]*").fullmatch  # a number, a date or a time

DATA_MERIT = 1.5  # a row that may be data ranks above a title of one cell, and below any row of two names

Row = Sequence[str]


class EmptyFile(InputError):
    """A file without even a header. Among the parts of a table, it is one with no rows."""


def header_index(rows: Sequence[Row], keys: Collection[str]) -> int:
    """Which of a table's first rows is its header. None of `rows` is blank, and `keys` are likely names.

    The search ends at the first row that fills most of the table's columns: only titles stand above that one. A later
    row counts only if it cannot be data. Of the rows that count, the header is the first with the most names and keys.
    """
    rows = [[fold_name(cell.strip(PADDING)) for cell in row] for row in rows]
    wanted = set(map(fold_name, keys))
    width = Counter(map(len, reversed(rows))).most_common(1)[0][0]
    used = sorted({column for row in rows if len(row) == width for column, cell in enumerate(row) if cell}) or [0]
    cells = [[row[column] if column < len(row) else "" for column in used] for row in rows]
    fits = [used[-1] < len(row) <= width for row in rows]
    full = next((index for index, row in enumerate(cells) if 2 * sum(map(bool, row)) > len(used)), 0)

    def names_values(index: int) -> bool:
        """Whether the row has a word above a column that holds numbers or dates, and no word."""
        columns = zip(*cells[index:], strict=True)
        return any(
            _is_name(top) and any(map(is_value, rest)) and not any(map(_is_name, rest)) for top, *rest in columns
        )

    def is_heading(index: int) -> bool:
        names = cells[index][1:] if cells[index][0] == "" else cells[index]  # pandas leaves the first unnamed
        if not (fits[index] and all(map(_is_name, names))):
            return False
        is_mostly_keys = 2 * len(wanted.intersection(names)) > len(names)
        return is_mostly_keys or not fits[full] or names_values(index)

    def merit(index: int) -> tuple[float, bool]:
        names = set(filter(_is_name, cells[index]))
        count = len(names) + len(names & wanted)
        may_be_data = any(map(is_value, cells[index])) and not names_values(index)
        return min(count, DATA_MERIT) if may_be_data else count, fits[index]

    return max([*range(full + 1), *filter(is_heading, range(full + 1, len(rows)))], key=merit)


def _is_name(cell: str) -> bool:
    return cell not in EMPTY and not is_value(cell)
