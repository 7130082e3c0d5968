"""The columns of the node table that are never features: id, label, split, time and verified."""

import numpy as np

from nrgl_lightning.data.graph import ANOMALY, NO_SPLIT, NORMAL, TEST, TRAIN, UNLABELLED, VAL
from nrgl_lightning.data.tables.kinds import infer_kind, read_values
from nrgl_lightning.data.tables.limits import MAX_ID_LENGTH
from nrgl_lightning.data.tables.options import TableOptions
from nrgl_lightning.data.tables.spelling import BOOLEANS, EMPTY, fold, listing, quote
from nrgl_lightning.data.tables.table import TableColumn
from nrgl_lightning.data.tables.words import parse_booleans, translate
from nrgl_lightning.errors import InputError

_TOTALS = ("total", "totals", "grand total", "sum")
_UNSURE = {"unknown", "unlabelled", "unlabeled", "unreviewed", "unchecked", "pending"}
_SPLITS = {"train": TRAIN, "training": TRAIN, "test": TEST, "testing": TEST}
_SPLITS |= dict.fromkeys(("val", "valid", "validation", "dev"), VAL)


def read_ids(cells: TableColumn) -> np.ndarray:
    """Ids as UTF-8 bytes, exactly as written."""
    lengths = cells.fetch(f"coalesce(length({cells.text}), 0)")
    cells.refuse(lengths == 0, "cannot be an id. Give the row an id, or remove it.")
    cells.refuse(lengths > MAX_ID_LENGTH, f"is over {MAX_ID_LENGTH} characters long. Use shorter ids.")
    _check_unique(cells)
    ids = cells.fetch(cells.text)
    if fold(ids[-1]).rstrip(":") in _TOTALS:
        raise cells.error(len(ids) - 1, "looks like a row of totals. Remove it, or move it up if it is a node.")
    return np.array(list(map(str.encode, ids)))


def read_labels(cells: TableColumn, anomaly_label: str | None, scoring: bool) -> np.ndarray:
    if anomaly_label is None:
        meanings = {"-1": UNLABELLED} | BOOLEANS
        problem = (
            "is not a label. Use 0 and 1 or true and false, with empty or -1 for unknown; "
            "or use two words, and name the anomalous one with --data.anomaly_label."
        )
    else:
        anomaly, normal = _two_labels(cells, str(anomaly_label), scoring)
        meanings = {"-1": UNLABELLED, **dict.fromkeys(normal, NORMAL), anomaly: ANOMALY}
        problem = (
            f"is a third label, beside {listing([quote(word) for word in [anomaly, *normal]])}. "
            "Correct it, or leave it empty if it is unknown."
        )
    return translate(cells, meanings, UNLABELLED, problem).astype(np.int8)


def read_split(cells: TableColumn) -> np.ndarray:
    problem = "is not train, val or test. Correct it or leave it empty, or list the column in --data.drop_columns."
    return translate(cells, _SPLITS, NO_SPLIT, problem).astype(np.int8)


def read_time(cells: TableColumn, options: TableOptions) -> np.ndarray:
    """Numbers as they are, or dates as days."""
    remedy = "Times are numbers or dates: correct it, or list the column in --data.drop_columns."
    return read_values(cells, "date" if infer_kind(cells, options) == "date" else "number", options, remedy)


def read_verified(cells: TableColumn) -> np.ndarray:
    return parse_booleans(cells, "Correct it, or list the column in --data.drop_columns.") == 1


def _check_unique(cells: TableColumn) -> None:
    table = cells.table
    query = (
        f"SELECT min(rowid), max(rowid) FROM {table.sql} GROUP BY {cells.text} HAVING count(*) > 1 ORDER BY 1 LIMIT 1"
    )
    if repeats := table.database.execute(query).fetchall():
        first, last = repeats[0]
        raise cells.error(
            last, f"is also the id on {table.place(first)}. Keep one row per id, or set --data.id_column."
        )


def _two_labels(cells: TableColumn, anomaly_label: str, scoring: bool) -> tuple[str, list[str]]:
    """The anomalous word, and the normal one if any row has it: the commonest of the others."""
    anomaly = fold(anomaly_label)
    words, codes = cells.encode()
    commonest = list(dict.fromkeys(fold(words[i]) for i in np.argsort(-np.bincount(codes), kind="stable")))
    if anomaly not in commonest and not scoring:
        raise InputError(
            f"{cells.table.origin}, column {quote(cells.name)}: no row has the label {quote(anomaly_label)} "
            f"(seen: {listing([quote(word) for word in commonest], 5)}). Correct --data.anomaly_label."
        )
    others = [word for word in commonest if word not in EMPTY and word not in (anomaly, "-1")]
    if "none" in commonest and _UNSURE.issuperset(others):  # as in a column of "fraud" and "none"
        return anomaly, ["none"]
    return anomaly, others[:1]
