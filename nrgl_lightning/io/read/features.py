"""The feature matrix, and the summary of how each column was read."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from nrgl_lightning.data.columns import Column
from nrgl_lightning.errors import InputError, Problems, option
from nrgl_lightning.io.cells.conventions import rules_for
from nrgl_lightning.io.cells.kinds import infer_kind, read_column
from nrgl_lightning.io.infer.identifiers import has_id_name, has_id_values, is_small_code
from nrgl_lightning.io.table_options import TableOptions
from nrgl_lightning.io.tables.limits import MAX_CATEGORIES, MAX_CELL_LENGTH
from nrgl_lightning.io.tables.spelling import listing, quote
from nrgl_lightning.io.tables.table import Table, TableColumn

FEW_VALUES = 50  # a column with no more values than this is never taken for names or free text
_HEADINGS = {"number": "Numbers", "boolean": "Booleans", "date": "Dates", "category": "Categories"}
_NESTED = ("list", "array", "struct", "map")


@dataclass
class Features:
    """Feature columns, gathered one at a time."""

    columns: list[Column] = field(default_factory=list)
    values: list[np.ndarray] = field(default_factory=list)
    summary: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    linkable: list[str] = field(default_factory=list)  # the identifiers whose values repeat

    def add(self, column: Column, values: np.ndarray) -> None:
        """Take a column as a feature."""
        self.columns.append(column)
        self.values.append(values)
        counts = {"distinct": len(column.categories), "empty": np.isnan(values).sum()}
        details = [f"in {column.unit}"] if column.unit else []
        details += [f"{count:,} {what}" for what, count in counts.items() if count]
        self.summary[_HEADINGS[column.kind]].append(
            quote(column.name) + (f" ({', '.join(details)})" if details else "")
        )

    def leave_out(self, cells: TableColumn, heading: str) -> None:
        """Name a column that is no feature under `heading` in the summary."""
        self.summary[heading].append(quote(cells.name))

    def leave_out_identifier(self, cells: TableColumn) -> None:
        """Name an identifier in the summary, and note whether it could link rows."""
        self.leave_out(cells, f"Left out as identifiers ({option('data.keep_columns')} keeps one)")
        distinct, filled = cells.count_distinct()
        if 1 < distinct < filled:
            self.linkable.append(cells.name)

    def matrix(self, num_rows: int) -> np.ndarray:
        """The features as float64 [N, F]."""
        return np.stack(self.values, axis=1) if self.values else np.empty((num_rows, 0))

    def notes(self) -> list[str]:
        """Lines for the summary."""
        headings = dict.fromkeys([*_HEADINGS.values(), *self.summary])
        lines = [f"{heading}: {listing(self.summary[heading])}." for heading in headings if heading in self.summary]
        if self.linkable:
            lines.append(f"To link the rows that share an identifier, add {option('data.link_by', self.linkable)}.")
        return lines


def infer_features(table: Table, spare: Sequence[TableColumn], options: TableOptions) -> Features:
    """Read each of the `spare` columns as the kind that it seems to be. One error names the problems of all."""
    problems = Problems()
    forced = _named_in(table, "category_columns", options, problems)
    kept = _named_in(table, "keep_columns", options, problems)
    features = Features()
    for cells in spare:
        with problems.collect():
            _check_single(cells)
            _infer_feature(features, cells, options, forced=cells in forced, kept=cells in forced or cells in kept)
    problems.stop()
    return features


def match_features(
    table: Table, spare: Sequence[TableColumn], options: TableOptions, expected: Sequence[Column]
) -> Features:
    """Read the columns that a trained model expects, by its kinds and rules. One error names the problems of all."""
    problems = Problems()
    found = []
    present = []
    for column in expected:
        with problems.collect():
            found.append(table.require(column.name, "The model was trained with it: add or rename it."))
            present.append(column)
    features = Features()
    for cells, column in zip(found, rules_for(found, present), strict=True):
        remedy = f"The model takes a {column.kind} here: correct it or leave it empty."
        with problems.collect():
            features.add(*read_column(cells, column, options, remedy))
    problems.stop()
    for cells in spare:
        if cells not in found:
            features.leave_out(cells, "Ignored, as the model was not trained with them")
    return features


def _named_in(table: Table, name: str, options: TableOptions, problems: Problems) -> list[TableColumn]:
    """The columns that the option `name` lists."""
    found = []
    for column_name in getattr(options, name):
        with problems.collect():
            found.append(table.require(column_name, f"Correct {option(f'data.{name}')}."))
    return found


def _infer_feature(features: Features, cells: TableColumn, options: TableOptions, forced: bool, kept: bool) -> None:
    """Add a column to `features`, or leave it out. A `forced` one is a category, and a `kept` one is not left out."""
    if not cells.fetch(cells.filled).any():
        features.leave_out(cells, "Left out as empty")
        return
    kind = "category" if forced else infer_kind(cells, options)
    if not kept and kind in ("number", "category") and has_id_name(cells, numeric=kind == "number"):
        if not is_small_code(cells):
            features.leave_out_identifier(cells)
            return
        kind = "category"
    if kind == "category":
        distinct, filled = cells.count_distinct()
        if not kept and distinct > max(FEW_VALUES, filled / 2):  # a model could only memorise such text
            features.leave_out(cells, f"Left out as names or free text ({option('data.category_columns')} keeps one)")
            return
        _check_categories(cells, distinct)
    remedy = (
        f"Correct it or leave it empty, or list the column in {option('data.category_columns')} "
        f"or {option('data.drop_columns')}."
    )
    column, values = read_column(cells, kind, options, remedy, _fix_for_bad_cell(cells))
    if not kept and kind == "number" and not column.unit and has_id_values(cells.name, values):
        features.leave_out_identifier(cells)
    else:
        features.add(column, values)


def _fix_for_bad_cell(cells: TableColumn) -> dict[str, object]:
    """Text with few values loses little as categories. Any other column is better dropped."""
    few = cells.type == "varchar" and len(cells.sample) <= FEW_VALUES
    return {"data.category_columns" if few else "data.drop_columns": [cells.name]}


def _check_single(cells: TableColumn) -> None:
    """Refuse a column whose name is repeated, or whose cells hold several values."""
    fix = {"data.drop_columns": [cells.name]}
    try:
        cells.table.find(cells.name)
    except InputError as error:
        raise InputError(str(error), fix) from None
    if cells.type in _NESTED and cells.sample:
        raise InputError(
            f"{cells.table.origin}, column {quote(cells.name)}: holds several values in a cell. "
            f"Give each a column, or list it in {option('data.drop_columns')}.",
            fix,
        )


def _check_categories(cells: TableColumn, distinct: int) -> None:
    """Refuse categories that are too many or too long."""
    fix = {"data.drop_columns": [cells.name]}
    if distinct > MAX_CATEGORIES:
        raise InputError(
            f"{cells.table.origin}, column {quote(cells.name)}: has {distinct:,} categories, over the limit of "
            f"{MAX_CATEGORIES:,}. List it in {option('data.link_by')} or {option('data.drop_columns')}.",
            fix,
        )
    too_long = cells.fetch(f"coalesce(length({cells.text}), 0) > {MAX_CELL_LENGTH}")
    cells.refuse(too_long, f"is over {MAX_CELL_LENGTH:,} characters long. Shorten it, or drop the column.", fix)
