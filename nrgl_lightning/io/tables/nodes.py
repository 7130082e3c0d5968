"""Reading one node table: its ids, labels, splits, times, verified marks and features."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from nrgl_lightning.data.columns import Column
from nrgl_lightning.data.graph import NO_SPLIT, TEST, TRAIN, UNLABELLED, VAL, row_ids
from nrgl_lightning.errors import InputError, Problems, option
from nrgl_lightning.io.tables.features import infer_features, match_features
from nrgl_lightning.io.tables.kinds import infer_kind, read_column
from nrgl_lightning.io.tables.labels import LabelRules, interpret_labels
from nrgl_lightning.io.tables.limits import MAX_ID_LENGTH
from nrgl_lightning.io.tables.options import TableOptions
from nrgl_lightning.io.tables.roles import Roles
from nrgl_lightning.io.tables.spelling import BOOLEANS, EMPTY, fold, listing, quote
from nrgl_lightning.io.tables.suggestions import likely_id
from nrgl_lightning.io.tables.table import TableColumn, without_zero_fraction

_TOTALS = ("total", "totals", "grand total", "sum")
_SPLITS = {"train": TRAIN, "training": TRAIN, "test": TEST, "testing": TEST}
_SPLITS |= dict.fromkeys(("val", "valid", "validation", "dev"), VAL)


@dataclass
class NodeRows:
    """What has been read from one node table. Each `read_*` method fills its fields or raises `InputError`."""

    roles: Roles
    options: TableOptions
    label_rules: LabelRules
    ids: np.ndarray = field(init=False)
    labels: np.ndarray = field(init=False)
    x: np.ndarray = field(init=False)
    columns: tuple[Column, ...] | None = None  # None until the features have been read
    split: np.ndarray | None = None
    time: np.ndarray | None = None
    time_column: Column | None = None
    verified: np.ndarray | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def num_rows(self) -> int:
        return self.roles.table.num_rows

    def read(self, columns: Sequence[Column] | None, time: Column | None, problems: Problems, history: bool) -> None:
        """Read everything, and add what is wrong to `problems`.

        Args:
            columns: The features to read, or None to infer them.
            time: The rules by which to read the times, or None to infer them.
            problems: The problems so far.
            history: Whether this is a table of history. Its splits are not read, and it may reuse an id later.
        """
        with problems.collect():
            self._read_time(time)
        with problems.collect():
            self._read_ids(reusable=history)
        with problems.collect():
            self._read_labels()
        if "split" in self.roles.found and not history:
            with problems.collect():
                self.split = self._read_words("split", _SPLITS, NO_SPLIT, "train, val or test")
        if "verified" in self.roles.found:
            with problems.collect():
                self.verified = self._read_words("verified", BOOLEANS, 0, "true or false, yes or no, 1 or 0") == 1
        with problems.collect():
            self._read_features(columns)

    def _read_ids(self, reusable: bool) -> None:
        """Ids are UTF-8 bytes, exactly as written."""
        cells = self.roles.found.get("id")
        if cells is None:
            _check_totals(self.roles.table.columns[0])
            self.ids = row_ids(self.num_rows)
            return
        lengths = cells.fetch(f"coalesce(length({cells.text}), 0)")
        cells.refuse(lengths == 0, "cannot be an id. Give the row an id, or remove it.")
        cells.refuse(lengths > MAX_ID_LENGTH, f"is over {MAX_ID_LENGTH} characters long. Use shorter ids.")
        self._check_unique(cells, self.roles.found.get("time") if reusable else None)
        _check_totals(cells)
        self.ids = np.array(list(map(str.encode, cells.fetch(cells.text))))

    def _check_unique(self, cells: TableColumn, time: TableColumn | None) -> None:
        table = cells.table
        key = f"{cells.text}, {time.sql}" if time else cells.text
        query = f"SELECT min(rowid), max(rowid) FROM {table.sql} GROUP BY {key} HAVING count(*) > 1 ORDER BY 1 LIMIT 1"
        repeats = table.database.execute(query).fetchall()
        if not repeats:
            return
        first, last = repeats[0]
        likely = likely_id(self.roles.spare) if self.label_rules.training else None
        raise cells.error(
            last,
            f"is also the id on {table.place(first)}. Keep one row per id, or set {option('data.id_column')}.",
            {"data.id_column": likely.name} if likely else None,
        )

    def _read_labels(self) -> None:
        cells = self.roles.found.get("label")
        if cells is None:
            self.labels = np.full(self.num_rows, UNLABELLED, np.int8)
            return
        words, codes = cells.encode()
        where = f"{cells.table.origin}, column {quote(cells.name)}"
        labels = interpret_labels(list(map(without_zero_fraction, words)), codes, self.label_rules, where, cells.error)
        self.labels = labels.values
        self.label_rules = labels.rules
        self.notes.append(labels.note)

    def _read_time(self, rules: Column | None) -> None:
        """Numbers are read as they are, and dates as days."""
        cells = self.roles.found.get("time")
        if cells is None:
            return
        remedy, fix = self._way_out("time")
        remedy = f"Times are numbers or dates. {remedy}"
        if rules is not None:
            self.time_column, self.time = read_column(cells, rules, self.options, remedy)
        elif infer_kind(cells, self.options) == "date":
            self.time_column, self.time = read_column(cells, "date", self.options, remedy, fix)
        else:
            self.time_column, self.time = read_column(cells, "number", self.options, remedy, fix)

    def _read_words(self, role: str, meanings: dict[str, int], empty: int, wanted: str) -> np.ndarray:
        cells = self.roles.found[role]
        words, codes = cells.encode()
        vocabulary = dict.fromkeys(EMPTY, empty) | meanings
        folded = [fold(without_zero_fraction(word)) for word in words]
        remedy, fix = self._way_out(role)
        cells.refuse(np.array([word not in vocabulary for word in folded])[codes], f"is not {wanted}. {remedy}", fix)
        return np.array([vocabulary[word] for word in folded], np.int8)[codes]

    def _way_out(self, role: str) -> tuple[str, dict[str, object]]:
        """The remedy for a bad cell. A column that only happens to have a role's name can be dropped."""
        if self.options.column_of(role):
            return f"Correct it or leave it empty, or change {option(f'data.{role}_column')}.", {}
        remedy = f"Correct it or leave it empty, or list the column in {option('data.drop_columns')}."
        return remedy, {"data.drop_columns": [self.roles.found[role].name]}

    def _read_features(self, expected: Sequence[Column] | None) -> None:
        roles = self.roles
        if expected is None:
            features = infer_features(roles.table, roles.spare, self.options)
        else:
            features = match_features(roles.table, roles.spare, self.options, expected)
        self.x = features.matrix(self.num_rows)
        self.columns = tuple(features.columns)
        self.notes += features.notes()
        if expected is None and "time" not in roles.found:
            self._point_to_dates(self.columns)

    def _point_to_dates(self, columns: Sequence[Column]) -> None:
        kinds = {column.name: column.kind for column in columns}
        dates = []
        for cells in self.roles.spare:
            if cells.sample and (kinds.get(cells.name) or infer_kind(cells, self.options)) == "date":
                dates.append(cells.name)
        if dates:
            self.notes.append(
                f"There is no time column, but there are dates in {listing(list(map(quote, dates)))}. If the rows "
                f"are events, name their time, as in {option('data.time_column', dates[0])}."
            )


def _check_totals(cells: TableColumn) -> None:
    """Refuse a last row that is called Total or the like, unless other rows have that word too."""
    table = cells.table
    last = table.num_rows - 1
    word = table.database.execute(f"SELECT {cells.text} FROM {table.sql} WHERE rowid = {last}").fetchall()[0][0]
    if word and fold(word).rstrip(":") in _TOTALS and cells.sample.get(word, 1) == 1:
        raise cells.error(last, "looks like a row of totals. Remove it, or move it up if it is a node.")


def require_time(rows: NodeRows, reason: str) -> None:
    """Refuse a table without times. `reason` says why it needs them."""
    if "time" not in rows.roles.found:
        raise InputError(
            f"{rows.roles.table.origin}: has no time column, and {reason}. "
            f"Add that column, or name it with {option('data.time_column')}."
        )
