"""Finding rows that two stray quotation marks have turned into the text of one cell."""

import re
from collections.abc import Sequence

from nrgl_lightning.io.tables.spelling import PADDING
from nrgl_lightning.io.tables.table import Table, TableColumn

SAMPLE_ROWS = 200  # enough to show what the cells of each column look like
_TRAITS = (re.compile(r"\d"), re.compile(r"[^\W\d]"), re.compile(" "))  # digits, letters and spaces

Shape = tuple[bool, ...]


def check_swallowed_rows(table: Table, separator: str) -> None:
    """Refuse a cell whose lines look like rows of the table. Other cells may span several lines."""
    tests = ", ".join(f"bool_or(contains({cells.sql}, chr(10)))" for cells in table.columns)
    multiline = table.database.execute(f"SELECT {tests} FROM {table.sql}").fetchall()[0]
    if not any(multiline):
        return
    sample = table.database.execute(f"FROM {table.sql} LIMIT {SAMPLE_ROWS}").fetchall()
    shapes = [set(map(_shape, filter(None, column))) for column in zip(*sample, strict=True)]
    for position, cells in enumerate(table.columns):
        if not multiline[position]:
            continue
        for row, text in _suspects(cells, separator):
            if _looks_like_rows(text, separator, position, shapes):
                swallowed = text.count("\n")
                raise cells.error(
                    row,
                    f"starts with a quotation mark that is closed only {swallowed:,} line(s) later, so it swallows "
                    'what look like rows. Remove the stray marks, or write each as "" inside a quoted cell.',
                )


def _suspects(cells: TableColumn, separator: str) -> list[tuple[int, str]]:
    """The cells with a line break and with enough separators for a whole row."""
    table = cells.table
    separators = f"length({cells.sql}) - length(replace({cells.sql}, $separator, ''))"
    query = (
        f"SELECT rowid, {cells.sql} FROM {table.sql} "
        f"WHERE contains({cells.sql}, chr(10)) AND {separators} >= {len(table.columns) - 1} ORDER BY rowid"
    )
    return table.database.execute(query, {"separator": separator}).fetchall()


def _looks_like_rows(text: str, separator: str, position: int, shapes: Sequence[set[Shape]]) -> bool:
    """Whether most lines of a cell have the table's width, and most of their cells resemble their columns."""
    width = len(shapes)
    # The first line lacks the cells before the opening mark, and the last those after the closing mark.
    padded = separator * position + text + separator * (width - 1 - position)
    lines = [line.split(separator) for line in padded.split("\n")]
    rows = [line for line in lines if len(line) == width]
    if 2 * len(rows) <= len(lines):
        return False
    resemblances = []
    for row in rows:
        for index, cell in enumerate(row):
            if index != position and cell.strip(PADDING):
                resemblances.append(_shape(cell) in shapes[index])
    return 2 * sum(resemblances) > len(resemblances)


def _shape(cell: str) -> Shape:
    return tuple(bool(trait.search(cell.strip(PADDING))) for trait in _TRAITS)
