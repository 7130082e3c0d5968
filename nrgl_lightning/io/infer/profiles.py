"""Facts about a column from which its role is guessed. Each is computed when it is first needed."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nrgl_lightning.data.columns import Kind
from nrgl_lightning.errors import InputError
from nrgl_lightning.io.cells.dates import looks_like_dates
from nrgl_lightning.io.cells.kinds import infer_kind, stores_dates
from nrgl_lightning.io.cells.times import read_times
from nrgl_lightning.io.infer import names
from nrgl_lightning.io.table_options import TableOptions
from nrgl_lightning.io.tables.spelling import BOOLEANS, fold, fold_name
from nrgl_lightning.io.tables.table import SAMPLE_SIZE, Table, TableColumn

FIRST_ROWS = 1000  # a repeat or a step back among these spares a pass over the whole column
_NO_NUMBERS = ("boolean", "enum", "interval", "time", "time_ns", "list", "array", "struct", "map", "blob", "uuid")
_TIME_OF_DAY = re.compile(r"(?i)(?:[01]?\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:\.\d+)?)? ?(?:[ap]m)?")
_AFTER_MIDNIGHT = re.compile(r"[T ](?!00:00(?::00)?(?:\.0+)?(?![:.\d]))\d\d?:\d\d")


@dataclass(frozen=True)
class Guess:
    """A value for an option, why it was chosen, and whether the data leaves no doubt."""

    value: object
    reason: str
    sure: bool = False


@dataclass(eq=False)
class Profile:
    """One column. Only `is_sorted` depends on the order of the rows."""

    cells: TableColumn
    options: TableOptions

    @property
    def name(self) -> str:
        return self.cells.name

    @cached_property
    def words(self) -> str:
        return names.spaced(self.name)

    def named(self, *patterns: re.Pattern[str]) -> bool:
        """Whether the name fits one of these patterns of `names`."""
        return any(pattern.search(self.words) for pattern in patterns)

    def is_among(self, listed: Iterable[str | None]) -> bool:
        """Whether the name is one of those `listed`, in any letter case."""
        return fold_name(self.name) in (fold_name(name) for name in listed if name)

    @cached_property
    def kind(self) -> Kind | None:
        """None for a column of text without values."""
        return None if self.cells.type == "varchar" and not self.cells.sample else infer_kind(self.cells, self.options)

    @cached_property
    def is_date(self) -> bool:
        """Whether `kind` is date, which is quicker to tell."""
        if self.cells.type != "varchar":
            return stores_dates(self.cells)
        return bool(self.cells.sample) and looks_like_dates(self.cells, self.options.date_format)

    @cached_property
    def counts(self) -> tuple[int, int]:
        """How many different values there are, and in how many cells."""
        sample = self.cells.sample
        return (len(sample), sum(sample.values())) if len(sample) < SAMPLE_SIZE else self.cells.count_distinct()

    @property
    def distinct(self) -> int:
        return self.counts[0]

    @cached_property
    def filled_share(self) -> float:
        return self.aggregate(f"avg(({self.cells.filled})::INT)")[0]

    @cached_property
    def is_unique(self) -> bool:
        """Whether each row has a value of its own."""
        test = f"count(DISTINCT {self.cells.sql}) FILTER ({self.cells.filled}) = count(*)"
        return all(self.aggregate(test, limit)[0] for limit in (FIRST_ROWS, None))

    @property
    def is_boolean(self) -> bool:
        """Whether the values are yes and no in some spelling, with perhaps -1 for unknown."""
        return set(map(fold, self.cells.sample)) <= {*BOOLEANS, "-1"}

    @property
    def number(self) -> str:
        """SQL for the cells that are plain numbers."""
        has_no_numbers = self.cells.type in _NO_NUMBERS or stores_dates(self.cells)
        return "NULL::DOUBLE" if has_no_numbers else f"try_cast({self.cells.sql} AS DOUBLE)"

    @cached_property
    def first_numbers(self) -> np.ndarray:
        """The first rows as numbers or NaN. They only serve to rule out what must hold for all rows."""
        table = self.cells.table
        query = f"SELECT coalesce({self.number}, 'nan'::DOUBLE) AS value FROM {table.sql} LIMIT {FIRST_ROWS}"
        return np.asarray(table.database.execute(query).fetchnumpy()["value"])

    @cached_property
    def whole_range(self) -> tuple[float, float] | None:
        """The least and the greatest value, if the column holds whole numbers."""
        number = self.number
        are_whole = f"bool_and(coalesce({number} % 1 = 0, NOT {self.cells.filled}))"
        if (np.modf(self.first_numbers)[0] > 0).any():
            return None
        whole, least, most = self.aggregate(f"{are_whole}, min({number}), max({number})")
        return (least, most) if whole and least is not None else None

    @cached_property
    def is_sorted(self) -> bool:
        """Whether the numbers never fall from one row to the next."""
        return _never_fall(self.first_numbers) and _never_fall(self.cells.floats(self.number))

    @property
    def is_time_of_day(self) -> bool:
        """Whether the cells are such as 18:30, without a date."""
        if self.cells.type != "varchar":
            return self.cells.type in ("time", "time_ns")
        return bool(self.cells.sample) and all(map(_TIME_OF_DAY.fullmatch, self.cells.sample))

    @cached_property
    def has_hours(self) -> bool:
        """Whether dates have a time of day."""
        if stores_dates(self.cells):
            return bool(self.aggregate(f"bool_or({self.cells.sql} != date_trunc('day', {self.cells.sql}))")[0])
        return any(map(_AFTER_MIDNIGHT.search, self.cells.sample))

    @cached_property
    def times(self) -> np.ndarray | None:
        """Dates as days and numbers as they are, or None if they cannot be read. The reader says why."""
        try:
            return read_times(self.cells, None, self.options, remedy="").values
        except InputError:
            return None

    def aggregate(self, expressions: str, limit: int | None = None) -> tuple:
        """Evaluate SQL aggregates over all rows, or over the first `limit`."""
        table = self.cells.table
        rows = f"(FROM {table.sql} LIMIT {limit})" if limit else table.sql
        return table.database.execute(f"SELECT {expressions} FROM {rows}").fetchall()[0]


def profiles(table: Table, options: TableOptions) -> list[Profile]:
    """The columns that an option can name: those with a name of their own."""
    columns = [Profile(group[0], options) for group in table.by_name.values() if len(group) == 1]
    return [column for column in columns if not column.named(names.UNNAMED)]


def _never_fall(numbers: np.ndarray) -> bool:
    return bool((numbers[1:] >= numbers[:-1]).all())


def called(columns: Iterable[Profile], name: str | None) -> Profile | None:
    """The column of this name, in any letter case."""
    return next((column for column in columns if column.is_among([name])), None)
