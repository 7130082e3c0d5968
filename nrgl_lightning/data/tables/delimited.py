"""CSV and TSV files: finding the header, and tracing a row or a fault back to its line."""

import csv
import glob
import gzip
import io
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TextIO

from nrgl_lightning.data.tables.limits import MAX_ROW_BYTES
from nrgl_lightning.data.tables.spelling import PADDING, fold_name, quote
from nrgl_lightning.data.tables.table import Table, check_width
from nrgl_lightning.errors import InputError

SEPARATORS = ",\t;|"
HEADER_LINES = 50  # how far down the header may be

_has_content = re.compile(f"[^{PADDING}{SEPARATORS}]").search


@dataclass(frozen=True)
class Header:
    line: int  # its last, if a name holds a line break
    separator: str
    names: list[str]
    has_title: bool


def load_delimited(table: Table, path: Path, keys: Sequence[str], scratch: Path) -> None:
    """Fill `table` from a text file whose header should hold the names `keys`."""
    import duckdb

    header = _find_header(path, keys)
    check_width(str(path), len(header.names))
    table.separator = header.separator
    table.place = lambda row: f"line {next(islice(_rows(path, header), row, None))[0]}"
    if header.has_title:
        table.notes.append(f"{path.name}: the header is line {header.line}; what is above it was skipped.")

    # DuckDB's strict mode catches rows of the wrong width, but rejects blank lines and mixed line ends.
    body = scratch / "body.csv"
    with _open(path) as file, body.open("w", encoding="utf-8") as copy:
        copy.writelines(filter(_has_content, islice(file, header.line, None)))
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
        _check_rows(path, header)
        raise
    body.unlink()


@contextmanager
def _open(path: Path) -> Iterator[TextIO]:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError as error:
        seen = error.object[max(error.start - 20, 0) : error.end + 10]
        raise InputError(f"{path}: is not UTF-8 text, near {seen!r}. Save it as CSV UTF-8.") from error
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path}: is not a whole gzip file ({error}). Export it again.") from error


def _find_header(path: Path, keys: Sequence[str]) -> Header:
    """Of the first rows, split in each way, take the one with most of `keys`, then of words, then of names."""
    with _open(path) as file:
        lines = list(islice(io.StringIO(file.read(MAX_ROW_BYTES)), HEADER_LINES))
    candidates = [
        _row_at(lines, start, separator)
        for start, line in enumerate(lines)
        if _has_content(line)
        for separator in SEPARATORS
    ]
    if not candidates:
        raise InputError(f"{path}: is empty, or has no header in its first {HEADER_LINES} lines. Export it again.")
    wanted = set(map(fold_name, keys))

    def merit(header: Header) -> tuple[int, int, int]:
        names = [fold_name(name.strip(PADDING)) for name in header.names]
        later = names[1:]  # pandas leaves the first unnamed
        return len(wanted.intersection(names)), sum(name[:1].isalpha() for name in later), sum(map(bool, later))

    header = max(candidates, key=merit)
    below = [row.names for row in candidates if row.separator == header.separator and row.line > header.line]
    if len(below) > 1 and all(cells[len(header.names) :] == [""] for cells in below):
        header.names.append("")  # some programs end each row with a separator, but not the header
    return header


def _row_at(lines: list[str], start: int, separator: str) -> Header:
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
    try:
        names = next(reader)
    except csv.Error:  # a cell too long to be a name
        names = [lines[start]]
    return Header(start + reader.line_num, separator, names, any(map(_has_content, lines[:start])))


def _rows(path: Path, header: Header, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
    """Each row that holds anything, with the line where it starts. Slow, so only errors use it."""
    usual_limit = csv.field_size_limit(MAX_ROW_BYTES)
    line = header.line + 1
    try:
        with _open(path) as file:
            lines = (text if _has_content(text) else "\n" for text in islice(file, header.line, None))
            reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True, strict=strict)
            for cells in reader:
                if any(cell.strip(PADDING) for cell in cells):
                    yield line, cells
                line = header.line + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line}: a quotation mark is not closed or not doubled, or the row is over "
            f"{MAX_ROW_BYTES:,} bytes ({error}). Correct the quotation marks, or shorten the row."
        ) from error
    finally:
        csv.field_size_limit(usual_limit)


def _check_rows(path: Path, header: Header) -> None:
    for line, cells in _rows(path, header, strict=True):
        if len(cells) != len(header.names):
            raise InputError(
                f"{path}, line {line}: {quote(header.separator.join(cells))} has {len(cells)} cells, but the "
                f"header on line {header.line} has {len(header.names)}. Complete or remove the row, and put "
                f"cells that hold {header.separator!r} in quotation marks."
            )
