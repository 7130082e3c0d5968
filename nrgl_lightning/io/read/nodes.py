"""Reading one node table: its ids, labels, splits, times, verified marks and features."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from nrgl_lightning.data.columns import Column
from nrgl_lightning.data.events import NEVER, Clock
from nrgl_lightning.data.graph import NO_SPLIT, TEST, TRAIN, UNLABELLED, VAL, row_ids
from nrgl_lightning.errors import InputError, Problems, option
from nrgl_lightning.io.cells.kinds import infer_kind, read_column
from nrgl_lightning.io.cells.offsets import with_zone
from nrgl_lightning.io.cells.times import Times, known_from, read_times
from nrgl_lightning.io.infer.suggestions import likely_id
from nrgl_lightning.io.read.features import infer_features, match_features
from nrgl_lightning.io.read.labels import LabelRules, interpret_labels
from nrgl_lightning.io.read.roles import Roles
from nrgl_lightning.io.table_options import TableOptions
from nrgl_lightning.io.tables.limits import MAX_ID_LENGTH
from nrgl_lightning.io.tables.spelling import BOOLEANS, EMPTY, fold, fold_name, listing, quote
from nrgl_lightning.io.tables.table import TableColumn, without_zero_fraction

_TOTALS = ("total", "totals", "grand total", "sum")
_SPLITS = {"train": TRAIN, "training": TRAIN, "test": TEST, "testing": TEST}
_SPLITS |= dict.fromkeys(("val", "valid", "validation", "dev"), VAL)


@dataclass(frozen=True)
class NodeRules:
    """The columns that a trained model or the main table has settled, with their reading rules. None is absent."""

    features: Sequence[Column]
    time: Column | None
    amount: Column | None
    label_time: Column | None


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
    times: Times | None = None
    label_times: Times | None = None  # None also if the column is empty
    ticks: np.ndarray | None = None
    label_ticks: np.ndarray | None = None
    amount: np.ndarray | None = None
    amount_column: Column | None = None
    unreported: np.ndarray | None = None  # the blank labels that were read as normal
    verified: np.ndarray | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def num_rows(self) -> int:
        return self.roles.table.num_rows

    @property
    def time(self) -> np.ndarray | None:
        """Numbers as they are, and dates as days."""
        return self.times.values if self.times else None

    @property
    def time_column(self) -> Column | None:
        return self.times.column if self.times else None

    def read(self, rules: NodeRules | None, problems: Problems, history: bool) -> None:
        """Read everything, and add what is wrong to `problems`.

        Args:
            rules: What to read and how, or None to infer it.
            problems: The problems so far.
            history: Whether this is a table of history. Its splits are not read, and it may reuse an id later.
        """
        with problems.collect():
            self._read_time(rules.time if rules else None)
            self._read_label_time(rules.label_time if rules else None)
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
            self._read_features(rules.features if rules else None)
            if rules is None:
                self._infer_amount()
            elif rules.amount is not None and self.times is not None:
                self._read_amount(rules.amount)

    def count_ticks(self, clock: Clock, is_log: bool) -> None:
        """Put the times on `clock`, once everything has been read. In a log, each row needs one."""
        if self.times is None:
            return
        self.ticks = self.times.ticks(clock)
        missing = self.ticks == NEVER
        if is_log:
            self.times.cells.refuse(
                missing,
                f"is no time, and each row of a log needs one ({missing.sum():,} of {self.num_rows:,} have none). "
                "Fill it in, or remove the row.",
            )
        if self.label_times is None:
            return
        known = known_from(self.label_times.ticks(clock), self.label_times.column)
        self.label_ticks = np.where(self.labels == UNLABELLED, NEVER, known)
        early = (self.label_ticks < self.ticks) & ~missing
        hint = " Check the time zones." if clock.dates else ""
        self.label_times.cells.refuse(
            early,
            f"is before the row's {quote(self.times.cells.name)}, but a label cannot be known before its event "
            f"({early.sum():,} of {self.num_rows:,} rows are so). Correct it.{hint}",
        )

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
        self.unreported = labels.unreported
        self.label_rules = labels.rules
        self.notes.append(labels.note)

    def _read_time(self, rules: Column | None) -> None:
        cells = self.roles.found.get("time")
        if cells is None:
            return
        remedy, fix = self._way_out("time")
        if self.options.link_by:
            remedy = remedy.replace(" or leave it empty", "")
        remedy = f"Times are {f'{rules.kind}s here' if rules else 'numbers or dates'}. {remedy}"
        self.times = read_times(cells, rules, self.options, remedy, None if rules else fix)
        if self.options.link_by:
            self.times = with_zone(self.times)

    def _read_label_time(self, rules: Column | None) -> None:
        """Without rules of their own, the labels' times follow those of the rows' times."""
        cells = self.roles.found.get("label_time")
        if cells is None or not cells.sample:
            return
        if self.times is None:
            self.notes.append(f"{quote(cells.name)} is not used, since the rows have no times.")
            return
        rules = rules or replace(self.times.column, name=cells.name)
        remedy, fix = self._way_out("label_time")
        remedy = f"It must be a {rules.kind}, as in {quote(self.times.cells.name)}. {remedy}"
        times = read_times(cells, rules, self.options, remedy, fix)
        whole_days = rules.whole_days
        if whole_days is None:
            whole_days = times.are_whole_days and not self.times.are_whole_days
        self.label_times = replace(times, column=replace(times.column, whole_days=whole_days))

    def _infer_amount(self) -> None:
        """A column that is merely called `amount` counts only if it is a feature and holds numbers."""
        given = self.roles.named("amount", self.options)
        if given:
            wanted = [Column(self.roles.table.require_role("amount", given).name)]
        else:
            wanted = [column for column in self.columns or () if fold_name(column.name) == "amount"]
        if wanted and wanted[0].kind == "number" and self.times is not None:
            self._read_amount(wanted[0])

    def _read_amount(self, wanted: Column) -> None:
        columns = self.columns or ()
        if wanted in columns:
            self.amount_column = columns[columns.index(wanted)]
            self.amount = self.x[:, columns.index(wanted)]
            return
        cells = self.roles.table.require(wanted.name, "It holds the amounts: add or rename it.")
        remedy = f"Amounts are numbers. Correct it or leave it empty, or change {option('data.amount_column')}."
        self.amount_column, self.amount = read_column(cells, wanted, self.options, remedy)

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
        if self.roles.named(role, self.options):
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
