"""Loading JSON Lines: an object on each line, whose keys are the columns."""

import glob
import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

from nrgl_lightning.errors import InputError
from nrgl_lightning.io.tables.header import EmptyFile
from nrgl_lightning.io.tables.table import Table, check_width
from nrgl_lightning.io.tables.text import TextFile

Keys = tuple[str, ...]  # the way to a value through nested objects


def load_json_lines(table: Table, file: TextFile) -> None:
    """Fill `table` with the values as text, which keeps every digit. A key `b` within `a` is the column `a.b`."""
    file.path.open("rb").close()  # the system names the cause better than DuckDB does
    database = table.database
    table.place = lambda row: f"line {next(islice(_line_numbers(file), row, None))}"
    table.omits_empty_columns = True
    # With `ignore_errors`, a broken line is NULL and keeps its place.
    database.execute(
        "CREATE OR REPLACE TABLE objects AS FROM read_ndjson_objects(?, compression = ?, ignore_errors = true, "
        "hive_partitioning = false)",
        [glob.escape(str(file.path.absolute())), "gzip" if file.is_compressed else "uncompressed"],
    )
    fields = _fields(table)
    if not fields:
        raise EmptyFile(f"{table.origin}: is empty. Export it again.")
    pointers = ["".join("/" + key.replace("~", "~0").replace("/", "~1") for key in keys) for keys in fields]
    database.execute("SET VARIABLE pointers = ?", [pointers])
    cells = ", ".join(f"cells[{number + 1}]" for number in range(len(fields)))
    rows = f"SELECT {cells} FROM (SELECT json_extract_string(json, getvariable('pointers')) AS cells FROM objects)"
    table.load(database.sql(rows), [".".join(keys) for keys in fields], keep_empty=True)
    database.execute("DROP TABLE objects")
    for column, kinds in zip(table.columns, fields.values(), strict=True):
        if "list" in kinds:
            column.type = "list"


def _fields(table: Table) -> dict[Keys, set[str]]:
    """The kinds of value under each key, in the order in which the keys first appear."""
    fields: dict[Keys, set[str]] = {}
    query = "SELECT json_type(json), json_structure(json), min(rowid) AS first FROM objects GROUP BY ALL ORDER BY first"
    for kind, structure, row in table.database.execute(query).fetchall():
        if kind != "OBJECT":
            raise InputError(
                f'{table.where(row)}: is not a whole JSON object in UTF-8. Write each row on one line, as {{"id": 1}}.'
            )
        for keys, leaf in _leaves(json.loads(structure), ()):
            fields.setdefault(keys, set()).add(leaf)
        check_width(table.origin, len(fields))
    parents = {keys[:depth] for keys in fields for depth in range(1, len(keys))}
    return {keys: kinds for keys, kinds in fields.items() if keys not in parents or kinds != {"NULL"}}


def _leaves(structure: Any, keys: Keys) -> Iterator[tuple[Keys, str]]:
    if isinstance(structure, dict):
        for key, inner in structure.items():
            yield from _leaves(inner, (*keys, key))
    elif structure != "JSON":  # DuckDB's word for an empty object
        yield keys, "list" if isinstance(structure, list) else structure


def _line_numbers(file: TextFile) -> Iterator[int]:
    with file.lines() as lines:
        yield from (number for number, line in enumerate(lines, 1) if line.strip())
