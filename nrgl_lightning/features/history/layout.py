"""Turn the definitions of features into the tables that the kernel follows."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from nrgl_lightning.features.feature import Feature
from nrgl_lightning.features.history.kernel import (
    CELL,
    CLOCKS,
    EVENT_CLOCK,
    NO_TICK,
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
    """One number of a record. `feature` names the feature that it sums, if it sums one."""

    holds: Holds
    scale: float = FOREVER
    feature: str | None = None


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


class Layout:
    """The records that `definitions` need, with only the cells that some feature reads.

    Args:
        definitions: The features, in the order of their columns.

    Attributes:
        views: The records of a step, in order. The first `len(blanks)` are its own, which it writes.
        blanks: For each key, the record of an entity or pair that has no history.
    """

    def __init__(self, definitions: Sequence[Definition]) -> None:
        cells: dict[tuple[str, ...], list[Cell]] = {}
        for definition in definitions:
            known = cells.get(definition.view.key, [])
            cells[definition.view.key] = list(dict.fromkeys([*known, *definition.cells]))
        own = [View(key, key) for key in cells]
        self.views = list(dict.fromkeys([*own, *(definition.view for definition in definitions)]))
        self.blanks = {key: _blank(held) for key, held in cells.items()}
        self.widths = np.array([len(blank) for blank in self.blanks.values()], np.int64)

        columns = {definition.feature.name: column for column, definition in enumerate(definitions)}
        self.cells = np.zeros((len(cells), self.widths.max()), CELL)
        for row, held in enumerate(cells.values()):
            for place, cell in enumerate(held, CLOCKS):
                self.cells[row, place] = (cell.holds, cell.scale, columns[cell.feature] if cell.feature else 0)

        self.readings = np.zeros(len(definitions), READING)
        for column, definition in enumerate(definitions):
            places = [EVENT_CLOCK] * READING["cells"].shape[0]
            for position, cell in enumerate(definition.cells):
                places[position] = CLOCKS + cells[definition.view.key].index(cell)
            of_reports = any(cell.holds >= Holds.REPORTS for cell in definition.cells)
            clock = REPORT_CLOCK if of_reports else EVENT_CLOCK
            record = self.views.index(definition.view)
            self.readings[column] = (definition.reads, record, definition.scale, clock, places)


def _blank(cells: Sequence[Cell]) -> np.ndarray:
    return np.array([NO_TICK] * CLOCKS + [NO_TICK if cell.holds in TICK_CELLS else 0 for cell in cells], np.int64)
