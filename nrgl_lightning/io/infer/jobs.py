"""Finding the column for each job: the one that an option names, else that of training, else the usual one."""

from dataclasses import dataclass, field, replace

import numpy as np

from nrgl_lightning.changes.long_numbers import ROUNDED, refuse_rounded
from nrgl_lightning.data.clock import epoch_unit, number_clock
from nrgl_lightning.data.columns import Column
from nrgl_lightning.data.events import Clock
from nrgl_lightning.data.schema import LabelSchema, Schema
from nrgl_lightning.errors import InputError, Problems, option
from nrgl_lightning.io.cells.offsets import with_zone
from nrgl_lightning.io.cells.times import Times
from nrgl_lightning.io.infer.suggestions import likely_id, likely_label
from nrgl_lightning.io.locations import NO_SOURCE
from nrgl_lightning.io.read.nodes import way_out
from nrgl_lightning.io.read.sheet import is_same_name
from nrgl_lightning.io.read.sheets import Sheets
from nrgl_lightning.io.table_options import TableOptions
from nrgl_lightning.io.tables.spelling import BOOLEANS, fold, fold_name, quote
from nrgl_lightning.io.tables.table import TableColumn

_USUAL_NAMES = {"weight": "sample_weight"}  # the others are called as their job is


@dataclass
class Jobs:
    """Hands out the columns of the node table, and gathers what is wrong and lines for the summary.

    Args:
        sheets: The tables.
        options: What the user has said, and in training what is plain without that.
        problems: The problems so far.
        trained: The schema of a trained model. Without one, a column that an option names must exist.

    Attributes:
        taken: The job of each column that has one.
    """

    sheets: Sheets
    options: TableOptions
    problems: Problems
    trained: Schema | None = None
    taken: dict[TableColumn, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def known(self) -> Schema:
        """The schema of training. In training, it names no column."""
        return self.trained or Schema(id=None, split=None, labels=LabelSchema(column=None))

    @property
    def spare(self) -> list[TableColumn]:
        """The columns without a job."""
        return [cells for cells in self.sheets.main.table.columns if cells not in self.taken]

    def claim(self, role: str, trained: str | None = None) -> str | None:
        """The name under which tables may have a role such as `split`. That column is taken."""
        names = self._names(role, [trained] if trained else [])
        return names[0] if names else None

    def take(self, cells: TableColumn, job: str) -> None:
        """Give a column its one job."""
        if self.taken.setdefault(cells, job) != job:
            raise InputError(
                f"{cells.table.origin}: column {quote(cells.name)} is both {self.taken[cells]} and {job}. "
                "Choose another column for one of them."
            )

    def id(self) -> str | None:
        """The column of ids. A table without it gets row numbers, unless edges or labels must name its rows."""
        main = self.sheets.main
        is_unwanted = self.options.id_column == NO_SOURCE and not main.find(NO_SOURCE)
        name = None if is_unwanted else self.claim("id", self.known.id)
        if is_unwanted and (cells := main.find("id")):
            self.take(cells, "unused")
        with self.problems.collect():
            cells = None if self.trained else main.find(name)
            if cells and cells.any(f"regexp_full_match({cells.text}, $rounded)", rounded=ROUNDED):
                refuse_rounded(main.table.origin, cells.name, main.ids(cells).tolist())
        if self._is_settled(name, "id") or (is_unwanted and not self.sheets.names_rows):
            return name
        features = {fold_name(column.name) for column in self.known.features}
        likely = likely_id([cells for cells in self.spare if fold_name(cells.name) not in features])
        offer = (
            f"{quote(likely.name)} differs in each row: {option('data.id_column', likely.name)} takes it."
            if likely
            else ""
        )
        lacks = f"{main.table.origin}: has no column {quote(name or 'id')}"
        if not self.sheets.names_rows:
            lines = self.notes if name in (None, "id") else self.warnings
            lines.append(f"{lacks}, so the ids are row numbers from 0. {offer}".strip())
            return name
        remedy = offer or f"Add one, or name it with {option('data.id_column')}."
        needs = "a label file" if self.sheets.labels else "an edge table"
        self.problems.add(
            InputError(
                f"{lacks}, and {needs} needs ids to name its rows. {remedy}",
                {"data.id_column": likely.name} if likely else None,
            )
        )
        return self._stand_in(likely, "id")

    def label(self, needed: bool) -> str | None:
        """The column of labels. If it is `needed` and missing, the likeliest stands in to be checked."""
        name = self.claim("label", self.known.labels.column)
        if self._is_settled(name, "label") or self.sheets.labels or (self.trained and not needed):
            return name
        remedy = f"Name the label column with {option('data.label_column')}, or a file with {option('data.labels')}."
        if not needed:
            self.notes.append(f"There is no label column, so no node is labelled. {remedy}")
            return name
        likely = None if self.options.label_column else likely_label(self.spare)
        message = f"{self.sheets.main.table.origin}: has no column {quote(name or 'label')}. {remedy}"
        offer = f" It may be {quote(likely.name)}." if likely else ""
        self.problems.add(InputError(message + offer, {"data.label_column": likely.name} if likely else None))
        return self._stand_in(likely, "label")

    def verified(self) -> str | None:
        """A column that is merely called `verified` marks re-checked labels only if it is always true or empty."""
        name = self.claim("verified", self.known.verified)
        if self.options.verified_column or self.known.verified:
            return name
        found = [cells for sheet in self.sheets.nodes if (cells := sheet.find(name))]
        doubtful = [cells for cells in found if any(BOOLEANS.get(fold(word)) != 1 for word in cells.sample)]
        for cells in doubtful[: self.trained is None]:
            message = (
                f"{cells.table.origin}, column {quote(cells.name)}: has other values than true, so it may not mean "
                f"that a label was re-checked. If it does, use {option('data.verified_column', cells.name)}. "
                f"If not, list it in {option('data.keep_columns')} as a feature, or in {option('data.drop_columns')}."
            )
            self.problems.add(InputError(message, {"data.keep_columns": [cells.name]}))
        return name if found and not doubtful else None

    def times(self) -> Times | None:
        """The node table's times, read by the rules of training or else as what they seem to be."""
        rules = self.known.time
        names = self._names("time", list(filter(None, (rules.name, rules.time_of_day))) if rules else [])
        main = self.sheets.main
        time_of_day = names[1] if len(names) > 1 else None
        with self.problems.collect():
            if names and (cells := main.time_cells(names[0], time_of_day)):
                remedy, fix = way_out(cells, "time", may_be_empty=not self.options.link_by)
                kinds = f"{rules.kind}s here" if rules else "numbers or dates"
                times = main.times(cells, rules, f"Times are {kinds}. {remedy}", None if rules else fix)
                column = times.column if self.trained else with_zone(cells, times.column, times.values)
                first = main.table.require_role("time", names[0])
                return replace(times, column=replace(column, name=first.name, time_of_day=time_of_day))
        return None

    def clock(self, column: Column) -> Clock:
        """A clock that suits the times of all node and edge tables, if they are of the kind of `column`."""
        if column.kind == "date":
            return Clock()
        for sheet in self.sheets.nodes[1:]:
            with self.problems.collect():
                if cells := sheet.find(column.name):
                    sheet.times(cells, column, "Times are numbers here. Correct it.")
        sheets = [*self.sheets.nodes, *(sheet for sheet, _ in self.sheets.edges)]
        numbers = np.concatenate([times.values for sheet in sheets for times in sheet.read_times() if not times.dates])
        known = numbers[~np.isnan(numbers)]
        return replace(number_clock(numbers), epoch=epoch_unit(known.min(), known.max()) if len(known) else None)

    def entities(self, names: tuple[str, ...]) -> tuple[str, ...]:
        """Take the columns that link rows. The reader names any that are missing."""
        for name in names:
            with self.problems.collect():
                if cells := self.sheets.main.find(name):
                    self.take(cells, f"{quote(name)} in {option('data.link_by')}")
        return names

    def given(self, role: str) -> list[str]:
        """The names that an option gives for a role, unless they are those of an edge table or a label file alone."""
        named = self.options.column_of(role)
        names = [named] if isinstance(named, str) else list(named or ())
        others = {"time": self.sheets.edge_sheets, "amount": self.sheets.edge_sheets}.get(role, [])
        others = self.sheets.labels if role in ("label", "label_time") else others
        is_elsewhere = names and any(fold_name(names[0]) in sheet.table.by_name for sheet in others)
        return [] if is_elsewhere and fold_name(names[0]) not in self.sheets.main.table.by_name else names

    def _names(self, role: str, trained: list[str]) -> list[str]:
        given = self.given(role)
        usual = _USUAL_NAMES.get(role, role)
        names = given or trained or ([] if self._has_other_job(usual) else [usual])
        main = self.sheets.main
        for name in names:
            with self.problems.collect():
                cells = main.find(name) or (main.table.require_role(role, name) if given and not self.trained else None)
                if cells:
                    self.take(cells, f"the {role} column")
        return names

    def _has_other_job(self, usual: str) -> bool:
        """Whether the column that bears a role's usual name is meant as something else. A dropped id still counts."""
        options = self.options
        others = [*(options.link_by if usual == "id" else options.drop_columns), *options.keep_columns]
        others += [column.name for column in self.known.features]
        return any(is_same_name(usual, name) for name in others)

    def _is_settled(self, name: str | None, role: str) -> bool:
        """Whether the node table has this column, or its lack has been reported already."""
        is_there = name is not None and any(is_same_name(name, key) for key in self.sheets.main.table.by_name)
        return is_there or (name is not None and bool(self.given(role)) and self.trained is None)

    def _stand_in(self, likely: TableColumn | None, role: str) -> str | None:
        if likely:
            self.take(likely, f"the {role} column")
        return likely.name if likely else None
