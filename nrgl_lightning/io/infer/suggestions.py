"""The columns that most likely hold the ids, the labels and the ends of edges."""

import re
from collections.abc import Sequence

from nrgl_lightning.io.infer import names
from nrgl_lightning.io.infer.identifiers import has_id_values
from nrgl_lightning.io.infer.names import LABEL_NAMES, SOURCE_NAMES, TARGET_NAMES, words_of
from nrgl_lightning.io.infer.profiles import Guess, Profile
from nrgl_lightning.io.table_options import TableOptions
from nrgl_lightning.io.tables.table import Table, TableColumn

__all__ = ["LABEL_NAMES", "SOURCE_NAMES", "TARGET_NAMES", "words_of"]

MAX_LABEL_VALUES = 4  # anomalous, normal, unknown and a typo
MAX_FRAUD_KINDS = 12  # values in a column that is plainly called a label
_NO_CODE = re.compile(r"[\s:/]|^[-+]?\d*[.,]\d|^\d{4}-\d\d-")  # amounts, dates and sentences


def likely_label(columns: Sequence[TableColumn]) -> TableColumn | None:
    """The column of few values whose name is most like a label's, or else the only column of two values."""
    candidates = [Profile(cells, TableOptions()) for cells in columns]
    binary = [column for column in candidates if len(column.cells.sample) == 2]
    found = named_labels(candidates) or (binary if len(binary) == 1 else [])
    return found[0].cells if found else None


def likely_id(columns: Sequence[TableColumn]) -> TableColumn | None:
    """A column with another code in each row: the first that is named like an id, or else the first."""
    by_name = sorted((Profile(cells, TableOptions()) for cells in columns), key=lambda column: not named_id(column))
    return next((column.cells for column in by_name if _holds_ids(column)), None)


def likely_end(columns: Sequence[TableColumn], words: tuple[str, ...]) -> TableColumn | None:
    """The first column of an edge table that has one of `words` in its name."""
    return next((cells for cells in columns if names.has_word(cells.name, words)), None)


def named_id(column: Profile) -> bool:
    """Whether the column is called as ids are."""
    return column.named(names.ID, names.NUMBERED, names.REFERENCE) and not column.named(names.MEASURE)


def named_labels(columns: Sequence[Profile]) -> list[Profile]:
    """The columns of few values that are called as labels are, the likeliest first."""
    found = [column for column in columns if _is_plain_label(column)]
    for word in (*LABEL_NAMES, *names.WEAK_LABEL_NAMES):
        named = [column for column in columns if {word, f"is{word}"}.intersection(column.words.split())]
        few = [column for column in named if 2 <= len(column.cells.sample) <= MAX_LABEL_VALUES]
        found += sorted(few, key=lambda column: len(column.words.split()))
    return list(dict.fromkeys(found))


def guess_label(columns: Sequence[Profile], only_plain: bool) -> Guess | None:
    """The label column, by its name, or else by its values."""
    plain = [column for column in columns if _is_plain_label(column)]
    if len(plain) == 1:
        return Guess(plain[0].name, "It is called as labels are.", sure=True)
    if only_plain:
        return None
    if named := named_labels(columns):
        return Guess(named[0].name, "Of the columns with few values, its name is most like a label's.")
    few = [column for column in columns if _may_be_label(column)]
    if not few:
        return None
    likeliest = max(reversed(few), key=lambda column: (_says_fraud(column), column.is_boolean and _is_uneven(column)))
    return Guess(likeliest.name, "No name says label, but its values are those of one.")


def guess_id(columns: Sequence[Profile], is_log: bool, only_plain: bool) -> Guess | None:
    """The column that names each row. In a log a customer's number does not, even if none has come twice so far."""
    named = [column for column in columns if named_id(column)]
    for column in sorted(named, key=lambda column: column.named(names.ENTITY)):
        if not (is_log and column.named(names.ENTITY)) and column.is_unique:
            return Guess(column.name, "It is called as ids are, and differs in each row.", sure=True)
    for column in () if only_plain else columns:
        if not column.named(names.ENTITY) and _holds_ids(column) and _is_code(column):
            return Guess(column.name, "It has another code in each row.")
    return None


def matching_id(columns: Sequence[Profile], others: Sequence[Table]) -> Profile | None:
    """The column of distinct values that has the most values of one column of the `others`."""
    samples = [list(cells.sample) for table in others for cells in table.columns if cells.sample]

    def merit(column: Profile) -> tuple[int, bool]:
        cells = column.cells
        words = [word for sample in samples for word in sample]
        query = f"SELECT {cells.text} FROM {cells.table.sql} WHERE {cells.text} IN (SELECT unnest(?))"
        found = {word for (word,) in cells.table.database.execute(query, [words]).fetchall()}
        return max(len(found.intersection(sample)) for sample in samples), named_id(column)

    merits = {column: merit(column) for column in columns if samples and _holds_ids(column)}
    best = max(merits, key=merits.__getitem__, default=None)
    return best if best and merits[best][0] else None


def _is_plain_label(column: Profile) -> bool:
    if column.named(names.LABEL):
        return 1 <= len(column.cells.sample) <= MAX_FRAUD_KINDS
    return column.words in LABEL_NAMES and len(column.cells.sample) > 1 and column.is_boolean


def _may_be_label(column: Profile) -> bool:
    """Whether there are two classes, or one beside blanks. A third value must be -1, or stand beside `fraud`."""
    count = len(column.cells.sample)
    if count == 1:
        return (column.is_boolean or _says_fraud(column)) and column.filled_share < 1 / 2
    return count == 2 or (2 < count <= MAX_LABEL_VALUES and (column.is_boolean or _says_fraud(column)))


def _says_fraud(column: Profile) -> bool:
    return any(
        names.SANCTION.search(word) or names.LABEL.search(word) for word in map(names.spaced, column.cells.sample)
    )


def _is_uneven(column: Profile) -> bool:
    return 3 * min(column.cells.sample.values()) < column.cells.table.num_rows


def _holds_ids(column: Profile) -> bool:
    """Whether the cells all differ. Unless the name says so, amounts, dates and sentences are not ids."""
    if named_id(column):
        return column.is_unique
    return column.is_unique and not any(map(_NO_CODE.search, column.cells.sample))


def _is_code(column: Profile) -> bool:
    """Whether distinct values name their rows. Numbers may differ because they measure something."""
    if column.kind != "number":
        return True
    is_first = column.cells is column.cells.table.columns[0]
    return (is_first and column.is_sorted) or has_id_values(column.name, column.cells.floats(column.number))
