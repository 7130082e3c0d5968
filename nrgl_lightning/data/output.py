"""Writing result tables as CSV, TSV or Parquet."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from nrgl_lightning.errors import InputError
from nrgl_lightning.files import atomic

CHUNK_ROWS = 100_000
SEPARATORS = {".csv": ",", ".tsv": "\t"}

_FORMULA = re.compile(r"(?!-\d+(\.\d+)?\Z)(\s*[-=+@－＝＋＠]|[\t\r])")
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


def check_table_path(path: Path) -> None:
    """Refuse a path that `write_table` would, before the work that fills the table is done."""
    if path.is_dir():
        raise InputError(f"{path}: is a folder. Give a file's name, such as {path / 'scores.csv'}.")
    if path.suffix.lower() not in (*SEPARATORS, ".parquet"):
        raise InputError(f"{path}: the extension sets the format. End the name in .csv, .tsv or .parquet.")


def write_table(path: Path, columns: Mapping[str, np.ndarray]) -> None:
    """Write columns of equal length atomically, in the format that the extension names.

    Bytes are UTF-8 text, and NaN is an empty cell. In CSV and TSV, text that a spreadsheet would run as a
    formula gets a leading apostrophe.
    """
    check_table_path(path)
    with atomic(path) as draft:
        if separator := SEPARATORS.get(path.suffix.lower()):
            _write_text(draft, columns, separator)
        else:
            _write_parquet(draft, columns)


def _chunks(columns: Mapping[str, np.ndarray]) -> Iterator[list[np.ndarray]]:
    """Slices of the columns, with text as Python strings. A table without rows has one empty chunk."""
    for start in range(0, max(1, *map(len, columns.values())), CHUNK_ROWS):
        chunk = [values[start : start + CHUNK_ROWS] for values in columns.values()]
        yield [_decoded(values) for values in chunk]


def _decoded(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind == "S":
        return np.array(list(map(bytes.decode, values.tolist())), object)
    return values.astype(object) if values.dtype.kind in "UT" else values


def _write_text(path: Path, columns: Mapping[str, np.ndarray], separator: str) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(separator.join(map(_text_cell, columns)) + "\n")
        for chunk in _chunks(columns):
            file.writelines(separator.join(row) + "\n" for row in zip(*map(_cells, chunk), strict=True))


def _cells(values: np.ndarray) -> Iterable[str]:
    if values.dtype.kind == "O":
        return map(_text_cell, values)
    if values.dtype.kind == "b":
        return np.where(values, "true", "false").tolist()
    return map(str, np.where(np.isnan(values), "", values.astype(object)))


def _text_cell(text: str) -> str:
    # Python's own writer leaves a carriage return unquoted, which would start a new row.
    if _FORMULA.match(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _write_parquet(path: Path, columns: Mapping[str, np.ndarray]) -> None:
    import duckdb

    fields = [
        duckdb.SQLExpression(f"c{i}::VARCHAR" if values.dtype.kind in "SUTO" else f"c{i}").alias(name)
        for i, (name, values) in enumerate(columns.items())
    ]
    with TemporaryDirectory(prefix="nrgl-") as scratch, duckdb.connect(f"{scratch}/rows.db") as database:
        database.execute("SET enable_progress_bar = false")
        for number, chunk in enumerate(_chunks(columns)):
            database.register("chunk", {f"c{i}": values for i, values in enumerate(chunk)})
            rows = database.view("chunk").project(*fields)
            (rows.insert_into if number else rows.create)("result")
        try:
            database.table("result").write_parquet(str(path.absolute()))
        except duckdb.IOException as error:
            raise OSError(str(error).splitlines()[0]) from error
