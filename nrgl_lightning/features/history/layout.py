"""Turn the definitions of features into the tables that the kernel follows."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from nrgl_lightning.data.content import joint_keys
from nrgl_lightning.features.feature import Feature
from nrgl_lightning.features.history.kernel import (
    AMOUNT,
    CELL,
    CLOCKS,
    EVENT_CLOCK,
    NO_TICK,
    NUMBERS,
    READING,
    REPORT_CLOCK,
    Holds,
    Reads,
)

FOREVER = math.inf  # the time scale of a sum that does not decay
TICK_CELLS = (Holds.FIRST_EVENT, Holds.LAST_FRAUD, Holds.LAST_NORMAL, Holds.FIRST_FRAUD, Holds.FRAUD_REPORTED)


@dataclass(frozen=True)
class View:
    """One record that an event reads.

    Args:
        key: The entity or pair whose history the record holds.
        by: The columns whose values in the event pick the record. Under `parties` they may be the other role's.
    """

    key: tuple[str, ...]
    by: tuple[str, ...]


@dataclass(frozen=True)
class Cell:
    """One number of a record. `feature` names the feature that it sums, if it sums one.

    Its levels are those of the column `number`, or of the amount.
    """

    holds: Holds
    scale: float = FOREVER
    feature: str | None = None
    number: str | None = None


@dataclass(frozen=True)
class Definition:
    """A feature, how it is read from `cells`, and how reasons word it.

    Args:
        feature: Its name, and what it is made from.
        view: The record that it reads.
        reads: How it is read. A `Reads.SINCE` without cells counts from the latest event.
        cells: What it is read from.
        scale: The reading's time scale, which for a `Reads.SINCE` is its cap.
        title: What reasons call its entity or pair.
        unseen: The reason where that has no earlier event.
        fact: The function of `facts.py` that words it. With None, its phrase does, without a number.
        partner: The other entity, if it is about an entity's partners.
        among: The record that holds its second cell, if that is another.
    """

    feature: Feature
    view: View
    reads: Reads
    cells: tuple[Cell, ...] = ()
    scale: float = FOREVER
    title: str = ""
    unseen: str = ""
    fact: Callable[..., str] | None = None
    partner: str | None = None
    among: View | None = None

    def keyed_cells(self) -> list[tuple[tuple[str, ...], Cell]]:
        """Each cell, after the key of the record that holds it."""
        views = [self.view, self.among or self.view, self.view]
        return [(view.key, cell) for view, cell in zip(views, self.cells, strict=False)]


class Layout:
    """The records that `definitions` need, with only the cells that some feature reads.

    Args:
        definitions: The features, in the order of their columns.

    Attributes:
        views: The records of a step, in order. The first `len(blanks)` are its own, which it writes.
        blanks: For each key, the record of an entity or pair that has no history.
        names: The entities and columns that the keys are made of.
        numbers: The columns whose levels are summed, beside the amount.
        summed: The columns of the features that some cell sums.
    """

    def __init__(self, definitions: Sequence[Definition]) -> None:
        cells: dict[tuple[str, ...], list[Cell]] = {}
        for definition in definitions:
            cells.setdefault(definition.view.key, [])
            for key, cell in definition.keyed_cells():
                cells[key] = list(dict.fromkeys([*cells.get(key, []), cell]))
        self.names = list(dict.fromkeys(name for key in cells for name in key))
        self.numbers = list(dict.fromkeys(cell.number for held in cells.values() for cell in held if cell.number))
        values: dict[str | None, int] = {
            None: AMOUNT,
            **{name: place for place, name in enumerate(self.numbers, NUMBERS)},
        }
        own = [View(key, key) for key in cells]
        self.views = list(dict.fromkeys([*own, *(definition.view for definition in definitions)]))
        self.blanks = {key: _blank(held) for key, held in cells.items()}
        self.widths = np.array([len(blank) for blank in self.blanks.values()], np.int64)

        columns = {definition.feature.name: column for column, definition in enumerate(definitions)}
        summed = {columns[cell.feature] for held in cells.values() for cell in held if cell.feature}
        self.summed = np.array(sorted(summed), np.int64)
        self._joints = np.array(
            [[list(cells).index(view.key), *(self.names.index(view.by[end]) for end in (0, -1))] for view in self.views]
        )
        self.cells = np.zeros((len(cells), self.widths.max()), CELL)
        for row, held in enumerate(cells.values()):
            for place, cell in enumerate(held, CLOCKS):
                self.cells[row, place] = (
                    cell.holds,
                    cell.scale,
                    columns[cell.feature] if cell.feature else 0,
                    values[cell.number],
                )

        self.readings = np.zeros(len(definitions), READING)
        for column, definition in enumerate(definitions):
            places = [EVENT_CLOCK] * READING["cells"].shape[0]
            for position, (key, cell) in enumerate(definition.keyed_cells()):
                places[position] = CLOCKS + cells[key].index(cell)
            of_reports = any(cell.holds >= Holds.REPORTS for cell in definition.cells)
            clock = REPORT_CLOCK if of_reports else EVENT_CLOCK
            records = (self.views.index(view or definition.view) for view in (definition.view, definition.among))
            value = values[definition.cells[0].number if definition.cells else None]
            self.readings[column] = (definition.reads, *records, clock, value, definition.scale, places)

    def record_keys(self, keys: np.ndarray) -> np.ndarray:
        """Uint64 [N, views]: the key of each record that events read, from their hashes [N, names]."""
        return joint_keys(keys, self._joints)


def _blank(cells: Sequence[Cell]) -> np.ndarray:
    return np.array([NO_TICK] * CLOCKS + [NO_TICK if cell.holds in TICK_CELLS else 0 for cell in cells], np.int64)
