"""A table that is being read. Each column is parsed once, whether to infer its rules or to apply them."""

import re
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from nrgl_lightning.data.columns import Column
from nrgl_lightning.data.events import TICKS_PER_DAY
from nrgl_lightning.io.cells.days import plain_days, with_days
from nrgl_lightning.io.cells.kinds import read_column
from nrgl_lightning.io.cells.offsets import utc_offsets, with_zone
from nrgl_lightning.io.cells.readings import Fix
from nrgl_lightning.io.cells.times import Times, read_times
from nrgl_lightning.io.table_options import TableOptions
from nrgl_lightning.io.tables.spelling import fold_name
from nrgl_lightning.io.tables.table import Table, TableColumn


@dataclass(eq=False)
class Sheet:
    """A table, and the options on how its cells are spelled, such as the decimal mark and the date format.

    In training, inference parses a column to learn its rules. Reading it by those same rules then reuses the values.
    Dates are refused if they do not suit the `Column.zone` of their rules.
    """

    table: Table
    spelling: TableOptions
    _values: dict[tuple[str, str], tuple[Column, np.ndarray]] = field(default_factory=dict)
    _times: dict[str, Times] = field(default_factory=dict)
    _offsets: dict[str, np.ndarray | None] = field(default_factory=dict)
    _words: dict[TableColumn, tuple[list[str], np.ndarray]] = field(default_factory=dict)
    _joined: dict[str, TableColumn] = field(default_factory=dict)
    _ids: dict[TableColumn, np.ndarray] = field(default_factory=dict)

    @cached_property
    def without_repeats(self) -> Table:
        """The table in which a row that stands in several of its parts counts once."""
        return self.table.without_repeats()

    def find(self, name: str | None) -> TableColumn | None:
        """The column of this name, if there is a name and the table has it."""
        if not name:
            return None
        alike = (key for key in self.table.by_name if is_same_name(name, key))
        return self.table.find(name) or self.table.find(next(alike, name))

    def values(self, cells: TableColumn, column: Column, remedy: str, fix: Fix = None) -> tuple[Column, np.ndarray]:
        """The cells as float64, after `column` with the rules that they were read by."""
        key = (fold_name(cells.name), column.kind)
        if key not in self._values:
            self._values[key] = read_column(cells, column, self.spelling, remedy, fix)
        return self._in_zone(cells, column, *self._values[key])

    def times(self, cells: TableColumn, column: Column | None, remedy: str, fix: Fix = None) -> Times:
        """The cells as times, by the rules of `column` or else as the dates or numbers that they seem to be."""
        key = fold_name(cells.name)
        if key not in self._times:
            self._times[key] = read_times(cells, column, self.spelling, remedy, fix)
        times = self._times[key]
        if times.date_ticks is None:
            return times
        read, days = self._in_zone(cells, column, times.column, times.values)
        ticks = times.date_ticks
        if (is_moved := np.abs(days - times.values) > 0).any():
            ticks = np.where(is_moved, np.nan_to_num(days).astype(np.int64) * TICKS_PER_DAY, ticks)
        return Times(times.cells, read, days, ticks)

    def offsets(self, cells: TableColumn, column: Column, days: np.ndarray) -> np.ndarray | None:
        """The `utc_offsets` of cells that this sheet has read as these `days`. Text takes a second parse for them."""
        key = fold_name(cells.name)
        if key not in self._offsets:
            self._offsets[key] = utc_offsets(cells, column, days, self.spelling.date_format)
        return self._offsets[key]

    def with_days_and_zone(self, cells: TableColumn, column: Column, days: np.ndarray) -> Column:
        """The rules for training's cells, with their zone and whether they are whole days."""
        column = with_days(column, days, self.offsets(cells, column, days)) if column.kind == "date" else column
        return with_zone(cells, column, days)

    def _in_zone(
        self, cells: TableColumn, rules: Column | None, read: Column, days: np.ndarray
    ) -> tuple[Column, np.ndarray]:
        """What was `read`, under what the `rules` say of zones. Cells that do not suit those are refused."""
        if rules is None or rules.zone is None or rules.kind != "date":
            return read, days
        with_zone(cells, rules, days)
        if rules.whole_days:
            days = plain_days(rules, days, self.offsets(cells, read, days))
        return replace(read, zone=rules.zone, whole_days=rules.whole_days, zoned_days=rules.zoned_days), days

    def read_times(self) -> list[Times]:
        """The columns that have been read as times, the first one first."""
        return list(self._times.values())

    def time_cells(self, name: str, time_of_day: str | None) -> TableColumn | None:
        """The cells of a time, which may stand in two columns. Without the second, the first holds it all."""
        cells = self.find(name)
        if not cells or not time_of_day or not self.find(time_of_day):
            return cells
        if name not in self._joined:
            self._joined[name] = self.table.joined(name, time_of_day)
        return self._joined[name]

    def words(self, cells: TableColumn) -> tuple[list[str], np.ndarray]:
        """The different texts, and each row's index among them."""
        if cells not in self._words:
            self._words[cells] = cells.encode()
        return self._words[cells]

    def ids(self, cells: TableColumn) -> np.ndarray:
        """The cells as UTF-8 bytes, exactly as written."""
        if cells not in self._ids:
            self._ids[cells] = np.array(list(map(str.encode, cells.fetch(f"coalesce({cells.text}, '')"))), bytes)
        return self._ids[cells]


def is_same_name(wanted: str, found: str) -> bool:
    """Whether a column has the name `wanted`. One such as `label_time` may also be `Label Time` or `labelTime`."""
    return fold_name(wanted) == fold_name(found) or ("_" in wanted and _letters(wanted) == _letters(found))


def _letters(name: str) -> str:
    return re.sub(r"[-_. ]", "", fold_name(name))


def emptied(cells: TableColumn, missing_values: tuple[str, ...]) -> TableColumn:
    """The column with these values as empty cells."""
    if not missing_values:
        return cells
    words = [spelling for word in missing_values for spelling in (word, f"{word}.0")]
    listed = ", ".join(f"decode(unhex('{word.encode().hex()}'))" for word in words)  # so that no text becomes SQL
    return replace(cells, sql=f"(CASE WHEN lower({cells.text}) NOT IN ({listed}) THEN {cells.sql} END)")


def among_features(missing_values: tuple[str, ...]) -> tuple[str, ...]:
    """The missing values that apply to features. There 0 is a measurement, even if it is no entity."""
    return tuple(word for word in missing_values if word != "0")
