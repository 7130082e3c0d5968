"""One table from the rows of its parts. Columns are matched by name, and no cell loses a digit."""

from collections.abc import Sequence

import numpy as np

from nrgl_lightning.data.clock import EXACT_WHOLE
from nrgl_lightning.errors import InputError, option
from nrgl_lightning.io.tables.spelling import quote
from nrgl_lightning.io.tables.table import DATES, FLOATS, INTEGERS, Table, TableColumn

LABEL_LIST_COLUMNS = 4  # an id, a label, its time and a remark
PARTS_AT_ONCE = 100  # in one statement, which DuckDB limits in depth

Key = tuple[str, int]  # a folded name, and how many columns of that name stand before this one


def stack(table: Table, parts: Sequence[Table]) -> None:
    """Fill `table` with the rows of `parts`, which leave the database. A part without rows may have any columns."""
    table.notes += [note for part in parts for note in part.notes]
    parts = [part for part in parts if part.num_rows] or parts[:1]
    columns = list(map(_by_key, parts))
    _check_columns(parts, columns)
    selections: list[list[str]] = [[] for _ in parts]
    for number, key in enumerate(dict.fromkeys(key for own in columns for key in own)):
        pieces = [own[key] for own in columns if key in own]
        kind, cast = _shared_type(pieces, table.notes)
        unit = next((piece.units_a_second for piece in pieces if piece.units_a_second), None)
        zone = _shared_zone(pieces, f"zone{number}") if kind.startswith("timestamp") else None
        table.columns.append(TableColumn(table, f"c{number}", pieces[0].name, kind, unit, zone=zone))
        for selection, own in zip(selections, columns, strict=True):
            piece = own.get(key)
            selection.append(f"{_cells(piece, cast)} AS c{number}")
            if zone == f"zone{number}":
                selection.append(f"{(piece and piece.zone) or 'NULL'}::VARCHAR AS {zone}")

    queries = [f"SELECT {', '.join(cells)} FROM {part.sql}" for cells, part in zip(selections, parts, strict=True)]
    for start in range(0, len(parts), PARTS_AT_ONCE):
        action = f"INSERT INTO {table.sql}" if start else f"CREATE TABLE {table.sql} AS"
        drops = "".join(f"; DROP TABLE {part.sql}" for part in parts[start : start + PARTS_AT_ONCE])
        table.database.execute(f"{action} {' UNION ALL '.join(queries[start : start + PARTS_AT_ONCE])}{drops}")

    table.set_parts([part.num_rows for part in parts], [part.trace for part in parts])
    # Files of one layout are loaded together, so one of `parts` may hold several.
    inner = [np.zeros(part.num_rows, np.int32) if part.part_numbers is None else part.part_numbers for part in parts]
    firsts = np.cumsum([0, *(numbers.max(initial=0) + 1 for numbers in inner[:-1])])
    table.part_numbers = np.concatenate([first + numbers for first, numbers in zip(firsts, inner, strict=True)])
    separators = [part.separator for part in parts]
    table.separator = ";" if ";" in separators else separators[0]  # semicolons are a sign of decimal commas


def _by_key(part: Table) -> dict[Key, TableColumn]:
    return {(name, count): cells for name, group in part.by_name.items() for count, cells in enumerate(group)}


def _check_columns(parts: Sequence[Table], columns: Sequence[dict[Key, TableColumn]]) -> None:
    """Refuse a part that lacks a named column of another. JSON Lines may leave out fewer than half."""
    owners = {key: cells for own in reversed(columns) for key, cells in own.items() if key[0]}
    for part, own in zip(parts, columns, strict=True):
        lacking = [cells for key, cells in owners.items() if key not in own]
        if not lacking or (part.omits_empty_columns and 2 * len(lacking) < len(owners)):
            continue
        other = lacking[0].table
        remedy = "Give all parts the same columns, or name only those that belong together."
        if ", sheet " in part.origin:
            remedy = "Give all sheets the same columns, or save each table as a file of its own."
        narrow, wide = sorted((part, other), key=lambda table: len(table.columns))
        if len(narrow.columns) <= LABEL_LIST_COLUMNS and len(narrow.columns) < len(wide.columns):
            remedy += f" If {narrow.origin} lists labels, keep it apart, and name it with {option('data.labels')}."
        raise InputError(
            f"{part.origin}: has no column {quote(lacking[0].name)}, which {other.origin} has, "
            f"so they are not parts of one table. {remedy}"
        )


def _shared_type(pieces: Sequence[TableColumn], notes: list[str]) -> tuple[str, str]:
    """The type of a stacked column, as `TableColumn` names it and as SQL. A piece without values has no say."""
    if len({piece.storage for piece in pieces}) > 1:
        pieces = [piece for piece in pieces if _count(piece, piece.filled)] or pieces[:1]
    kinds = {piece.type for piece in pieces}
    if len({piece.storage for piece in pieces}) == 1:
        return pieces[0].type, pieces[0].storage
    if kinds <= set(DATES):
        return "timestamp", "TIMESTAMP"
    if kinds <= set(INTEGERS):
        return ("bigint", "BIGINT") if kinds.isdisjoint(("ubigint", "hugeint", "uhugeint")) else ("hugeint", "HUGEINT")
    numbers = [piece for piece in pieces if piece.type in (*INTEGERS, *FLOATS, "decimal")]
    long = [piece for piece in numbers if _count(piece, _is_long(piece))]
    if len(numbers) == len(pieces) and (not long or kinds <= set(FLOATS)):
        return "double", "DOUBLE"
    for piece in long:
        if piece.type in FLOATS:
            piece.refuse(
                piece.fetch(_is_long(piece)),
                "is stored as a float, which has lost digits that other parts keep. Export the column as text.",
            )
    padded = (piece for piece in pieces if numbers and _count(piece, f"regexp_full_match({piece.text}, '0[0-9]+')"))
    if text := next(padded, None):
        notes.append(
            f"Column {quote(text.name)} has leading zeros in {text.table.origin}, but is stored as numbers in "
            f"{numbers[0].table.origin}. As an id or a link, 007 is not 7."
        )
    return "varchar", "VARCHAR"


def _shared_zone(pieces: Sequence[TableColumn], further_column: str) -> str:
    """The `TableColumn.zone` of stacked times: the name that all pieces have, or else the `further_column`."""
    zone, *others = {piece.zone for piece in pieces}
    return zone if zone and zone.startswith("'") and not others else further_column


def _is_long(piece: TableColumn) -> str:
    return f"coalesce(abs({piece.sql}::DOUBLE) >= {EXACT_WHOLE} AND isfinite({piece.sql}::DOUBLE), false)"


def _count(piece: TableColumn, condition: str) -> int:
    return piece.table.database.execute(f"SELECT count(*) FROM {piece.table.sql} WHERE {condition}").fetchall()[0][0]


def _cells(piece: TableColumn | None, cast: str) -> str:
    """SQL for a piece as the type `cast`. Only a piece without values can fail to have that type."""
    if piece is None:
        return f"NULL::{cast}"
    if piece.storage == cast:
        return piece.sql
    return piece.written if cast == "VARCHAR" else f"CASE WHEN {piece.filled} THEN try_cast({piece.sql} AS {cast}) END"
