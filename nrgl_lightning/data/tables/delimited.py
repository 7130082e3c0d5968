"""CSV and TSV files: finding the header, and tracing a row or a fault back to its line."""

import csv
import glob
import gzip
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
    line: int
    separator: str
    names: list[str]


def load_delimited(table: Table, path: Path, keys: Sequence[str], scratch: Path) -> None:
    """Fill `table` from a text file whose header should hold the names `keys`."""
    import duckdb

    header = _find_header(path, keys)
    check_width(str(path), len(header.names))
    table.separator = header.separator
    table.place = lambda row: f"line {next(islice(_rows(path, header), row, None))[0]}"
    if header.line > 1:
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
    """Of the first lines, split in each way, take the one with most of `keys`, then with most names."""
    with _open(path) as file:
        lines = file.read(MAX_ROW_BYTES).split("\n")[:HEADER_LINES]
    candidates = [
        Header(number, separator, _split(line, separator))
        for number, line in enumerate(lines, 1)
        if _has_content(line)
        for separator in SEPARATORS
    ]
    if not candidates:
        raise InputError(
            f"{path}: is empty, or has no header in its first {HEADER_LINES} lines. Export it again."
        )
    wanted = set(map(fold_name, keys))

    def merit(header: Header) -> tuple[int, int]:
        names = [fold_name(name.strip(PADDING)) for name in header.names]
        return len(wanted.intersection(names)), sum(map(bool, names[1:]))  # pandas leaves the first unnamed

    return max(candidates, key=merit)


def _split(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:  # a cell too long to be a name
        return [line]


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
            f"{path}, line {line}: a quotation mark is not closed, or the row is over {MAX_ROW_BYTES:,} bytes "
            f"({error}). Double any quotation mark within a quoted cell, and shorten long cells."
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
