"""The columns that a user most likely means, when a table lacks the usual name."""

import re
from collections.abc import Sequence

from nrgl_lightning.io.tables.spelling import fold_name
from nrgl_lightning.io.tables.table import TableColumn

SOURCE_NAMES = ("source", "src", "from", "sender", "origin", "node1", "u")
TARGET_NAMES = ("target", "dst", "dest", "destination", "to", "receiver", "recipient", "node2", "v")
# The likeliest come first.
LABEL_NAMES = ("fraud", "label", "labels", "anomaly", "class", "target", "laundering", "illicit", "fraudulent")
WEAK_LABEL_NAMES = ("anomalous", "outlier", "chargeback", "spam", "bad", "y", "outcome", "flag", "status")
ID_NAMES = ("id", "uuid", "guid", "key", "ref", "reference", "no", "num", "number")

MAX_LABEL_VALUES = 4  # anomalous, normal, unknown and a typo
FIRST_ROWS = 1000  # a repeat among these spares a pass over the whole column


def words_of(name: str) -> list[str]:
    """The words of a name such as `isFraud` or `card_id`, in lower case."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return re.findall(r"[^\W_]+", fold_name(spaced))


def likely_label(columns: Sequence[TableColumn]) -> TableColumn | None:
    """The column of few values whose name is most like a label's, or else the only column of two values."""
    few = [cells for cells in columns if 2 <= len(cells.sample) <= MAX_LABEL_VALUES]
    for word in (*LABEL_NAMES, *WEAK_LABEL_NAMES):
        named = [cells for cells in few if {word, f"is{word}"}.intersection(words_of(cells.name))]
        if named:
            return min(named, key=lambda cells: len(words_of(cells.name)))  # isFraud before isFlaggedFraud
    binary = [cells for cells in few if len(cells.sample) == 2]
    return binary[0] if len(binary) == 1 else None


def likely_id(columns: Sequence[TableColumn]) -> TableColumn | None:
    """A column with another code in each row: the first that is named like an id, or else the first."""
    by_name = sorted(columns, key=lambda cells: not _is_named_like_id(cells))
    return next((cells for cells in by_name if _holds_ids(cells)), None)


def likely_end(columns: Sequence[TableColumn], names: Sequence[str]) -> TableColumn | None:
    """The first column of an edge table that has one of `names` as a word."""
    return next((cells for cells in columns if set(names).intersection(words_of(cells.name))), None)


def _is_named_like_id(cells: TableColumn) -> bool:
    return any(word in ID_NAMES for word in words_of(cells.name)[-1:]) or cells.name.lower().endswith("id")


def _holds_ids(cells: TableColumn) -> bool:
    """Whether the cells all differ. Unless the name says so, amounts, dates and sentences are not ids."""
    table = cells.table
    code = cells.filled
    if not _is_named_like_id(cells):
        code += rf" AND NOT regexp_matches({cells.text}, '[\s:/]|^[-+]?\d*[.,]\d|^\d{{4}}-\d\d-')"
    test = f"count(DISTINCT {cells.text}) FILTER ({code}) = count(*)"
    for rows in (f"(FROM {table.sql} LIMIT {FIRST_ROWS})", table.sql):
        if not table.database.execute(f"SELECT {test} FROM {rows}").fetchall()[0][0]:
            return False
    return True
