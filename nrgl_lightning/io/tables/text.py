"""A text file's lines, and finding the header among them."""

import csv
import gzip
import io
import re
import zlib
from codecs import lookup
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from nrgl_lightning.errors import InputError, option
from nrgl_lightning.io.infer.suggestions import SOURCE_NAMES, TARGET_NAMES
from nrgl_lightning.io.tables.header import EmptyFile, header_index
from nrgl_lightning.io.tables.limits import HEADER_LINES, MAX_ROW_BYTES
from nrgl_lightning.io.tables.spelling import PADDING, fold_name

SEPARATORS = ",\t;|"
COMMENT_MARKS = ("#", "%")  # as in the edge lists of SNAP and KONECT
BYTES_SHOWN = 20  # on either side of a byte that cannot be decoded

has_content = re.compile(f"[^{PADDING}{SEPARATORS}]").search


@dataclass(frozen=True)
class TextFile:
    """A text file, which may be compressed with gzip."""

    path: Path
    origin: str  # its name in messages
    encoding: str | None = None
    has_comments: bool = False
    spaced: bool = False  # whether any run of spaces separates cells

    @property
    def is_compressed(self) -> bool:
        return self.path.suffix.lower() == ".gz"

    @contextmanager
    def lines(self) -> Iterator[Iterator[str]]:
        """The file's lines. A comment becomes an empty line, and spaces between cells become a tab."""
        opener = gzip.open if self.is_compressed else open
        is_utf8 = self.encoding is None or lookup(self.encoding).name == "utf-8"
        try:
            with opener(self.path, "rt", encoding="utf-8-sig" if is_utf8 else self.encoding) as file:
                yield map(self._cleaned, file) if self.has_comments else file
        except UnicodeError as error:
            raise InputError(
                f"{self.origin}: is not {self.encoding or 'UTF-8'} text{_near(error)}. Save it as CSV UTF-8, "
                f"or state its encoding, such as {option('data.encoding', 'cp1252')}."
            ) from error
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise InputError(f"{self.origin}: is not a whole gzip file ({error}). Export it again.") from error

    def _cleaned(self, line: str) -> str:
        if line.lstrip().startswith(COMMENT_MARKS):
            return "\n"
        return "\t".join(line.split()) + "\n" if self.spaced else line


@dataclass(frozen=True)
class Header:
    line: int  # its last, if a name holds a line break; 0 if the file has no header
    separator: str
    names: list[str]
    has_title: bool

    @property
    def folded(self) -> list[str]:
        return [fold_name(name.strip(PADDING)) for name in self.names]


def find_header(file: TextFile, keys: Collection[str]) -> Header:
    """Find the header for each separator. The right one shows the most `keys`, and then fits the most rows."""
    candidates = _candidates(file)
    if not candidates:
        with file.lines() as lines:
            problem = InputError if any(map(has_content, lines)) else EmptyFile
        raise problem(f"{file.origin}: is empty, or has no header in its first {HEADER_LINES} lines. Export it again.")
    wanted = set(map(fold_name, keys))
    splits = [[row for row in candidates if row.separator == separator] for separator in SEPARATORS]
    splits = [rows for rows in splits if any(len(row.names) > 1 for row in rows)] or splits[:1]

    def merit(rows: list[Header]) -> tuple[int, int, int]:
        width = len(rows[0].names)
        fitting = sum(width > 1 and row.names[width - 1 :] != [] and row.names[width:] in ([], [""]) for row in rows)
        return len(wanted.intersection(rows[0].folded)), fitting, width

    header, *rest = max((rows[header_index([row.names for row in rows], keys) :] for rows in splits), key=merit)
    below = [row.names for row in rest if row.line > header.line]
    if len(below) > 1 and all(cells[len(header.names) :] == [""] for cells in below):
        header.names.append("")  # some programs end each row with a separator, but not the header
    return header


def find_edge_list(file: TextFile, ends: Sequence[str]) -> tuple[TextFile, Header]:
    """How to read an edge list, which may have comments, spaces between its cells, and no header.

    Without a header, the first two columns get the names `ends`.
    """
    file = replace(file, has_comments=True)
    rows = _candidates(file)
    if not rows:
        return file, Header(0, "\t", list(ends), False)
    header = find_header(file, ends)
    if set(map(fold_name, ends)) <= set(header.folded):
        return file, header

    first = max(rows[: len(SEPARATORS)], key=lambda row: len(row.names))
    if len(first.names) == 1:
        file = replace(file, spaced=True)
        first = max(_candidates(file)[: len(SEPARATORS)], key=lambda row: len(row.names))
    usual = {*map(fold_name, ends), *SOURCE_NAMES, *TARGET_NAMES}
    if len(usual.intersection(first.folded)) >= len(ends):
        return file, first
    others = [f"column {number}" for number in range(len(ends) + 1, len(first.names) + 1)]
    return file, Header(0, first.separator, [*ends, *others], False)


def _candidates(file: TextFile) -> list[Header]:
    """Each of the first rows, split by each separator."""
    with file.lines() as source:
        text = "".join(line[:MAX_ROW_BYTES] for line in islice(source, HEADER_LINES))
    lines = list(io.StringIO(text[:MAX_ROW_BYTES]))
    candidates = []
    for start, line in enumerate(lines):
        if has_content(line):
            candidates += [_row_at(lines, start, separator) for separator in SEPARATORS]
    return candidates


def _row_at(lines: list[str], start: int, separator: str) -> Header:
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
    try:
        names = next(reader)
    except csv.Error:  # a cell too long to be a name
        names = [lines[start]]
    return Header(start + reader.line_num, separator, names, any(map(has_content, lines[:start])))


def _near(error: UnicodeError) -> str:
    if not isinstance(error, UnicodeDecodeError):
        return ""
    return f", near {error.object[max(error.start - BYTES_SHOWN, 0) : error.end + BYTES_SHOWN]!r}"
