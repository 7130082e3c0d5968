"""Applying the reading rules of training to a table that may come from another export."""

from collections.abc import Sequence
from dataclasses import replace

from nrgl_lightning.data.columns import Column
from nrgl_lightning.io.cells.dates import shown_order
from nrgl_lightning.io.cells.numbers import shown_mark
from nrgl_lightning.io.cells.units import is_currency
from nrgl_lightning.io.tables.table import TableColumn


def rules_for(found: Sequence[TableColumn], trained: Sequence[Column]) -> list[Column]:
    """The `trained` columns with the rules by which to read the cells `found` for them.

    A column that showed no decimal mark in training takes the one that the others agree on. A mark or an order of
    day and month is withdrawn if some of its columns now prove the opposite, and none still proves it.
    """
    columns = with_shared_mark(trained)
    marks = []
    orders = []
    for cells, column in zip(found, columns, strict=True):
        if column.decimal:
            marks.append((column.decimal, shown_mark(cells.unquoted)))
        if column.date_order:
            orders.append((column.date_order, shown_order(cells.unquoted)))
    disproved = _disproved(marks) | _disproved(orders)
    for index, column in enumerate(columns):
        if column.decimal in disproved or column.date_order in disproved:
            columns[index] = replace(column, decimal=None, date_order=None)
    return columns


def with_shared_mark(trained: Sequence[Column]) -> list[Column]:
    """The columns, where those that showed no decimal mark take the one that the others agree on."""
    marks = {column.decimal for column in trained if column.decimal}
    shared = marks.pop() if len(marks) == 1 else None
    columns = []
    for column in trained:
        # Exports often format money apart from their other numbers.
        takes_it = column.kind == "number" and not column.decimal and not is_currency(column.unit or "")
        columns.append(replace(column, decimal=shared) if takes_it else column)
    return columns


def _disproved(evidence: Sequence[tuple[str, str | None]]) -> set[str]:
    """The rules that are contradicted and not confirmed, given each column's rule and what its text shows."""
    contradicted = {rule for rule, shown in evidence if shown and shown != rule}
    confirmed = {rule for rule, shown in evidence if shown == rule}
    return contradicted - confirmed
