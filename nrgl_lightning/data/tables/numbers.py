"""Numbers as people write them: 1,234.5, 1.234,5, (20), $5, 12%."""

import re
from collections import Counter

import numpy as np

from nrgl_lightning.data.tables.readings import complete, disagreement, mostly
from nrgl_lightning.data.tables.table import TableColumn

MARKS = {"point": ".", "comma": ","}
_UNIT = re.compile(r"[$€£¥₹₩₽%]|(?<=\d)\s[^\W\d]{1,10}$")
_GAP = " \u00a0\u202f"


def _plain(mark: str) -> str:
    return rf"[-+]?(?:[0-9]+[{mark}]?[0-9]*|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?"


def _styled(mark: str) -> str:
    """A pattern for Python and DuckDB that adds thousands separators and other ways to write a minus."""
    between = f"[{',' if mark == '.' else '.'}{_GAP}'’]"
    grouped = rf"[1-9][0-9]{{0,2}}(?:{between}[0-9]{{3}})+|[1-9][0-9]?(?:{between}[0-9]{{2}})+{between}[0-9]{{3}}"
    gap = f"[{_GAP}]*"  # where a currency sign stood
    size = rf"{gap}(?:{grouped}|[0-9]+)(?:[{mark}][0-9]+)?{gap}"
    return rf"{_plain(mark)}|{size}-?|{gap}(?:[-+−–]{size}|\({size}\){gap})"


_STYLED = {name: re.compile(_styled(mark)) for name, mark in MARKS.items()}


def looks_numeric(cells: TableColumn) -> bool:
    """Whether a column of text is meant as numbers, though it may have typos."""
    return mostly(cells, lambda word: any(_fits(word, name) for name in MARKS))


def parse_numbers(cells: TableColumn, decimal: str | None, remedy: str) -> np.ndarray:
    """Read text as float64. The values settle the decimal mark, else `decimal`, else the other columns."""
    unit = _unit(cells)
    readings = {name: _read(cells, name, unit) for name in _possible_marks(cells) or MARKS}
    others = f" in {unit.strip()}" if unit else ""
    readings = complete(cells, readings, f"is not a number{others} like the rest of its column. {remedy}")
    unclear = disagreement(readings)
    if not unclear.any():
        return next(iter(readings.values()))
    if name := decimal or _usual_mark(cells):
        return readings[name]
    raise cells.error(
        int(unclear.argmax()),
        "could have a decimal mark or a thousands separator. Set --data.decimal to point or comma.",
    )


def _fits(word: str, name: str) -> bool:
    return bool(_STYLED[name].fullmatch(_UNIT.sub("", word, count=1)))


def _possible_marks(cells: TableColumn) -> list[str]:
    return [name for name in MARKS if all(_fits(word, name) for word in cells.sample)]


def _usual_mark(cells: TableColumn) -> str | None:
    """The mark that other columns show. Failing that, 1.234 is as it seems, unless among semicolons."""
    table = cells.table
    if table.decimal_marks is None:
        possible = [_possible_marks(other) for other in table.columns if other.type == "varchar"]
        table.decimal_marks = {names[0] for names in possible if len(names) == 1}
    if len(table.decimal_marks) == 1:
        return next(iter(table.decimal_marks))
    has_comma = any("," in word for word in cells.sample)
    return None if has_comma or table.separator == ";" else "point"


def _unit(cells: TableColumn) -> str:
    """The currency sign or unit that most cells carry, or ""."""
    units = Counter({"": 0})
    for word, count in cells.sample.items():
        units[found[0] if (found := _UNIT.search(word)) else ""] += count
    return units.most_common(1)[0][0]


def _read(cells: TableColumn, name: str, unit: str) -> np.ndarray:
    mark = MARKS[name]
    text = f"replace({cells.text}, $unit, '')" if unit else cells.text
    digits = f"replace(regexp_replace({text}, '[^0-9{mark}]', '', 'g'), ',', '.')"
    sign = f"CASE WHEN regexp_matches({text}, '[-−–(]') THEN -1 ELSE 1 END"
    values = cells.floats(
        f"CASE WHEN regexp_full_match({text}, $plain) THEN try_cast(replace({text}, ',', '.') AS DOUBLE) "
        f"WHEN regexp_full_match({text}, $styled) THEN {sign} * try_cast({digits} AS DOUBLE) END",
        plain=_plain(mark),
        styled=_STYLED[name].pattern,
        **({"unit": unit} if unit else {}),
    )
    return values / 100 if unit == "%" else values
