"""A table held in DuckDB. Columns are named by position there, so a user's text never becomes SQL."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING

import numpy as np

from nrgl_lightning.changes.zones import CLOCK_AND_ZONE
from nrgl_lightning.errors import InputError, nearest, option
from nrgl_lightning.io.tables.joining import joined_text
from nrgl_lightning.io.tables.limits import MAX_CELL_LENGTH, MAX_COLUMNS
from nrgl_lightning.io.tables.spelling import EMPTY, PADDING, fold_name, quote
from nrgl_lightning.io.tables.stored_zones import NO_ZONE, UTC, local_text

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection, DuckDBPyRelation

SAMPLE_SIZE = 1000  # This many different values are enough to tell a column's kind.
SAMPLE_LENGTH = 100  # This many characters hold any number or date.
THREAD_MEMORY, COLUMN_MEMORY = 200, 8  # megabytes that DuckDB needs for each thread, and for each column there
ZERO_FRACTION = r"^(-?\d+)\.0+$"
_EMPTY_LIST = ", ".join(f"'{word}'" for word in sorted(EMPTY))
_QUOTED = r"^(?:'(.*?)'?|=\"(.*)\")$"  # as databases and spreadsheets mark text
_AFTER_CLOCK = r":\d\d[.,\d]* *[-+a-zA-Z]"  # a quick test that spares most cells without a zone the full pattern

# DuckDB's names for the types that a source may store.
INTEGERS = tuple(sign + size for sign in ("", "u") for size in ("tinyint", "smallint", "integer", "bigint", "hugeint"))
FLOATS = ("float", "double")
DATES = ("date", "timestamp", "timestamp_s", "timestamp_ms", "timestamp_ns", "timestamp with time zone")
TEXTS = ("varchar", "enum")

_numbers = count(1)


def new_name(kind: str) -> str:
    """A name that no other table or column in the database has."""
    return f"{kind}{next(_numbers)}"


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
    omits_empty_columns: bool = False  # whether its format may leave out a column that has no values
    matrix_size: int | None = None  # set if it lists a matrix's entries. Its ends are then row numbers, and not ids
    part_numbers: np.ndarray | None = None  # each row's part, if it has been stacked
    place_in_part: Callable[[int], tuple[str, str]] | None = None  # a row's own file, and its place there

    def load(
        self,
        rows: "DuckDBPyRelation",
        names: Sequence[str],
        keep_empty: bool = False,
        zones: Mapping[int, str] | None = None,
    ) -> None:
        """Copy `rows` into the database, as the columns called `names`. Empty rows are skipped unless `keep_empty`.

        Any further column of `rows` is stored too, but is not one of `columns`. `zones` has the `TableColumn.zone` of
        each position for which the source names one.
        """
        kinds = [kind.id for kind in rows.types]
        _make_room(self.database, len(kinds))
        rows = rows.project(", ".join(f"{_cleaned(f'#{i + 1}', kind)} AS c{i}" for i, kind in enumerate(kinds)))
        self.columns = [
            TableColumn(self, f"c{i}", name.strip(PADDING), kind if kind in TEXTS else stored.id, storage=str(stored))
            for i, (name, kind, stored) in enumerate(zip(names, kinds, rows.types, strict=False))
        ]
        for position, cells in enumerate(self.columns):
            if cells.type.startswith("timestamp"):
                cells.zone = (zones or {}).get(position, UTC if cells.type.endswith("zone") else NO_ZONE)
        (rows if keep_empty else rows.filter(self._holds_anything)).create(self.sql)

    @property
    def _holds_anything(self) -> str:
        return f"list_bool_or([{', '.join(f'{cells.sql} IS NOT NULL' for cells in self.columns)}])"

    def without_empty_rows(self) -> "Table":
        """The rows that hold anything."""
        first = self.columns[0]
        return self.take(first.fetch(self._holds_anything)) if first.any(f"NOT {self._holds_anything}") else self

    def set_parts(self, sizes: Sequence[int], traces: Sequence[Callable[[int], tuple[str, str]]]) -> None:
        """Note that the rows came from several parts: how many from each, and how each would `trace` its own."""
        numbers = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
        starts = np.cumsum([0, *sizes]).tolist()
        self.part_numbers = numbers
        self.place_in_part = lambda row: traces[numbers[row]](row - starts[numbers[row]])
        self.place = lambda row: "{1} of {0}".format(*self.trace(row))

    def trace(self, row: int) -> tuple[str, str]:
        """The file that holds a row, which may be one of several parts, and the row's place there."""
        return self.place_in_part(row) if self.place_in_part else (self.origin, self.place(row))

    def where(self, row: int) -> str:
        """The start of a message about a row."""
        return ", ".join(self.trace(row))

    def take(self, rows: np.ndarray) -> "Table":
        """A new table of some rows, given as numbers or as a mask. Its messages name the rows' original places."""
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        taken = replace(
            self,
            sql=new_name("table"),
            place=lambda row: self.place(int(rows[row])),
            place_in_part=lambda row: self.trace(int(rows[row])),
            part_numbers=None if self.part_numbers is None else self.part_numbers[rows],
            decimal_marks=None,
            notes=list(self.notes),
        )
        taken.columns = [replace(cells, table=taken) for cells in self.columns]
        self.database.register("taken", {"place": rows, "position": np.arange(len(rows))})
        self.database.execute(
            f"CREATE TABLE {taken.sql} AS SELECT {self.sql}.* FROM {self.sql} "
            f"JOIN taken ON {self.sql}.rowid = taken.place "
            f"WHERE {self.sql}.rowid BETWEEN {rows.min(initial=self.num_rows)} AND {rows.max(initial=0)} "
            "ORDER BY taken.position"
        )
        self.database.unregister("taken")
        return taken

    def drop(self) -> None:
        """Free the rows."""
        self.database.execute(f"DROP TABLE {self.sql}")

    def without_repeats(self) -> "Table":
        """The table without the rows that equal a row of an earlier part in every cell, as overlapping exports do."""
        if self.part_numbers is None:
            return self
        cells = ", ".join(column.sql for column in self.columns)
        hashes = self.columns[0].fetch(f"hash({cells})")
        rising = np.sort(hashes)
        alike = np.flatnonzero(np.isin(hashes, rising[1:][rising[1:] == rising[:-1]]))
        if not len(alike):
            return self
        self.database.register("alike", {"place": alike, "part": self.part_numbers[alike]})
        repeats = self.database.execute(
            f"SELECT place FROM {self.sql} JOIN alike ON {self.sql}.rowid = place "
            f"QUALIFY part > min(part) OVER (PARTITION BY {cells}) ORDER BY place"
        ).fetchnumpy()["place"]
        if not len(repeats):
            return self
        table = self.take(np.delete(np.arange(self.num_rows), repeats))
        table.notes.append(
            f"{len(repeats):,} row(s) repeat a row of an earlier part, and count once. "
            f"The first is {self.place(int(repeats[0]))}."
        )
        return table

    def joined(self, date_name: str, time_name: str) -> "TableColumn":
        """A column of text with each row's date and time of day. It is not one of `columns`."""
        remedy = f"Correct {option('data.time_column')}."
        day, clock = self.require(date_name, remedy), self.require(time_name, remedy)
        return self.stored(joined_text(day, clock), f"{day.name} + {clock.name}")

    def stored(self, text: str, name: str) -> "TableColumn":
        """A column with the SQL `text`, worked out once. It is not one of `columns`."""
        sql = new_name("derived")
        self.database.execute(f"CREATE OR REPLACE TABLE {self.sql} AS SELECT *, {text} AS {sql} FROM {self.sql}")
        return TableColumn(self, sql, name, "varchar")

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
    units_a_second: int | None = None  # for durations that a Parquet file stores as integers
    storage: str = "VARCHAR"  # the full SQL type, which stacking needs
    zone: str | None = None  # SQL for the zones of typed times: one name in quotes, or a further column of the table

    @property
    def text(self) -> str:
        """SQL for the cells as text. Floats lose a final .0: pandas makes floats of integers with gaps."""
        text = f"({self.sql})::VARCHAR"
        return rf"regexp_replace({text}, '\.0$', '')" if self.type in FLOATS else text

    @property
    def has_offsets(self) -> bool:
        """Whether the cells are typed times that may be in a zone other than UTC."""
        return self.zone not in (None, NO_ZONE, UTC)

    @property
    def written(self) -> str:
        """As `text`, which gives typed times in UTC, but with each such time on the clock of its own zone."""
        return local_text(self.sql, self.zone) if self.zone and self.has_offsets else self.text

    @property
    def zone_of_cell(self) -> str:
        """SQL for each time's zone. It is "" if the time has none, and NULL if the cell has no time of day."""
        if self.type not in TEXTS:
            return f"CASE WHEN {self.filled} THEN {self.zone or 'NULL'} END"
        return (
            f"CASE WHEN regexp_matches({self.text}, '{_AFTER_CLOCK}') "
            f"THEN regexp_extract({self.text}, '{CLOCK_AND_ZONE}', 2) WHEN contains({self.text}, ':') THEN '' END"
        )

    @cached_property
    def zones(self) -> dict[str, int]:
        """Each value of `zone_of_cell`, with its first row."""
        query = f"SELECT {self.zone_of_cell}, min(rowid) FROM {self.table.sql} GROUP BY 1 ORDER BY 2"
        return {zone: row for zone, row in self.table.database.execute(query).fetchall() if zone is not None}

    @property
    def filled(self) -> str:
        """SQL for whether a cell holds a value, and not some spelling of NA."""
        if self.type in (*INTEGERS, *FLOATS, *DATES):
            return f"(({self.sql}) IS NOT NULL)"
        return f"coalesce(NOT list_contains([{_EMPTY_LIST}], lower({self.text})), false)"

    @cached_property
    def unquoted(self) -> "TableColumn":
        """The column without the marks of cells such as `'2024-01-31'` and `="007"`, if it has any."""
        if self.type != "varchar" or not any(re.match(_QUOTED, word) for word in self.sample):
            return self
        pattern = _QUOTED.replace("'", "''")
        return self.table.stored(rf"nullif(trim(regexp_replace({self.text}, '{pattern}', '\1\2')), '')", self.name)

    @cached_property
    def sample(self) -> dict[str, int]:
        """The commonest values with their counts. Row order has no effect on it."""
        query = (
            f"SELECT left({self.text}, {SAMPLE_LENGTH}) AS word, count(*) AS n FROM {self.table.sql} "
            f"WHERE {self.filled} GROUP BY word ORDER BY n DESC, hash(word) LIMIT {SAMPLE_SIZE}"
        )
        return dict(self.table.database.execute(query).fetchall())

    def fetch(self, expression: str, **parameters: object) -> np.ndarray:
        """Evaluate SQL on every row, in the order of the rows."""
        query = f"SELECT rowid AS place, {expression} AS value FROM {self.table.sql}"
        found = self.table.database.execute(query, parameters).fetchnumpy()
        # DuckDB runs a subquery or a long IN list as a join, which may return the rows in any order.
        values = np.empty_like(np.asarray(found["value"]))
        values[np.asarray(found["place"])] = found["value"]
        return values

    def any(self, condition: str, **parameters: object) -> bool:
        """Whether an SQL condition holds in some row."""
        query = f"SELECT 1 FROM {self.table.sql} WHERE {condition} LIMIT 1"
        return bool(self.table.database.execute(query, parameters).fetchall())

    def refuse_where(self, condition: str, problem: str, fix: Mapping[str, object] | None = None) -> None:
        """`refuse`, for an SQL condition."""
        query = f"SELECT min(rowid) FROM {self.table.sql} WHERE {condition}"
        if (row := self.table.database.execute(query).fetchall()[0][0]) is not None:
            raise self.error(row, problem, fix)

    def floats(self, expression: str, **parameters: object) -> np.ndarray:
        """Evaluate SQL on every row as float64, with NaN for NULL."""
        return self.fetch(f"coalesce(({expression})::DOUBLE, 'nan'::DOUBLE)", **parameters)

    def count_distinct(self) -> tuple[int, int]:
        """How many different values there are, and in how many cells."""
        query = f"SELECT count(DISTINCT {self.sql}), count(*) FROM {self.table.sql} WHERE {self.filled}"
        return self.table.database.execute(query).fetchall()[0]

    def encode(self) -> tuple[list[str], np.ndarray]:
        """The different texts in sorted order, "" for empty, and each row's index among them."""
        too_long = f"length({self.text}) > {MAX_CELL_LENGTH}"
        self.refuse_where(too_long, f"is over {MAX_CELL_LENGTH:,} characters long. Shorten it, or drop the column.")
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
        query = f"SELECT {self.written} FROM {self.table.sql} WHERE rowid = {row}"
        value = self.table.database.execute(query).fetchall()[0][0]
        return InputError(
            f"{self.table.where(row)}, column {quote(self.name)}: "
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


def _make_room(database: "DuckDBPyConnection", width: int) -> None:
    """In a frugal workspace, limit DuckDB's memory to what a table this wide needs. The rest then goes to disk."""
    [(least, threads)] = database.execute("SELECT getvariable('least_memory'), current_setting('threads')").fetchall()
    if least is not None:
        limit = max(least, threads * (THREAD_MEMORY + width * COLUMN_MEMORY))
        database.execute(f"SET VARIABLE least_memory = {limit}; SET memory_limit = '{limit}MB'")


def _cleaned(cell: str, kind: str) -> str:
    """SQL for a cell without padding, and with NULL for NaN or empty text."""
    if kind in FLOATS:
        return f"CASE WHEN NOT isnan({cell}) THEN {cell} END"
    if kind == "timestamptz_ns":  # as pandas 2 saves times with a zone. DuckDB has few functions for this type
        return f"{cell}::TIMESTAMPTZ"
    if kind not in TEXTS:
        return cell
    text = f"{cell}::VARCHAR"
    # The test spares most cells the slow trimming of Unicode.
    bare = f"ascii({text}) BETWEEN 33 AND 126 AND ascii(({text})[-1]) BETWEEN 33 AND 126"
    return f"CASE WHEN {bare} THEN {text} ELSE nullif(trim({text}, getvariable('padding')), '') END"
