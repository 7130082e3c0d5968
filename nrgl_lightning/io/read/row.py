"""One row, given as a dict, read as a trained model reads a table.

Plain Python values take microseconds. Text that needs a column's reading rules, such as `5 €` or `31/01/2024`, goes
through the table reader, which takes some tens of milliseconds.
"""

import math
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import date, timedelta
from decimal import Decimal
from functools import lru_cache
from typing import Any

import numpy as np

from nrgl_lightning.changes.zones import checked_zone, written_zones
from nrgl_lightning.data.clock import TICKS_PER_SECOND, is_missing, to_ticks
from nrgl_lightning.data.columns import Column
from nrgl_lightning.data.events import NEVER, Clock
from nrgl_lightning.data.graph import ANOMALY, UNLABELLED
from nrgl_lightning.data.schema import Schema
from nrgl_lightning.errors import InputError, nearest, option
from nrgl_lightning.io.cells.conventions import with_shared_mark
from nrgl_lightning.io.cells.dates import SECONDS_A_DAY
from nrgl_lightning.io.cells.keys import cell_text, entity_key
from nrgl_lightning.io.cells.times import known_from, read_times
from nrgl_lightning.io.cells.units import MIN_BARE_PERCENTAGE
from nrgl_lightning.io.read.cautions import labels_follow_delay, rounded_times, undated_labels
from nrgl_lightning.io.read.features import match_features
from nrgl_lightning.io.read.labels import LabelRules, interpret_labels
from nrgl_lightning.io.read.log import delay_of
from nrgl_lightning.io.read.roles import has_other_job, usual_name
from nrgl_lightning.io.table_options import TableOptions
from nrgl_lightning.io.tables.frames import NamedColumns
from nrgl_lightning.io.tables.limits import MAX_ID_LENGTH
from nrgl_lightning.io.tables.spelling import ALWAYS_EMPTY, BOOLEANS, EMPTY, fold, fold_name, quote
from nrgl_lightning.io.tables.table import Table, without_zero_fraction
from nrgl_lightning.io.tables.workspace import workspace

ORIGIN = "the row"
_NUMBERS = (float, int, np.floating, np.integer, np.bool_, Decimal)
_DATES = (date, np.datetime64)
_CLEAR_NUMBER = re.compile(r"-?[0-9]+(?:\.(?![0-9]{3}$)[0-9]+)?")  # 1.234 may be over a thousand
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d:\d\d(?:\.\d{1,6})?(?:Z|[-+]\d\d:\d\d)?)?")
_CONTAINERS = (list, tuple, set, dict, np.ndarray)
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")
_ABSENT = object()

_folded = lru_cache(maxsize=2**14)(fold_name)  # the names of the widest table, several times over


@dataclass(frozen=True, eq=False)
class Row:
    """What a graph that conforms to the schema would hold for one row."""

    x: np.ndarray  # float64 [F], in the schema's columns and category codes; NaN is an empty cell
    ticks: int  # NEVER if the row has no time, which a log does not allow
    amount: float  # NaN if the cell is empty, or the model reads no amounts
    entities: dict[str, bytes | None]  # each `link_by` column's key as in `Graph.entity_keys`, or None if empty
    id: bytes | None
    label: int  # UNLABELLED, NORMAL or ANOMALY
    report_tick: int  # from when the label is known, or NEVER
    words: dict[str, str]  # the text of each category column, in standard spelling
    warnings: tuple[str, ...]  # those that the table reader would have of this row. They never quote its cells


def read_row(row: Mapping[str, Any], schema: Schema, options: TableOptions, with_label: bool = True) -> Row:
    """Read a row by the rules of training. Names match in any letter case, and other keys are ignored.

    Args:
        row: Each column's value. None and NaN are empty cells. The id, the label and its time may be left out.
        schema: The model's schema.
        options: Those that its tables were read with.
        with_label: Whether to read any label and its time. A row's score does not depend on them.
    """
    cells = _Cells(row, schema, options)
    columns = list(schema.columns)
    if schema.amount_column is not None and schema.amount_column not in columns:
        columns.append(schema.amount_column)
    values = _read_values(cells, columns)
    amount = math.nan if schema.amount_column is None else float(values[columns.index(schema.amount_column)])

    time = cells.of_role("time", schema.time_column, None)
    ticks, is_rounded = _read_time(time, schema, options)
    if schema.time_column and schema.time_column.zone:
        checked_zone(ORIGIN, schema.time_column.name, written_zones(time), schema.time_column.zone)
    if schema.is_log and ticks == NEVER:
        name = schema.time_column.name if schema.time_column else "time"
        raise InputError(f"{ORIGIN}: has no {quote(name)}, and each row of a log needs a time. Add it.")
    given = cells.of_role("label", None, _ABSENT) if with_label else _ABSENT
    label = UNLABELLED if given is _ABSENT else read_label(given, schema, options)
    label_time = cells.of_role("label_time", schema.label_time_column, _ABSENT)
    report_tick = _report_tick(label_time, label, ticks, schema, options)
    warnings = _label_warnings(label_time, label, report_tick, schema, options)
    if is_rounded and schema.is_log:
        warnings.append(rounded_times(ORIGIN))
    return Row(
        x=values[: len(schema.columns)],
        ticks=ticks,
        amount=amount,
        entities={name: entity_key(cells.require(name)) for name in options.link_by},
        id=read_id(cells.of_role("id", None, None)),
        label=label,
        report_tick=report_tick,
        words={
            column.name: fold(cell_text(cells.require(column.name)))
            for column in schema.columns
            if column.kind == "category"
        },
        warnings=tuple(warnings),
    )


def read_id(value: Any) -> bytes | None:
    """One id as in `Graph.ids`, or None if it is empty."""
    text = cell_text(_single(value, "id"))
    if len(text) > MAX_ID_LENGTH:
        raise InputError(f"{ORIGIN}: its id is over {MAX_ID_LENGTH} characters long. Use shorter ids.")
    return text.encode() or None


def read_label(value: Any, schema: Schema, options: TableOptions) -> int:
    """One label as UNLABELLED, NORMAL or ANOMALY."""
    word = without_zero_fraction(cell_text(_single(value, "label")))

    def error(_: int, problem: str, fix: Mapping[str, object]) -> InputError:
        return InputError(f"{ORIGIN}: {quote(word)} {problem}", fix)

    rules = LabelRules.of(options, schema)
    label = int(interpret_labels([word], np.zeros(1, int), rules, ORIGIN, error).values[0])
    # Beside one named word, a table's other value is the other class. Here 1 would silently be normal.
    words = [name for name in rules.named.values() if name not in BOOLEANS and not _CLEAR_NUMBER.fullmatch(name)]
    if len(words) == len(rules.named) and BOOLEANS.get(fold(word), label) != label:
        raise error(0, f"is not a label of training, which had {' and '.join(map(quote, words))}. Use its words.", {})
    return label


def read_report(label: Any, time: Any, ticks: int, schema: Schema, options: TableOptions) -> tuple[int, int]:
    """The `label` and `report_tick` of a row with these `ticks`, from a label and its time that came later."""
    found = UNLABELLED if _is_empty(_single(label, "label")) else read_label(label, schema, options)
    if found == UNLABELLED:
        raise InputError(f"The label {label!r} is neither fraud nor normal. Spell it as in training, such as 1 or 0.")
    given = _ABSENT if _is_empty(_single(time, "label_time")) else time
    return found, _report_tick(given, found, ticks, schema, options)


def _read_time(value: Any, schema: Schema, options: TableOptions, rules: Column | None = None) -> tuple[int, bool]:
    """One time as ticks, by `rules` or else those of the time column, and whether the clock dropped its fraction.

    The ticks are NEVER if the time is empty, or the model has none.
    """
    rules = rules or schema.time_column
    if schema.clock is None or rules is None or _is_empty(_single(value, rules.name)):
        return NEVER, False
    is_whole = schema.clock.ticks_per_unit == 1
    if not isinstance(value, str) or _is_clear(value, rules, options):
        try:
            return to_ticks(value, schema.clock), is_whole and float(value) % 1 > 0
        except InputError as error:
            raise InputError(f"{ORIGIN}, column {quote(rules.name)}: {error}") from None
    with _table({rules.name: value}) as table:
        times = read_times(table.columns[0], rules, options, "Correct it.")
        return int(times.ticks(schema.clock)[0]), is_whole and times.values[0] % 1 > 0


class _Cells:
    """A row's values, by their folded names."""

    def __init__(self, row: Mapping[str, Any], schema: Schema, options: TableOptions) -> None:
        if not hasattr(row, "items"):
            raise InputError(f"{ORIGIN}: is of type {type(row).__name__}. Give a dict with each column's value.")
        self.schema = schema
        self.options = options
        self.values = {_folded(str(name)): value for name, value in row.items()}
        if len(self.values) < len(row):
            names = [_folded(str(name)) for name in row]
            raise InputError(f"{ORIGIN}: several keys are called {quote(max(names, key=names.count))}. Keep one.")

    def require(self, name: str) -> Any:
        try:
            return _single(self.values[_folded(name)], name)
        except KeyError:
            raise InputError(
                f"{ORIGIN}: has no {quote(name)} (nearest: {nearest(name, self.values)}). "
                "The model was trained with it: add it, with None if it is empty."
            ) from None

    def of_role(self, role: str, trained: Column | None, default: Any) -> Any:
        """The value of a role such as `time`: under the name that the options give, or else that of training."""
        for name in (self.options.column_of(role), trained.name if trained else None):
            if name and _folded(name) in self.values:
                return self.values[_folded(name)]
        usual = usual_name(role, self.values)
        if self.options.column_of(role) or usual not in self.values:
            return default
        namesakes = [column.name for column in self.schema.columns if _folded(column.name) == usual]
        return default if has_other_job(usual, self.options, namesakes) else self.values[usual]


def _single(value: Any, name: str) -> Any:
    """The value, unless it is one that no cell of a table could hold, as JSON can give."""
    if isinstance(value, _CONTAINERS):
        problem = f"holds a {type(value).__name__}. Give one number, text or date, or None"
    elif isinstance(value, str) and _NOT_TEXT.search(value):
        problem = "holds a null or half a character. Give valid text"
    elif isinstance(value, int) and abs(value) > sys.float_info.max:
        problem = "holds a number that is too large. Correct it"
    else:
        return value
    raise InputError(f"{ORIGIN}, column {quote(name)}: {problem}.")


def _read_values(cells: _Cells, columns: Sequence[Column]) -> np.ndarray:
    given = [cells.require(column.name) for column in columns]
    plain = [_plain_value(value, column, cells) for value, column in zip(given, columns, strict=True)]
    values = np.array(plain, np.float64)
    if None not in plain:
        return values
    # All text is read together, since one cell can show the decimal mark or the order of day and month for another.
    places = [
        index
        for index, column in enumerate(columns)
        if plain[index] is None or (isinstance(given[index], str) and column.kind != "category")
    ]
    rules = with_shared_mark(columns)
    with _table({columns[index].name: given[index] for index in places}) as table:
        values[places] = match_features(table, (), cells.options, [rules[index] for index in places]).matrix(1)[0]
    return values


def _plain_value(value: Any, column: Column, cells: _Cells) -> float | None:
    """A cell as a number, or None if it takes the table reader to read it or to say what is wrong with it."""
    if column.kind == "category":
        word = fold(cell_text(value))
        typed = not isinstance(value, str)
        return math.nan if word in ALWAYS_EMPTY else cells.schema.category_code(column.name, word, typed)
    if _is_empty(value):
        return math.nan
    if column.kind == "boolean":
        return BOOLEANS.get(cell_text(value).lower())
    is_clear = isinstance(value, str) and _is_clear(value, column, cells.options)
    if column.kind == "date":
        if is_clear or isinstance(value, _DATES):
            with suppress(InputError):
                return to_ticks(value, Clock()) / TICKS_PER_SECOND / SECONDS_A_DAY
        return None
    if isinstance(value, timedelta):
        return value.total_seconds()
    if not (is_clear or isinstance(value, _NUMBERS)) or math.isinf(float(value)):
        return None
    number = float(value)
    if column.unit == "%":
        return None if 0 < abs(number) < MIN_BARE_PERCENTAGE else number / 100
    return number


def _is_empty(value: Any) -> bool:
    return cell_text(value).lower() in EMPTY if isinstance(value, str) else is_missing(value)


def _is_clear(text: str, column: Column, options: TableOptions) -> bool:
    """Whether Python reads the text as any rules would."""
    if column.kind == "date":
        return not options.date_format and bool(_ISO_DATE.fullmatch(text))
    return not column.unit and bool(_CLEAR_NUMBER.fullmatch(text))


def _is_report(label: int, schema: Schema) -> bool:
    """Whether the model reads this label as evidence about later rows."""
    return schema.has_reports and (label == ANOMALY if schema.silent else label != UNLABELLED)


def _label_warnings(given: Any, label: int, report_tick: int, schema: Schema, options: TableOptions) -> list[str]:
    if schema.clock is None or not schema.is_log or not _is_report(label, schema):
        return []
    delay = delay_of(options, schema.clock, schema)
    if report_tick == NEVER:
        return [undated_labels(ORIGIN, 1, delay)]
    if given is _ABSENT and schema.label_time_column is not None and delay is not None:
        return [labels_follow_delay(ORIGIN, schema.label_time_column.name, delay, schema.clock)]
    return []


def _report_tick(given: Any, label: int, ticks: int, schema: Schema, options: TableOptions) -> int:
    if schema.clock is None or not _is_report(label, schema):
        return NEVER
    rules = schema.label_time_column or (schema.time_column and replace(schema.time_column, name="label_time"))
    known = NEVER if given is _ABSENT else _read_time(given, schema, options, rules)[0]
    known = int(known_from(np.array(known), rules)) if rules else known
    if known < ticks != NEVER:
        raise InputError(
            f"{ORIGIN}: its label time {quote(str(given))} is before its time, but a label cannot be known before "
            "its event. Correct it."
        )
    delay = delay_of(options, schema.clock, schema)
    if given is _ABSENT and delay is None and rules is not None:
        raise InputError(
            f"{ORIGIN}: has a label but no {quote(rules.name)}, which training had, so there is no telling from when "
            f"it was known. Add it, give {option('data.label_delay')}, or remove the label."
        )
    return ticks + delay if known == NEVER and delay is not None and ticks != NEVER else known


@contextmanager
def _table(values: Mapping[str, Any]) -> Iterator[Table]:
    """A table with one row of text."""
    columns = {name: np.array([cell_text(value)], object) for name, value in values.items()}
    with workspace() as space:
        yield space.load(NamedColumns(ORIGIN, columns), "row")
