"""A table held in DuckDB. Columns are named by position there, so a user's text never becomes SQL."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from nrgl_lightning.errors import InputError, nearest, option
from nrgl_lightning.io.tables.limits import MAX_CELL_LENGTH, MAX_COLUMNS
from nrgl_lightning.io.tables.spelling import EMPTY, PADDING, fold_name, quote

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection, DuckDBPyRelation

SAMPLE_SIZE = 1000  # different values are enough to tell a column's kind
SAMPLE_LENGTH = 100  # characters hold any number or date
ZERO_FRACTION = r"^(-?\d+)\.0+$"
_EMPTY_LIST = ", ".join(f"'{word}'" for word in sorted(EMPTY))


@dataclass
class Table:
    """The rows that hold anything, in file order, with text trimmed and empty text as NULL."""

    database: "DuckDBPyConnection"
    sql: str  # its name in the database
    origin: str  # its name in messages
    place: Callable[[int], str] = lambda row: f"row {row + 1}"  # where a user finds a row
    separator: str | None = None
    decimal_marks: set[str] | None = None  # those that its columns show, once a column has needed to know
    notes: list[str] = field(default_factory=list)
    columns: list["TableColumn"] = field(default_factory=list)

    def load(self, rows: "DuckDBPyRelation", names: Sequence[str], keep_empty: bool = False) -> None:
        """Copy `rows` into the database, as the columns called `names`. Empty rows are skipped unless `keep_empty`."""
        self.database.execute("SET VARIABLE padding = ?", [PADDING])
        types = [kind.id for kind in rows.types]
        cells = [f"{_cleaned(f'#{i + 1}', kind)} AS c{i}" for i, kind in enumerate(types)]
        anything = ", ".join(f"c{i} IS NOT NULL" for i in range(len(types)))
        rows = rows.project(", ".join(cells))
        if not keep_empty:
            rows = rows.filter(f"list_bool_or([{anything}])")
        rows.create(self.sql)
        self.columns = [TableColumn(self, f"c{i}", name.strip(PADDING), types[i]) for i, name in enumerate(names)]

    @cached_property
    def num_rows(self) -> int:
        return self.database.execute(f"SELECT count(*) FROM {self.sql}").fetchall()[0][0]

    @cached_property
    def by_name(self) -> dict[str, list["TableColumn"]]:
        """The columns under each folded name."""
        groups = defaultdict(list)
        for cells in self.columns:
            groups[fold_name(cells.name)].append(cells)
        return dict(groups)

    def find(self, name: str) -> "TableColumn | None":
        """The column of this name, in any letter case."""
        found = self.by_name.get(fold_name(name), [])
        if len(found) > 1:
            raise InputError(f"{self.origin}: {len(found)} columns are called {quote(name)}. Rename all but one.")
        return found[0] if found else None

    def require(self, name: str, remedy: str, fix: Mapping[str, object] | None = None) -> "TableColumn":
        """The column of this name, or an error that ends in `remedy`."""
        found = self.find(name)
        if found:
            return found
        spellings = {key: group[0].name[:SAMPLE_LENGTH] for key, group in self.by_name.items() if key}
        holding = [spelling for key, spelling in spellings.items() if fold_name(name) in key]
        raise InputError(
            f"{self.origin}: has no column {quote(name)} "
            f"(nearest: {nearest(name, holding or spellings.values())}). {remedy}",
            fix,
        )

    def require_role(self, role: str, given: str | None) -> "TableColumn":
        """The column that the option `<role>_column` names, by default the one called `role`."""
        return self.require(given or role, f"Name the {role} column with {option(f'data.{role}_column')}.")


@dataclass(eq=False)
class TableColumn:
    """One column of a table."""

    table: Table
    sql: str
    name: str
    type: str  # DuckDB's name for the type that the source stores

    @property
    def text(self) -> str:
        """SQL for the cells as text. Floats lose a final .0: pandas makes floats of integers with gaps."""
        text = f"{self.sql}::VARCHAR"
        return rf"regexp_replace({text}, '\.0$', '')" if self.type in ("float", "double") else text

    @property
    def filled(self) -> str:
        """SQL for whether a cell holds a value, and not some spelling of NA."""
        return f"coalesce(lower({self.text}) NOT IN ({_EMPTY_LIST}), false)"

    @cached_property
    def sample(self) -> dict[str, int]:
        """The commonest values with their counts. Row order has no effect on it."""
        query = (
            f"SELECT left({self.text}, {SAMPLE_LENGTH}) AS word, count(*) AS n FROM {self.table.sql} "
            f"WHERE {self.filled} GROUP BY word ORDER BY n DESC, hash(word) LIMIT {SAMPLE_SIZE}"
        )
        return dict(self.table.database.execute(query).fetchall())

    def fetch(self, expression: str, **parameters: object) -> np.ndarray:
        """Evaluate SQL on every row."""
        query = f"SELECT {expression} AS value FROM {self.table.sql}"
        return np.asarray(self.table.database.execute(query, parameters).fetchnumpy()["value"])

    def floats(self, expression: str, **parameters: object) -> np.ndarray:
        """Evaluate SQL on every row as float64, with NaN for NULL."""
        return self.fetch(f"coalesce(({expression})::DOUBLE, 'nan'::DOUBLE)", **parameters)

    def count_distinct(self) -> tuple[int, int]:
        """How many different values there are, and in how many cells."""
        query = f"SELECT count(DISTINCT {self.sql}), count(*) FROM {self.table.sql} WHERE {self.filled}"
        return self.table.database.execute(query).fetchall()[0]

    def encode(self) -> tuple[list[str], np.ndarray]:
        """The different texts in sorted order, "" for empty, and each row's index among them."""
        too_long = self.fetch(f"coalesce(length({self.text}), 0) > {MAX_CELL_LENGTH}")
        self.refuse(too_long, f"is over {MAX_CELL_LENGTH:,} characters long. Shorten it, or drop the column.")
        database = self.table.database
        table = self.table.sql
        word = f"coalesce({self.text}, '')"
        database.execute(f"CREATE OR REPLACE TABLE words AS SELECT DISTINCT {word} AS word FROM {table} ORDER BY 1")
        words = database.execute("FROM words").fetchnumpy()["word"].tolist()
        query = f"SELECT words.rowid AS code FROM {table} JOIN words ON word = {word} ORDER BY {table}.rowid"
        return words, np.asarray(database.execute(query).fetchnumpy()["code"])

    def refuse(self, wrong: np.ndarray, problem: str, fix: Mapping[str, object] | None = None) -> None:
        """Stop at the first row where `wrong` is true, if any. `problem` follows the cell's value."""
        if wrong.any():
            raise self.error(int(wrong.argmax()), problem, fix)

    def error(self, row: int, problem: str, fix: Mapping[str, object] | None = None) -> InputError:
        """An error about one cell. `problem` follows the cell's value."""
        query = f"SELECT {self.text} FROM {self.table.sql} WHERE rowid = {row}"
        value = self.table.database.execute(query).fetchall()[0][0]
        return InputError(
            f"{self.table.origin}, {self.table.place(row)}, column {quote(self.name)}: "
            f"{'an empty cell' if value is None else quote(value)} {problem}",
            fix,
        )


def check_width(origin: str, width: int) -> None:
    """Refuse a table with too many columns, before its rows are read."""
    if width > MAX_COLUMNS:
        raise InputError(f"{origin}: has {width:,} columns, over the limit of {MAX_COLUMNS:,}. Export fewer.")


def without_zero_fraction(word: str) -> str:
    """A whole number such as 1.00 as 1, and any other text as it is."""
    return re.sub(ZERO_FRACTION, r"\1", word)


def _cleaned(cell: str, kind: str) -> str:
    """SQL for a cell without padding, and with NULL for NaN or empty text."""
    if kind in ("float", "double"):
        return f"CASE WHEN NOT isnan({cell}) THEN {cell} END"
    if kind not in ("varchar", "enum"):
        return cell
    text = f"{cell}::VARCHAR"
    # The test spares most cells the slow trimming of Unicode.
    bare = f"ascii({text}) BETWEEN 33 AND 126 AND ascii(({text})[-1]) BETWEEN 33 AND 126"
    return f"CASE WHEN {bare} THEN {text} ELSE nullif(trim({text}, getvariable('padding')), '') END"
