"""Loading a text file's rows, and tracing a row or a fault back to its line."""

import csv
import glob
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from nrgl_lightning.errors import InputError
from nrgl_lightning.io.tables.limits import MAX_ROW_BYTES
from nrgl_lightning.io.tables.spelling import PADDING, listing, quote
from nrgl_lightning.io.tables.stray_quotes import check_swallowed_rows
from nrgl_lightning.io.tables.table import Table, check_width
from nrgl_lightning.io.tables.text import SEPARATORS, Header, TextFile, has_content

LINES_AT_ONCE = 4096
_BLANK_LINES = re.compile(f"\n[{PADDING}{SEPARATORS}]*(?=\n)")


@dataclass(frozen=True)
class Delimited:
    """A text file whose header has been found."""

    file: TextFile
    header: Header

    @property
    def layout(self) -> object:
        """What files must share to be loaded together."""
        return self.header.names, self.header.separator

    def place(self, row: int) -> str:
        return f"line {next(islice(_rows(self.file, self.header), row, None))[0]}"

    def trace(self, row: int) -> tuple[str, str]:
        return self.file.origin, self.place(row)


def load_delimited(table: Table, parts: Sequence[Delimited], scratch: Path) -> None:
    """Fill `table` with the rows of files of one layout. `scratch` is a folder for a copy of them."""
    import duckdb

    header = parts[0].header
    width = len(header.names)
    check_width(table.origin, width)
    table.separator = header.separator
    table.place = parts[0].place
    titled = [part for part in parts if part.header.has_title]
    if titled:
        names = listing([Path(part.file.origin).name for part in titled], most=1)
        table.notes.append(f"{names}: the header is line {titled[0].header.line}; what is above it was skipped.")

    bodies = [scratch / f"body{number}.csv" for number in range(len(parts))]
    for part, body in zip(parts, bodies, strict=True):
        _copy_rows(part, body)
    try:
        rows = table.database.read_csv(
            [glob.escape(str(body)) for body in bodies],
            columns={f"c{i}": "VARCHAR" for i in range(width)},
            auto_detect=False,
            header=False,
            delimiter=header.separator,
            quotechar='"',
            escapechar='"',
            na_values="\x01",  # with the default, a row may have extra cells if they are empty
            max_line_size=MAX_ROW_BYTES,
            hive_partitioning=False,
            filename=len(parts) > 1,
        )
        table.load(rows, header.names)
    except duckdb.InvalidInputException:
        for part in parts:
            _check_rows(part.file, part.header)
        raise
    if len(parts) > 1:
        counts = table.database.execute(f"SELECT parse_filename(c{width}), count(*) FROM {table.sql} GROUP BY ALL")
        sizes = dict(counts.fetchall())
        table.database.execute(f"ALTER TABLE {table.sql} DROP c{width}")
        table.set_parts([sizes.get(body.name, 0) for body in bodies], [part.trace for part in parts])
    for body in bodies:
        body.unlink()
    check_swallowed_rows(table, header.separator)


def _copy_rows(part: Delimited, body: Path) -> None:
    """DuckDB's strict mode catches rows of the wrong width, but rejects blank lines and mixed line ends."""
    with part.file.lines() as lines, body.open("w", encoding="utf-8", newline="\n") as copy:
        rest = islice(lines, part.header.line, None)
        while text := "".join(islice(rest, LINES_AT_ONCE)):
            copy.write(_BLANK_LINES.sub("", f"\n{text}\n")[1:])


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
