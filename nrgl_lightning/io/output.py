"""Writing result tables as CSV, TSV or Parquet."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np

from nrgl_lightning.errors import InputError
from nrgl_lightning.io.scratch import scratch_folder
from nrgl_lightning.utils.files import atomic

CHUNK_ROWS = 100_000  # bounds the memory that rows take as Python strings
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
    """Write columns of equal length atomically and privately, in the format that the extension names.

    Bytes are UTF-8 text, and NaN is an empty cell. In CSV and TSV, text that a spreadsheet would run as a
    formula gets a leading apostrophe.
    """
    check_table_path(path)
    separator = SEPARATORS.get(path.suffix.lower())
    if separator:
        _write_text(path, columns, separator)
    else:
        _write_parquet(path, columns)


def table_columns(path: Path) -> list[str] | None:
    """Return the names of a file's columns, or None unless the file is a table such as `write_table` writes."""
    separator = SEPARATORS.get(path.suffix.lower())
    return _text_columns(path, separator) if separator else _parquet_columns(path)


def _text_columns(path: Path, separator: str) -> list[str] | None:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = csv.reader(file, delimiter=separator)
            header = next(rows, [])
            has_unnamed_column = any(len(row) > len(header) for row in rows)
    except (OSError, UnicodeDecodeError, csv.Error):
        return None
    return None if has_unnamed_column else header


def _parquet_columns(path: Path) -> list[str] | None:
    import duckdb

    literal_path = re.sub(r"[*?\[]", r"[\g<0>]", str(path.absolute()))  # DuckDB reads a path as a pattern
    with duckdb.connect() as database:
        try:
            return database.read_parquet(literal_path, hive_partitioning=False).columns
        except duckdb.Error:
            return None


def _chunks(columns: Mapping[str, np.ndarray]) -> Iterator[list[np.ndarray]]:
    """Yield slices of the columns, with text as Python strings. A table without rows has one empty chunk."""
    num_rows = max(map(len, columns.values()))
    for start in range(0, max(num_rows, 1), CHUNK_ROWS):
        yield [_decoded(values[start : start + CHUNK_ROWS]) for values in columns.values()]


def _decoded(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind == "S":
        return np.array(list(map(bytes.decode, values.tolist())), object)
    return values.astype(object) if values.dtype.kind in "UT" else values


def _write_text(path: Path, columns: Mapping[str, np.ndarray], separator: str) -> None:
    with atomic(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        file.write(separator.join(map(_text_cell, columns)) + "\n")
        for chunk in _chunks(columns):
            rows = zip(*map(_cells, chunk), strict=True)
            file.write("\n".join([*map(separator.join, rows), ""]))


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

    fields = []
    for index, (name, values) in enumerate(columns.items()):
        cast = "::VARCHAR" if values.dtype.kind in "SUTO" else ""
        fields.append(duckdb.SQLExpression(f"c{index}{cast}").alias(name))
    with scratch_folder() as scratch, duckdb.connect(scratch / "rows.db") as database:
        database.execute("SET enable_progress_bar = false")
        for number, chunk in enumerate(_chunks(columns)):
            database.register("chunk", {f"c{index}": values for index, values in enumerate(chunk)})
            rows = database.view("chunk").project(*fields)
            if number == 0:
                rows.create("result")
            else:
                rows.insert_into("result")
        with atomic(path) as draft:
            try:
                database.table("result").write_parquet(str(draft), use_tmp_file=False)
            except duckdb.IOException as error:
                raise OSError(str(error).splitlines()[0]) from error
