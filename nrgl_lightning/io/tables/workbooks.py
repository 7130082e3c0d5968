"""Loading the sheets of an Excel workbook."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Any
from zipfile import is_zipfile

import numpy as np

from nrgl_lightning.data.clock import EXACT_WHOLE
from nrgl_lightning.errors import InputError
from nrgl_lightning.io.tables.archives import check_size, opened_zip
from nrgl_lightning.io.tables.header import EmptyFile, header_index, is_value
from nrgl_lightning.io.tables.limits import HEADER_LINES, MAX_SHEET_CELLS, MAX_WORKBOOK_BYTES
from nrgl_lightning.io.tables.spelling import PADDING, fold_name, listing, quote
from nrgl_lightning.io.tables.table import Table, TableColumn, check_width

EXCEL_WHOLE = 10**15  # Excel keeps 15 digits
AS_CSV = "Save its table as CSV."
_TYPES = {
    int: "DOUBLE",
    float: "DOUBLE",
    bool: "BOOLEAN",
    date: "TIMESTAMP",
    datetime: "TIMESTAMP",
    time: "TIME",
    timedelta: "INTERVAL",
}


@dataclass
class _Sheet:
    name: str
    header: list[str]
    rows: list[list[Any]]  # those below the header that hold anything. An empty cell is ""
    numbers: list[int]  # the number that Excel shows for the header, and then for each row
    has_title: bool

    @property
    def names(self) -> set[str]:
        return set(map(fold_name, self.header)) - {""}


def load_workbook(
    path: Path, origin: str, keys: Collection[str], new_table: Callable[[str], Table]
) -> tuple[list[Table], list[str]]:
    """A table for each sheet of data, and a note on the other sheets."""
    all_names, sheets = _read_sheets(path, origin, keys)
    if not sheets:
        raise EmptyFile(f"{origin}: is empty, or all of its sheets are hidden. Export it again.")
    wanted = set(map(fold_name, keys))
    main = max(sheets, key=lambda sheet: (bool(sheet.names & wanted), len(sheet.rows) * len(sheet.names)))
    kept = {sheet.name: sheet for sheet in sheets if sheet is main or not _holds_notes(sheet, main)}
    tables = []
    for name, sheet in kept.items():
        tables.append(new_table(origin if len(all_names) == 1 else f"{origin}, sheet {quote(name)}"))
        _load_sheet(tables[-1], sheet)
    skipped = [quote(name) for name in all_names if name not in kept]
    return tables, [f"{origin}: skipped sheets that are empty, hidden or notes: {listing(skipped)}."] if skipped else []


def _read_sheets(path: Path, origin: str, keys: Collection[str]) -> tuple[list[str], list[_Sheet]]:
    """The names of all sheets, and the visible sheets that hold anything."""
    from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

    size = path.stat().st_size
    if is_zipfile(path):
        with opened_zip(path, origin) as archive:
            size = sum(member.file_size for member in archive.infolist())
    check_size(origin, size, MAX_WORKBOOK_BYTES, AS_CSV)
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheets = []
            for about in book.sheets_metadata:
                if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible:
                    sheets.append(_split(book.get_sheet_by_name(about.name, load_merged_cells=True), origin, keys))
            return book.sheet_names, list(filter(None, sheets))
    except PasswordError as error:
        raise InputError(f"{origin}: is protected by a password. Save a copy without one.") from error
    except CalamineError as error:
        raise InputError(f"{origin}: cannot be read as a workbook ({error}). Open it in Excel. {AS_CSV}") from error


def _split(sheet: Any, origin: str, keys: Collection[str]) -> _Sheet | None:
    """A sheet's header and rows. Below the header, a merged cell gives its value to each row that it spans."""
    if sheet.height * sheet.width > MAX_SHEET_CELLS:
        raise InputError(
            f"{origin}, sheet {quote(sheet.name)}: spans {sheet.height:,} rows and {sheet.width:,} columns, over the "
            f"limit of {MAX_SHEET_CELLS:,} cells. Clear any stray cell outside its table. {AS_CSV}"
        )
    grid = sheet.to_python(preserve_errors=True)
    filled = [index for index, row in enumerate(grid) if any(map(_text, row))]
    if not filled:
        return None
    first = header_index([list(map(_text, grid[index])) for index in filled[:HEADER_LINES]], keys)
    top, left = sheet.start
    for (start, column), (end, _) in sheet.merged_cell_ranges:
        if filled[first] < start - top < len(grid) and 0 <= column - left < sheet.width:
            for row in grid[start - top : end - top + 1]:
                row[column - left] = grid[start - top][column - left]
    header, *rows = (grid[index] for index in filled[first:])
    return _Sheet(sheet.name, list(map(_text, header)), rows, [top + index + 1 for index in filled[first:]], first > 0)


def _holds_notes(sheet: _Sheet, main: _Sheet) -> bool:
    """Whether a sheet has none of the main sheet's columns, and does not continue its rows without a header."""
    continues = len(sheet.header) == len(main.header) and any(map(is_value, sheet.header))
    return sheet.names.isdisjoint(main.names) and not continues


def _load_sheet(table: Table, sheet: _Sheet) -> None:
    """Fill `table`. A column keeps its type if all of its cells have the same, and is text otherwise."""
    numbers = sheet.numbers
    table.place = lambda row: f"row {numbers[row + 1]}"
    if sheet.has_title:
        table.notes.append(f"{Path(table.origin).name}: the header is row {numbers[0]}; what is above it was skipped.")
    named = [(name, cells) for name, *cells in zip(sheet.header, *sheet.rows, strict=True)]
    named = [(name, cells) for name, cells in named if name or any(map(_text, cells))]
    check_width(table.origin, len(named))
    texts = {f"c{i}": np.array(list(map(_text, cells)), object) for i, (_, cells) in enumerate(named)}
    casts = [f"nullif(c{i}::VARCHAR, '')::{_shared_type(cells)}" for i, (_, cells) in enumerate(named)]
    table.database.register("sheet", texts)
    table.load(table.database.view("sheet").project(", ".join(casts)), [name for name, _ in named], keep_empty=True)
    for column, (_, cells) in zip(table.columns, named, strict=True):
        _check_digits(column, cells)


def _shared_type(cells: Sequence[Any]) -> str:
    types = {_TYPES.get(kind, "VARCHAR") for kind in {type(cell) for cell in cells if cell != ""}}
    return types.pop() if len(types) == 1 else "VARCHAR"


def _check_digits(column: TableColumn, cells: Sequence[Any]) -> None:
    """Refuse long numbers, unless their last digits show that Excel has not rounded them."""
    sizes = np.array([abs(cell) if type(cell) in (int, float) else 0 for cell in cells], float)
    is_long = sizes >= EXCEL_WHOLE
    if (sizes >= EXACT_WHOLE).any() or not (sizes[is_long] % 10).any():
        column.refuse(
            is_long, "has lost its last digits, since Excel keeps 15. Export the column again as text, or delete it."
        )


def _text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell.strip(PADDING)
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, timedelta):
        return str(cell).replace(",", "")
    return str(getattr(cell, "value", cell))  # an error such as #DIV/0! has a `value`
