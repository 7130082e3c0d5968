"""Which files and objects are tables."""

import os
import re
from pathlib import PurePath

from nrgl_lightning.io.tables.frames import is_frame

LIST_SUFFIXES = (".txt", ".txt.gz")  # these files may be edge lists without a header
TEXT_SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", *LIST_SUFFIXES)
JSON_SUFFIXES = (".jsonl", ".ndjson", ".jsonl.gz", ".ndjson.gz")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls")
ZIP_SUFFIX = ".zip"
GRAPH_ZIP_SUFFIX = ".pt.zip"
SUFFIXES = (*TEXT_SUFFIXES, ".parquet", *JSON_SUFFIXES, *WORKBOOK_SUFFIXES, ZIP_SUFFIX)

# Hidden files, Excel's locks, and what Spark, Hadoop and macOS leave beside the data.
_CLUTTER = re.compile(
    r"(?i)(\.|~\$|_(SUCCESS|temporary|metadata|common_metadata|started|committed)|__MACOSX).*"
    r"|(readme|licen[cs]e)(\.\w+)?"
)


def is_table(source: object) -> bool:
    """Whether `source` is a data frame (pandas, polars or Arrow), or a path with a table's suffix."""
    if isinstance(source, str | os.PathLike):
        name = str(source).lower()
        return name.endswith(SUFFIXES) and not name.endswith(GRAPH_ZIP_SUFFIX)
    return is_frame(source)


def is_clutter(path: PurePath) -> bool:
    """Whether a path within a folder or a zip file is never data."""
    return any(name != ".." and _CLUTTER.fullmatch(name) for name in path.parts)


def natural_order(path: PurePath) -> list[list[str | int]]:
    """A key that sorts `part-2` before `part-10`."""
    pieces = [re.split(r"([0-9]+)", name) for name in path.parts]
    return [[int(piece) if index % 2 else piece for index, piece in enumerate(name)] for name in pieces]
