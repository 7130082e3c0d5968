"""One row, given as a dict, read by the schema as a table's row is.

A value that every spelling rule reads alike, such as a Python number or an ISO date, takes microseconds. Any other,
such as `5 €` or `31/01/2024`, goes through the table's reader, which takes some tens of milliseconds.
"""

import math
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import lru_cache
from typing import Any

import numpy as np

from nrgl_lightning.changes.zones import checked_zone, is_utc, written_zone
from nrgl_lightning.data.bags import Bag
from nrgl_lightning.data.clock import TICKS_PER_SECOND, epoch_unit, is_missing, to_ticks
from nrgl_lightning.data.columns import Column
from nrgl_lightning.data.dataset import after_delay
from nrgl_lightning.data.events import NEVER, SECONDS_A_DAY, TICKS_PER_DAY, Clock, days_of
from nrgl_lightning.data.graph import NORMAL, UNLABELLED
from nrgl_lightning.data.inputs import Inputs
from nrgl_lightning.data.related import NO_JOIN
from nrgl_lightning.data.schema import Schema
from nrgl_lightning.errors import InputError, nearest
from nrgl_lightning.io.cells.conventions import with_shared_mark
from nrgl_lightning.io.cells.days import plain_days
from nrgl_lightning.io.cells.keys import cell_text, entity_key
from nrgl_lightning.io.cells.labels import BLANK, NO_MEANING, label_word, meaning_of, no_label
from nrgl_lightning.io.cells.times import known_from
from nrgl_lightning.io.cells.units import MIN_BARE_PERCENTAGE
from nrgl_lightning.io.read.cautions import rounded_times, undated_labels, without_label_times
from nrgl_lightning.io.read.features import read_features
from nrgl_lightning.io.read.labels import is_instant
from nrgl_lightning.io.read.sheet import Sheet, among_features, is_same_name
from nrgl_lightning.io.table_options import TableOptions
from nrgl_lightning.io.tables.frames import NamedColumns
from nrgl_lightning.io.tables.limits import MAX_ID_LENGTH
from nrgl_lightning.io.tables.spelling import ALWAYS_EMPTY, BOOLEANS, EMPTY, fold, fold_name, quote
from nrgl_lightning.io.tables.workspace import workspace

ORIGIN = "the row"
_NUMBERS = (float, int, np.floating, np.integer, np.bool_, Decimal)
_DATES = (date, np.datetime64)
_CLEAR_NUMBER = re.compile(r"-?[0-9]+(?:\.(?![0-9]{3}$)[0-9]+)?")  # 1.234 may be over a thousand
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?(?:Z|[-+]\d\d:\d\d)?)?)?")
CONTAINERS = (list, tuple, set, dict, np.ndarray)
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")
_ABSENT = object()

_folded = lru_cache(maxsize=2**14)(fold_name)  # the names of the widest table, several times over


@dataclass(frozen=True, eq=False)
class Row:
    """What a graph that conforms to the model's inputs would hold for one row."""

    x: np.ndarray  # float64 [F], in the model's columns and category codes; NaN is an empty cell
    ticks: int  # NEVER if the row has no time, which a log does not allow
    amount: float  # NaN if the cell is empty, or the model reads no amounts
    entities: dict[str, bytes | None]  # each entity's key as in `Graph.entity_keys`, or None if empty
    id: bytes | None
    words: dict[str, str]  # the text of each category column, in standard spelling
    warnings: tuple[str, ...]  # those that the table reader would have of this row. They never quote its cells
    offset: int | None = None  # as in `EventLog.offsets`
    bags: dict[str, Bag] = field(default_factory=dict)  # as in `Graph.bags`
    join_keys: dict[str, bytes] = field(default_factory=dict)  # the key in each `main_key` of a related table
    has_label: bool = False  # whether it brings a label event
    label: int = UNLABELLED
    report_tick: int = NEVER  # from when the label is known
    is_dated: bool = False  # whether that time is the label's own


class RowReader:
    """Reads dicts. Names match in any letter case, other keys are ignored, and None and NaN are empty cells.

    Args:
        schema: What the columns and labels mean.
        inputs: The model's codes for categories. Without them, any filled category has the code 0.
        spelling: The options on decimal marks and dates that its tables were read with.
    """

    def __init__(self, schema: Schema, inputs: Inputs | None, spelling: TableOptions) -> None:
        self.schema = schema
        self.inputs = inputs
        self._code = inputs and lru_cache(maxsize=2**12)(inputs.category_code)
        self.spelling = spelling
        amounts = [] if schema.amount is None or schema.amount in schema.features else [schema.amount]
        self._columns = with_shared_mark([*schema.features, *amounts])
        self._has_gaps = any(column.since for column in self._columns)

    def row(self, row: Mapping[str, Any], with_label: bool = True) -> Row:
        """Read a row. Its id, its label and that label's time may be left out."""
        schema = self.schema
        cells = Cells(row)
        ticks, is_rounded, offset = self._row_time(cells)
        features = [
            _emptied(cells.require(column.name), among_features(schema.missing_values)) for column in self._columns
        ]
        values = self._values(features, float(days_of(np.array(ticks), schema.clock)) if self._has_gaps else math.nan)
        pairs = zip(self._columns, features, strict=True)
        found = Row(
            x=values[: len(schema.features)],
            ticks=ticks,
            offset=offset,
            amount=math.nan if schema.amount is None else float(values[self._columns.index(schema.amount)]),
            entities={
                name: entity_key(_emptied(cells.require(name), schema.missing_values)) for name in schema.entities
            },
            join_keys={
                table.main_key: entity_key(_emptied(cells.require(table.main_key), schema.missing_values)) or NO_JOIN
                for table in schema.related
            },
            id=read_id(cells.get(schema.id, None)),
            words={column.name: fold(cell_text(value)) for column, value in pairs if column.kind == "category"},
            warnings=(rounded_times(ORIGIN),) if is_rounded and schema.is_log else (),
        )
        return self._with_label(found, cells) if with_label else found

    def with_label(self, found: Row, row: Mapping[str, Any]) -> Row:
        """Add the label to a row that was read without it."""
        return self._with_label(found, Cells(row))

    def report(self, label: Any, time: Any, ticks: int, origin: str = ORIGIN) -> tuple[int, int, bool]:
        """The `label`, `report_tick` and `is_dated` of a row with these `ticks`, from a label that came later."""
        with called(origin):
            meaning = self._meaning(label)
            if meaning == BLANK:
                raise InputError(
                    f"{ORIGIN}: {label!r} is neither fraud nor normal. Spell it as in training, such as 1 or 0."
                )
            labels = self.schema.labels
            if _is_empty(_single(time, "label_time")) and labels.need_times and labels.is_read(meaning):
                raise InputError(
                    f"{ORIGIN}: has no time, and the model has no label delay, so there is no telling from when it "
                    "was known. Give the time of the report."
                )
            return meaning, *self._known_from(time, ticks)

    def _with_label(self, row: Row, cells: "Cells") -> Row:
        """A blank is an event only where it has a time."""
        labels = self.schema.labels
        given = cells.get(labels.column, None)
        label = self._meaning(given)
        time = cells.get(labels.time.name if labels.time else None, _ABSENT)
        has_time = time is not _ABSENT and not _is_empty(time) and label != UNLABELLED
        if label == BLANK and (labels.blank == "unknown" or not has_time):
            return row
        label = NORMAL if label == BLANK else label
        lines = without_label_times(ORIGIN, np.array([label]), self.schema) if time is _ABSENT else []
        since, is_dated = self._known_from(time if has_time else None, row.ticks)
        if since == NEVER and labels.are_evidence and labels.is_read(label) and self.schema.is_log:
            lines.append(undated_labels(ORIGIN, 1, labels.delay))
        return replace(
            row, has_label=True, label=label, report_tick=since, is_dated=is_dated, warnings=(*row.warnings, *lines)
        )

    def _meaning(self, value: Any) -> int:
        word = label_word(cell_text(_single(value, "label")))
        meaning = meaning_of(word, self.schema.labels.words)
        if meaning == NO_MEANING:
            raise InputError(f"{ORIGIN}: {quote(word)} {no_label({word: 1}, self.schema.labels.words)}")
        return meaning

    def _known_from(self, time: Any, ticks: int) -> tuple[int, bool]:
        """From when the label of a row at `ticks` counts, and whether that is its own `time`."""
        labels = self.schema.labels
        clock = self.schema.clock
        own = NEVER
        if labels.time and clock:
            own = int(known_from(np.array(self._ticks(time, labels.time)[0]), labels.time, clock))
        if own < ticks != NEVER:
            raise InputError(
                f"{ORIGIN}: its label time {quote(str(time))} is before its time, but a label cannot be known before "
                "its event. Correct it."
            )
        if own != NEVER and not (labels.skips_instant and is_instant(own, np.array(ticks), self.schema)):
            return own, True
        return int(after_delay(np.array([ticks]), labels.delay)[0]), False

    def _row_time(self, cells: "Cells") -> tuple[int, bool, int | None]:
        column = self.schema.time
        if column is None:
            return NEVER, False, None
        if self.schema.related and self.schema.needs_time:
            cells.require(column.name)
        time, time_of_day = cells.get(column.name, None), cells.get(column.time_of_day, _ABSENT)
        found = self._ticks(time, column, time_of_day)
        if found[0] == NEVER and self.schema.is_log:
            raise InputError(f"{ORIGIN}: has no {quote(column.name)}, and each row of a log needs a time. Add it.")
        return found

    def _ticks(self, value: Any, column: Column, time_of_day: Any = _ABSENT) -> tuple[int, bool, int | None]:
        """One time as ticks or NEVER, whether the clock dropped its fraction, and any offset from UTC in seconds."""
        clock = self.schema.clock
        if clock is None or _is_empty(_single(value, column.name)):
            return NEVER, False, None
        is_whole = clock.ticks_per_unit == 1 and column.kind != "date"
        value = _as_date(value, column)
        written = {column.name: value}
        if time_of_day is not _ABSENT and column.time_of_day:
            written[column.time_of_day] = time_of_day
            value = f"{cell_text(value).removesuffix(' 00:00:00')} {cell_text(time_of_day)}"
        is_spelled = isinstance(value, str) or (
            column.kind == "date" and self.spelling.date_format and isinstance(value, _NUMBERS)
        )
        if not is_spelled or self._is_clear(cell_text(value), column):
            try:
                if column.kind != "date":
                    return to_ticks(value, clock), is_whole and float(value) % 1 > 0, None
                ticks = to_ticks(value, Clock())
            except InputError as error:
                raise InputError(f"{ORIGIN}, column {quote(column.name)}: {error}") from None
            ticks = _in_zone(value, ticks, column)
            return ticks if clock.dates else int(clock.from_dates(np.array(ticks))), False, _offset(value)
        with self._sheet(written) as sheet:
            times = sheet.times(
                sheet.time_cells(column.name, column.time_of_day) or sheet.table.columns[0], column, "Correct it."
            )
            offsets = sheet.offsets(times.cells, times.column, times.values)
            offset = None if offsets is None else int(offsets[0])
            return int(times.ticks(clock)[0]), is_whole and times.values[0] % 1 > 0, offset

    def _values(self, given: list[Any], days: float) -> np.ndarray:
        """The features of a row whose time is so many `days`."""
        plain = [self._plain_value(value, column, days) for value, column in zip(given, self._columns, strict=True)]
        values = np.array(plain, np.float64)
        if None not in plain:
            return values
        # All text is read together, since one cell can show the decimal mark or the order of day and month for another.
        places = [
            place
            for place, column in enumerate(self._columns)
            if plain[place] is None or (isinstance(given[place], str) and column.kind != "category")
        ]
        with self._sheet({self._columns[place].name: given[place] for place in places}) as sheet:
            values[places] = read_features(sheet, [self._columns[place] for place in places], self.schema, days)[1][0]
        return values

    def _plain_value(self, value: Any, column: Column, days: float) -> float | None:
        """A cell as a number, or None if it takes the table's reader to read it or to say what is wrong with it."""
        if column.kind == "category":
            word = fold(cell_text(value))
            typed = not isinstance(value, str)
            if word in ALWAYS_EMPTY:
                return math.nan
            return self._code(column.name, word, typed) if self._code else 0
        if _is_empty(value):
            return math.nan
        if column.kind == "boolean":
            return BOOLEANS.get(cell_text(value).lower())
        value = _as_date(value, column)
        is_clear = isinstance(value, str) and self._is_clear(value, column)
        if column.kind == "date" or column.since:
            if is_clear or isinstance(value, _DATES):
                with suppress(InputError):
                    ticks = _in_zone(value, to_ticks(value, Clock()), column)
                    return ticks / TICKS_PER_SECOND / SECONDS_A_DAY - (days if column.since else 0)
            return None
        if isinstance(value, timedelta):
            return value.total_seconds()
        if not (is_clear or isinstance(value, _NUMBERS)) or math.isinf(float(value)):
            return None
        number = float(value)
        if column.unit == "%":
            return None if 0 < abs(number) < MIN_BARE_PERCENTAGE else number / 100
        return number

    def _is_clear(self, text: str, column: Column) -> bool:
        """Whether Python reads the text as any rules would."""
        if column.kind == "date" or column.since:
            return not self.spelling.date_format and bool(_ISO_DATE.fullmatch(text))
        return not column.unit and bool(_CLEAR_NUMBER.fullmatch(text))

    @contextmanager
    def _sheet(self, values: Mapping[str, Any]) -> Iterator[Sheet]:
        """A table with one row of text."""
        columns = {name: np.array([cell_text(value)], object) for name, value in values.items()}
        with called(ORIGIN), workspace() as space:
            yield Sheet(space.load(NamedColumns(ORIGIN, columns), "row"), self.spelling)


@contextmanager
def called(origin: str) -> Iterator[None]:
    """Say `origin` in an error of the block, where the reader of one row speaks of just that row."""
    try:
        yield
    except InputError as error:
        raise InputError(re.sub(rf"(^|(?<=\) )){ORIGIN}(, row 1)?", lambda _: origin, str(error))) from None


def read_id(value: Any) -> bytes | None:
    """One id as in `Graph.ids`, or None if it is empty."""
    text = cell_text(_single(value, "id"))
    if len(text) > MAX_ID_LENGTH:
        raise InputError(f"{ORIGIN}: its id is over {MAX_ID_LENGTH} characters long. Use shorter ids.")
    return text.encode() or None


class Cells:
    """A row's values, by their folded names."""

    def __init__(self, row: Mapping[str, Any]) -> None:
        if not hasattr(row, "items"):
            raise InputError(f"{ORIGIN}: is of type {type(row).__name__}. Give a dict with each column's value.")
        pairs = list(flat_cells(row))
        self.values = {_folded(name): value for name, value in pairs}
        if len(self.values) < len(pairs):
            names = [_folded(name) for name, _ in pairs]
            raise InputError(f"{ORIGIN}: several keys are called {quote(max(names, key=names.count))}. Keep one.")

    def require(self, name: str) -> Any:
        try:
            return _single(self.values[_folded(name)], name)
        except KeyError:
            raise InputError(
                f"{ORIGIN}: has no {quote(name)} (nearest: {nearest(name, self.values)}). "
                "The model was trained with it: add it, with None if it is empty."
            ) from None

    def get(self, name: str | None, default: Any) -> Any:
        if not name:
            return default
        key = _key_for(name, tuple(self.values))
        return default if key is None else _single(self.values[key], name)


@lru_cache(maxsize=2**8)
def _key_for(name: str, keys: tuple[str, ...]) -> str | None:
    return _folded(name) if _folded(name) in keys else next((key for key in keys if is_same_name(name, key)), None)


def _single(value: Any, name: str) -> Any:
    """The value, unless it is one that no cell of a table could hold, as JSON can give."""
    if isinstance(value, CONTAINERS):
        problem = f"holds a {type(value).__name__}. Give one number, text or date, or None"
    elif isinstance(value, str) and _NOT_TEXT.search(value):
        problem = "holds a null or half a character. Give valid text"
    elif isinstance(value, int) and abs(value) > sys.float_info.max:
        problem = "holds a number that is too large. Correct it"
    else:
        return value
    raise InputError(f"{ORIGIN}, column {quote(name)}: {problem}.")


def _as_date(value: Any, column: Column) -> Any:
    """A time since 1970 as a date, where the column had such. Any other value stays."""
    if column.epoch and isinstance(value, _NUMBERS) and epoch_unit(float(value), float(value)) == column.epoch:
        return np.datetime64(round(float(value) / column.epoch * TICKS_PER_SECOND), "us")
    return value


def _in_zone(time: Any, ticks: int, column: Column) -> int:
    """The `ticks` of one `time` under what the `column` says of zones, as a `Sheet` would give or refuse them."""
    if not column.zone or (zone := written_zone(time)) is None:
        return ticks
    if zone or not column.whole_days or ticks % TICKS_PER_DAY:
        checked_zone(column.name, {zone: ORIGIN}, column.zone)
    days = ticks / TICKS_PER_DAY
    plain = plain_days(column, days, _offset(time)) if column.whole_days else days
    return ticks if plain == days else int(plain) * TICKS_PER_DAY


def _offset(time: Any) -> int | None:
    """As `utc_offsets`, for a datetime or ISO text."""
    time = datetime.fromisoformat(time.strip()) if isinstance(time, str) else time
    return None if is_utc(written_zone(time) or "") else round(time.utcoffset().total_seconds())


def flat_cells(row: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each name with its value. As in JSON Lines, the key `b` within `a` is also `a.b`."""
    for name, value in row.items():
        yield f"{prefix}{name}", value
        if isinstance(value, dict):
            yield from flat_cells(value, f"{prefix}{name}.")


def _is_empty(value: Any) -> bool:
    return cell_text(value).lower() in EMPTY if isinstance(value, str) else is_missing(value)


def _emptied(value: Any, missing_values: tuple[str, ...]) -> Any:
    return None if missing_values and cell_text(value).lower().removesuffix(".0") in missing_values else value
