"""The feature matrix of a node table."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nrgl_lightning.data.columns import Column, Kind
from nrgl_lightning.data.schema import Schema
from nrgl_lightning.errors import Problems
from nrgl_lightning.io.cells.conventions import rules_for
from nrgl_lightning.io.read.sheet import Sheet, among_features, emptied
from nrgl_lightning.io.tables.spelling import listing, quote

_HEADINGS: dict[Kind, str] = {"number": "Numbers", "boolean": "Booleans", "date": "Dates", "category": "Categories"}


def read_features(
    sheet: Sheet, wanted: Sequence[Column], schema: Schema, time: np.ndarray | float
) -> tuple[tuple[Column, ...], np.ndarray]:
    """The `wanted` columns with their categories, and float64 [N, F]. One error names the problems of all.

    `time` holds the rows' times in days. A column with a `since` is given as its distance from them.
    """
    problems = Problems()
    found = {}
    for column in wanted:
        with problems.collect():
            cells = sheet.table.require(column.name, "The model was trained with it: add or rename it.")
            found[column] = emptied(cells, among_features(schema.missing_values))
    columns = []
    arrays = []
    for cells, column in zip(found.values(), rules_for(list(found.values()), list(found)), strict=True):
        written = replace(column, kind="date") if column.since else column
        with problems.collect():
            read, values = sheet.values(
                cells, written, f"The model takes a {written.kind} here: correct it or leave it empty."
            )
            columns.append(replace(read, kind=column.kind, since=column.since))
            arrays.append(values - time if column.since else values)
    problems.stop()
    return tuple(columns), np.stack(arrays, axis=1) if arrays else np.empty((sheet.table.num_rows, 0))


def describe_features(columns: Sequence[Column], x: np.ndarray) -> list[str]:
    """A line for each kind of feature, with each one's unit and its counts of categories and empty cells."""
    named = defaultdict(list)
    for column, empty in zip(columns, np.isnan(x).sum(0).tolist(), strict=True):
        details = [f"in {column.unit}"] if column.unit else []
        details += [f"in days from {quote(column.since)}"] if column.since else []
        details += [f"{n:,} {what}" for what, n in (("distinct", len(column.categories)), ("empty", empty)) if n]
        named[column.kind].append(quote(column.name) + (f" ({', '.join(details)})" if details else ""))
    return [f"{heading}: {listing(named[kind])}." for kind, heading in _HEADINGS.items() if kind in named]
