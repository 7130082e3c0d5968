"""A row's own cells, as the user wrote them."""

import math
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Self

import numpy as np

from nrgl_lightning.data.clock import TICKS_PER_SECOND, show_span
from nrgl_lightning.data.columns import Column
from nrgl_lightning.data.events import Clock
from nrgl_lightning.data.graph import Graph
from nrgl_lightning.features.wording import Wording

EPOCH = datetime(1970, 1, 1)
SECONDS_PER_DAY = 86_400


@dataclass(frozen=True)
class CellWording(Wording):
    """Words one of the table's own columns.

    Args:
        column: The column as it was read, which still has its categories' names.
        cells: Its values [N].
    """

    column: Column
    cells: np.ndarray

    @classmethod
    def of(cls, plain: Wording, source: Graph) -> Self:
        """The wording of a column of `source`, which has not been through the pipeline."""
        column, cells = _column(source, plain.feature.name)
        feature = replace(plain.feature, unit="share" if column.unit == "%" else "number")
        return cls(feature, plain.usual if column.kind == "number" else math.nan, plain.clock, column, cells)

    def sentence(self, node: int, value: float) -> str:
        cell = _as_written(self.cells[node])
        return f"{self.column.name} is empty" if math.isnan(cell) else self.phrase(cell) + self.usually()

    def show(self, value: float) -> str:
        if self.column.since:
            span = show_span(round(abs(value) * SECONDS_PER_DAY) * TICKS_PER_SECOND, Clock())
            return f"{span} {'before' if value < 0 else 'after'} {self.column.since}"
        if self.column.kind == "number":
            return super().show(value)
        shown = str(_meaning(self.column, value))
        if self.column.kind == "date" and ":" in shown:
            return f"{shown} UTC"
        return shown.lower() if self.column.kind == "boolean" else shown


def shown_value(source: Graph, node: int, name: str) -> str | float | bool | None:
    """A node's value in the column `name`, as the user knows it."""
    column, cells = _column(source, name)
    return None if np.isnan(cells[node]) else _meaning(column, _as_written(cells[node]))


def _column(source: Graph, name: str) -> tuple[Column, np.ndarray]:
    index = [column.name for column in source.columns].index(name)
    return source.columns[index], source.x[:, index]


def _as_written(cell: np.floating) -> float:
    """The shortest decimal that gives this cell, so that a float32's 0.1 is not 0.10000000149."""
    return float(str(cell))


def _meaning(column: Column, value: float) -> str | float | bool:
    if column.kind == "category":
        return column.categories[int(value)]
    if column.kind == "date":
        moment = EPOCH + timedelta(seconds=round(value * SECONDS_PER_DAY))
        return moment.isoformat(" ").removesuffix(" 00:00:00")
    return bool(value) if column.kind == "boolean" else value
