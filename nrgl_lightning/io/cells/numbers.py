"""Numbers as people write them: 1,234.5, 1.234,5, (20), $5, 12%."""

import re
from dataclasses import replace

import numpy as np

from nrgl_lightning.data.columns import Column
from nrgl_lightning.errors import InputError, option
from nrgl_lightning.io.cells.readings import Fix, complete, disagreement, has_bands, mostly
from nrgl_lightning.io.cells.units import (
    UNIT,
    from_percentages,
    is_currency,
    same_unit,
    unit_in,
    unit_pattern,
    unit_to_read,
    usual_unit,
)
from nrgl_lightning.io.tables.table import TableColumn

MARKS = {"point": ".", "comma": ","}
_GAP = " \u00a0\u202f"


def _plain(mark: str) -> str:
    """A pattern for Python and DuckDB that matches a number as a program writes it."""
    return rf"[-+]?(?:[0-9]+[{mark}]?[0-9]*|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?"


def _styled(mark: str) -> str:
    """A pattern that adds thousands separators and other ways to write a minus."""
    between = f"[{',' if mark == '.' else '.'}{_GAP}'’]"
    in_threes = rf"[1-9][0-9]{{0,2}}(?:{between}[0-9]{{3}})+"
    in_lakhs = rf"[1-9][0-9]?(?:{between}[0-9]{{2}})+{between}[0-9]{{3}}"
    gap = f"[{_GAP}]*"  # where a currency sign stood
    size = rf"{gap}(?:{in_threes}|{in_lakhs}|[0-9]+)(?:[{mark}][0-9]+)?{gap}"
    return rf"{_plain(mark)}|{size}-?|{gap}(?:[-+−–]{size}|\({size}\){gap})"


_STYLED = {name: re.compile(_styled(mark)) for name, mark in MARKS.items()}


def looks_numeric(cells: TableColumn) -> bool:
    """Whether a column of text is meant as numbers, though it may have typos."""
    if not mostly(cells, _is_number):
        return False
    usual = usual_unit(cells)

    def is_no_band(word: str) -> bool:
        unit = unit_in(word)
        other_measure = unit.isalpha() and not is_currency(unit) and not same_unit(unit, usual)
        return _is_number(word) and not other_measure

    return not has_bands(cells, is_no_band)


def parse_numbers(
    cells: TableColumn, column: Column, decimal: str | None, remedy: str, fix: Fix
) -> tuple[Column, np.ndarray]:
    """Read text as float64, and return it after `column` with the rules that it was read by.

    The values settle the decimal mark. Where they leave it open, a newly given `decimal` does, then the rule that
    `column` brings from training, then the table's other columns.
    """
    unit = unit_to_read(cells, column.unit)
    readings = {name: _read(cells, name, unit) for name in _possible_marks(cells) or MARKS}
    in_unit = f" in {unit}" if unit else ""
    readings = complete(cells, readings, f"is not a number{in_unit} like the rest of its column. {remedy}", fix)
    newly_given = decimal if decimal != column.decimal_option else None
    mark = next(iter(readings)) if len(readings) == 1 else newly_given or column.decimal
    unclear = disagreement(readings)
    if mark is None and unclear.any():
        mark = _assumed_mark(cells, readings, int(unclear.argmax()), decimal)
    values = readings[mark or "point"]
    if unit == "%":
        values = from_percentages(cells, values)
    return replace(column, decimal=mark, decimal_option=decimal, unit=unit), values


def shown_mark(cells: TableColumn) -> str | None:
    """The decimal mark that a column's own text proves, if it proves one."""
    possible = _possible_marks(cells) if cells.type == "varchar" else []
    return possible[0] if len(possible) == 1 else None


def _is_number(word: str) -> bool:
    return any(_fits(word, name) for name in MARKS)


def _fits(word: str, name: str) -> bool:
    return bool(_STYLED[name].fullmatch(UNIT.sub("", word, count=1)))


def _possible_marks(cells: TableColumn) -> list[str]:
    return [name for name in MARKS if all(_fits(word, name) for word in cells.sample)]


def _assumed_mark(cells: TableColumn, readings: dict[str, np.ndarray], row: int, decimal: str | None) -> str:
    """The mark for a `row` that both explain and no rule settles. Money is never assumed to have three decimals."""
    usual = _usual_mark(cells)
    if is_currency(usual_unit(cells)):
        for mark in (usual, decimal):
            if mark and not _has_three_decimals(readings, mark, row):
                return mark
    elif usual:
        return usual
    raise _open_mark(cells, readings, row)


def _usual_mark(cells: TableColumn) -> str | None:
    """The mark that other columns show. Failing that, a bare 1.234 is as it seems, unless among semicolons."""
    table = cells.table
    if table.decimal_marks is None:
        table.decimal_marks = set(filter(None, map(shown_mark, table.columns)))
    if len(table.decimal_marks) == 1:
        return next(iter(table.decimal_marks))
    has_comma = any("," in word for word in cells.sample)
    has_unit = usual_unit(cells) not in ("", "%")
    return None if has_comma or has_unit or table.separator == ";" else "point"


def _has_three_decimals(readings: dict[str, np.ndarray], mark: str, row: int) -> bool:
    """Whether `mark` gives the smaller reading of a cell such as 5.577."""
    return any(abs(readings[mark][row]) < abs(values[row]) for values in readings.values())


def _open_mark(cells: TableColumn, readings: dict[str, np.ndarray], row: int) -> InputError:
    """The error for a cell that both marks explain. Its fix is the likelier mark."""
    point_is_decimal = _has_three_decimals(readings, "point", row)
    decimal_comma_is_usual = cells.table.separator == ";" and not is_currency(usual_unit(cells))
    likelier = "comma" if point_is_decimal or decimal_comma_is_usual else "point"
    choices = [f"{option('data.decimal', name)} reads it as {values[row]:g}" for name, values in readings.items()]
    return cells.error(
        row,
        f"could have a decimal mark or a thousands separator: {', and '.join(choices)}.",
        {"data.decimal": likelier},
    )


def _read(cells: TableColumn, name: str, unit: str) -> np.ndarray:
    """The column under the decimal mark `name`, with NaN where a cell does not fit."""
    mark = MARKS[name]
    text = f"regexp_replace({cells.text}, $unit, '', 'g')" if unit else cells.text
    digits = f"replace(regexp_replace({text}, '[^0-9{mark}]', '', 'g'), ',', '.')"
    sign = f"CASE WHEN regexp_matches({text}, '[-−–(]') THEN -1 ELSE 1 END"
    return cells.floats(
        f"CASE WHEN regexp_full_match({text}, $plain) THEN try_cast(replace({text}, ',', '.') AS DOUBLE) "
        f"WHEN regexp_full_match({text}, $styled) THEN {sign} * try_cast({digits} AS DOUBLE) END",
        plain=_plain(mark),
        styled=_STYLED[name].pattern,
        **({"unit": unit_pattern(unit)} if unit else {}),
    )
