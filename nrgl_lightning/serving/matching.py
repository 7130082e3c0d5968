"""Which rows of a table a state has had before."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np

from nrgl_lightning.data.content import float_bits
from nrgl_lightning.data.graph import Graph
from nrgl_lightning.errors import InputError, option
from nrgl_lightning.features.history.kernel import AMOUNT
from nrgl_lightning.io.tables.spelling import quote
from nrgl_lightning.serving.replay import Replay
from nrgl_lightning.serving.store.events import Events

NEW = 0  # in place of an event's number
OUTDATED = -1  # In place of an event's number, for a row that was withdrawn or has been corrected since.

Version = tuple[object, ...]


@dataclass(frozen=True)
class Matches:
    """For each row of a table, the event of the state that it repeats or corrects.

    Args:
        numbers: The number of its event, or NEW or OUTDATED.
        corrected: For each new row that has an event's id and time but other cells, the number of that event.
    """

    numbers: np.ndarray
    corrected: dict[int, int]

    @classmethod
    def of(cls, replay: Replay, graph: Graph, ids: list[str], reuses_ids: bool) -> Self:
        """Match the rows of a graph as it was read. Unless it `reuses_ids`, an id with another time is refused."""
        log = replay.log
        found, withdrawn = log.journal.ids_like(ids), log.journal.withdrawn(ids)
        if not found and not withdrawn:
            return cls(np.full(len(ids), NEW), {})
        number_of: dict[Version, int] = {}
        id_of = found | {event.number: str(event.id) for event in withdrawn}
        with suppress(InputError):  # a row may have been withdrawn because this model cannot read it
            for events, _ in replay.read(withdrawn):
                number_of |= dict.fromkeys(_versions([id_of[one] for one in events.numbers.tolist()], events), OUTDATED)
        stored = log.stored(log.histories.shelf, list(found))
        stored_ids = [id_of[number] for number in stored.numbers.tolist()]
        number_of |= zip(_versions(stored_ids, stored), stored.numbers.tolist(), strict=True)
        rows = log.coder.of_graph(graph)
        numbers = np.array([number_of.get(version, NEW) for version in _versions(ids, rows)])

        at = dict(zip(zip(stored_ids, stored.ticks.tolist(), strict=True), stored.numbers.tolist(), strict=True))
        new = {node: (ids[node], int(rows.ticks[node])) for node in np.flatnonzero(numbers == NEW).tolist()}
        moved = {key[0] for key in new.values() if key not in at}.intersection(stored_ids)
        if moved and not reuses_ids:
            raise InputError(
                f"{graph.origin}: the id {quote(min(moved))} has another time in the state, but an id is one event "
                f"({len(moved):,} in all). Correct the time, or withdraw that event with Scorer.withdraw. If ids start "
                f"again in each table, use {option('data.id_column', 'none')}."
            )
        return cls(numbers, {node: at[key] for node, key in new.items() if key in at})


def _versions(ids: list[str], events: Events) -> list[Version]:
    """What two copies of a row share, even if the id has lost its leading zeros or a number its last digits."""
    with np.errstate(over="ignore"):
        amounts = float_bits(events.values[:, AMOUNT].astype(np.float32))
    columns = (values.tolist() for values in (events.ticks, amounts, *events.ties.T[:2]))
    return list(zip((id.lstrip("0") for id in ids), *columns, strict=True))
