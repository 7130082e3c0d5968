"""Loading a text file's rows, and tracing a row or a fault back to its line."""

import csv
import glob
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from nrgl_lightning.errors import InputError
from nrgl_lightning.io.tables.limits import MAX_ROW_BYTES
from nrgl_lightning.io.tables.spelling import PADDING, quote
from nrgl_lightning.io.tables.stray_quotes import check_swallowed_rows
from nrgl_lightning.io.tables.table import Table, check_width
from nrgl_lightning.io.tables.text import SEPARATORS, Header, TextFile, has_content

LINES_AT_ONCE = 4096
_BLANK_LINES = re.compile(f"\n[{PADDING}{SEPARATORS}]*(?=\n)")


def load_delimited(table: Table, file: TextFile, header: Header, scratch: Path) -> None:
    """Fill `table` with the rows below the header. `scratch` is a folder for a copy of them."""
    import duckdb

    check_width(table.origin, len(header.names))
    table.separator = header.separator
    table.place = lambda row: f"line {next(islice(_rows(file, header), row, None))[0]}"
    if header.has_title:
        table.notes.append(f"{Path(file.origin).name}: the header is line {header.line}; what is above it was skipped.")

    # DuckDB's strict mode catches rows of the wrong width, but rejects blank lines and mixed line ends.
    body = scratch / "body.csv"
    with file.lines() as lines, body.open("w", encoding="utf-8", newline="\n") as copy:
        rest = islice(lines, header.line, None)
        while text := "".join(islice(rest, LINES_AT_ONCE)):
            copy.write(_BLANK_LINES.sub("", f"\n{text}\n")[1:])
    try:
        rows = table.database.read_csv(
            glob.escape(str(body)),
            columns={f"c{i}": "VARCHAR" for i in range(len(header.names))},
            auto_detect=False,
            header=False,
            delimiter=header.separator,
            quotechar='"',
            escapechar='"',
            na_values="\x01",  # with the default, a row may have extra cells if they are empty
            max_line_size=MAX_ROW_BYTES,
        )
        table.load(rows, header.names)
    except duckdb.InvalidInputException:
        _check_rows(file, header)
        raise
    body.unlink()
    check_swallowed_rows(table, header.separator)


def _rows(file: TextFile, header: Header, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
    """Each row that holds anything, with the line where it starts. This is slow, so only errors use it."""
    usual_limit = csv.field_size_limit(MAX_ROW_BYTES)
    line = header.line + 1
    try:
        with file.lines() as source:
            lines = (text if has_content(text) else "\n" for text in islice(source, header.line, None))
            reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True, strict=strict)
            for cells in reader:
                if any(cell.strip(PADDING) for cell in cells):
                    yield line, cells
                line = header.line + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{file.origin}, line {line}: a quotation mark is not closed or not doubled, or the row is over "
            f"{MAX_ROW_BYTES:,} bytes ({error}). Correct the quotation marks, or shorten the row."
        ) from error
    finally:
        csv.field_size_limit(usual_limit)


def _check_rows(file: TextFile, header: Header) -> None:
    model = f"the header on line {header.line} has" if header.line else "the rows of this edge list need"
    for line, cells in _rows(file, header, strict=True):
        if len(cells) != len(header.names):
            raise InputError(
                f"{file.origin}, line {line}: {quote(header.separator.join(cells))} has {len(cells)} cells, but "
                f"{model} {len(header.names)}. Complete or remove the row, and put "
                f"cells that hold {header.separator!r} in quotation marks."
            )
