"""The feature matrix, and the summary of how each column was read."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from nrgl_lightning.data.columns import Column, Kind
from nrgl_lightning.data.tables.kinds import infer_kind, read_values
from nrgl_lightning.data.tables.limits import MAX_CATEGORIES
from nrgl_lightning.data.tables.options import TableOptions
from nrgl_lightning.data.tables.spelling import listing, quote
from nrgl_lightning.data.tables.table import Table, TableColumn
from nrgl_lightning.data.tables.words import parse_categories
from nrgl_lightning.errors import InputError

FEW_VALUES = 50  # a column with no more values than this is never taken for names or free text
_HEADINGS = {"number": "Numbers", "boolean": "Booleans", "date": "Dates", "category": "Categories"}
_NESTED = ("list", "array", "struct", "map")
_FREE_TEXT = "Left out as names or free text (--data.category_columns keeps one)"


@dataclass
class Features:
    """Feature columns, gathered one at a time."""

    options: TableOptions
    columns: list[Column] = field(default_factory=list)
    values: list[np.ndarray] = field(default_factory=list)
    summary: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def add(self, cells: TableColumn, name: str, kind: Kind, remedy: str) -> None:
        if kind == "category":
            categories, values = parse_categories(cells)
        else:
            categories, values = (), read_values(cells, kind, self.options, remedy)
        self.columns.append(Column(name, kind, categories))
        self.values.append(values)
        counts = {"distinct": len(categories), "empty": np.isnan(values).sum()}
        details = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
        self.summary[_HEADINGS[kind]].append(quote(name) + (f" ({details})" if details else ""))

    def leave_out(self, cells: TableColumn, heading: str) -> None:
        self.summary[heading].append(quote(cells.name))

    def matrix(self, num_rows: int) -> np.ndarray:
        return np.stack(self.values, axis=1) if self.values else np.empty((num_rows, 0))

    def notes(self) -> list[str]:
        headings = dict.fromkeys([*_HEADINGS.values(), *self.summary])
        return [f"{heading}: {listing(self.summary[heading])}." for heading in headings if heading in self.summary]


def infer_features(table: Table, spare: Sequence[TableColumn], options: TableOptions) -> Features:
    """Read each of the `spare` columns as the kind that it seems to be."""
    forced = [table.require(name, "Correct --data.category_columns.") for name in options.category_columns]
    features = Features(options)
    remedy = "Correct it or leave it empty, or list the column in --data.category_columns or --data.drop_columns."
    for cells in spare:
        table.find(cells.name)  # refuses a repeated name
        if not cells.fetch(cells.filled).any():
            features.leave_out(cells, "Left out as empty")
            continue
        kind = "category" if cells in forced else infer_kind(cells, options)
        if kind == "category" and not _holds_categories(cells, cells in forced):
            features.leave_out(cells, _FREE_TEXT)
        else:
            features.add(cells, cells.name, kind, remedy)
    return features


def match_features(
    table: Table, spare: Sequence[TableColumn], options: TableOptions, expected: Sequence[Column]
) -> Features:
    """Read the columns that a trained model expects, as the kinds that it knows them by."""
    found = [table.require(column.name, "The model was trained with it: add or rename it.") for column in expected]
    features = Features(options)
    for cells, column in zip(found, expected, strict=True):
        remedy = f"The model takes a {column.kind} here: correct it or leave it empty."
        features.add(cells, column.name, column.kind, remedy)
    for cells in spare:
        if cells not in found:
            features.leave_out(cells, "Ignored, as the model was not trained with them")
    return features


def _holds_categories(cells: TableColumn, forced: bool) -> bool:
    """False for text that mostly differs from row to row, which a model could only memorise."""
    where = f"{cells.table.origin}, column {quote(cells.name)}"
    if cells.type in _NESTED:
        raise InputError(
            f"{where}: holds several values in a cell. Give each a column, or list it in --data.drop_columns."
        )
    distinct, filled = cells.count_distinct()
    if not forced and distinct > max(FEW_VALUES, filled / 2):
        return False
    if distinct > MAX_CATEGORIES:
        raise InputError(
            f"{where}: has {distinct:,} categories, over the limit of {MAX_CATEGORIES:,}. "
            "List it in --data.link_by or --data.drop_columns."
        )
    return True
