"""Telling what kind of values a column holds, and reading it as a kind."""

import re
from dataclasses import replace

import numpy as np

from nrgl_lightning.data.clock import EPOCH_SECONDS
from nrgl_lightning.data.columns import Column, Kind
from nrgl_lightning.data.events import SECONDS_A_DAY
from nrgl_lightning.io.cells.dates import looks_like_dates, parse_dates
from nrgl_lightning.io.cells.numbers import looks_numeric, parse_numbers
from nrgl_lightning.io.cells.readings import Fix
from nrgl_lightning.io.cells.units import from_percentages
from nrgl_lightning.io.cells.words import looks_boolean, parse_booleans, parse_categories
from nrgl_lightning.io.table_options import TableOptions
from nrgl_lightning.io.tables.spelling import quote
from nrgl_lightning.io.tables.table import DATES, FLOATS, INTEGERS, TEXTS, TableColumn

SECONDS = "s"  # the unit of a column that was stored as durations
_DURATIONS = ["interval", "time", "time_ns"]
_STORED: dict[str, Kind] = {"boolean": "boolean", "enum": "category"}
_STORED.update(dict.fromkeys([*INTEGERS, *FLOATS, *_DURATIONS, "decimal"], "number"))
_STORED.update(dict.fromkeys(DATES, "date"))


def infer_kind(cells: TableColumn, options: TableOptions) -> Kind:
    """The kind that the source stores, or for text the kind that it is meant as."""
    if cells.type in INTEGERS and options.date_format and looks_like_dates(cells, options.date_format):
        return "date"
    if cells.type in _STORED:
        return _STORED[cells.type]
    bare = cells.unquoted
    if looks_like_dates(bare, options.date_format):
        return "date"
    if looks_boolean(bare):
        return "boolean"
    # Quotation marks around whole numbers say that they are codes.
    has_fractions = any(re.search(r"\d[.,]\d", word) for word in bare.sample)
    return "number" if looks_numeric(bare if has_fractions else cells) else "category"


def stores_dates(cells: TableColumn) -> bool:
    """Whether the source stores dates, and not text that may spell them."""
    return cells.type in DATES


def read_column(
    cells: TableColumn, wanted: Kind | Column, options: TableOptions, remedy: str, fix: Fix = None
) -> tuple[Column, np.ndarray]:
    """Read a column as float64, and return the values after a `Column` with the rules that they were read by.

    Args:
        cells: The column to read.
        wanted: A kind, or a trained model's column, whose rules then apply.
        options: How to read the table.
        remedy: The end of the message about a bad cell.
        fix: The options that get past a bad cell.
    """
    column = wanted if isinstance(wanted, Column) else Column(cells.name, wanted)
    # Earlier versions took the durations in a Parquet file for integers, and their models still expect those.
    takes_integers = column.stored_as == "typed" and column.unit != SECONDS
    column = replace(column, stored_as="text" if cells.type in TEXTS else "typed")
    kind = column.kind
    if kind == "category":
        categories, values = parse_categories(cells)
        return replace(column, categories=categories), values
    cells = cells.unquoted
    if kind == "date" and column.epoch and infer_kind(cells, options) != "date":
        return column, _from_epoch(cells, column.epoch, options, remedy, fix)
    if _STORED.get(cells.type) == kind:
        values = _stored(cells, kind)
        if cells.units_a_second and takes_integers:
            values = np.rint(values * cells.units_a_second)
            cells.table.notes.append(
                f"{quote(cells.name)} holds durations, but the model knows it as bare numbers. "
                f"It is read as Parquet stores it, with {cells.units_a_second:,} to a second."
            )
        elif cells.type == "interval" and not takes_integers:
            column = replace(column, unit=column.unit or SECONDS)
        if column.unit == "%":
            values = from_percentages(cells, values)
    elif kind == "date":
        column, values = parse_dates(cells, column, options.date_format, remedy, fix)
    elif kind == "boolean" or looks_boolean(cells):  # one export's 0 and 1 are another's false and true
        values = parse_booleans(cells, remedy, fix)
    else:
        column, values = parse_numbers(cells, column, options.decimal, remedy, fix)
    cells.refuse(np.isinf(values), "is infinite. Replace it with a number, or leave it empty.", fix)
    if kind == "number" and column.unit is None:
        column = replace(column, unit="")
    return column, values


def _from_epoch(cells: TableColumn, epoch: int, options: TableOptions, remedy: str, fix: Fix) -> np.ndarray:
    seconds = read_column(cells, "number", options, remedy, fix)[1] / epoch
    is_other = (seconds < EPOCH_SECONDS[0]) | (seconds > EPOCH_SECONDS[1])
    cells.refuse(is_other, f"is not a time since 1970 with {epoch:,} to a second. {remedy}", fix)
    return seconds / SECONDS_A_DAY


def _stored(cells: TableColumn, kind: Kind) -> np.ndarray:
    if kind == "date":
        return cells.floats(f"epoch({cells.sql})") / SECONDS_A_DAY
    return cells.floats(f"epoch({cells.sql})" if cells.type in _DURATIONS else cells.sql)
