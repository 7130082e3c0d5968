"""The state file of nrgl 0.3.0. It has the recent events, and of all earlier ones only one model's sums."""

from dataclasses import dataclass, replace
from functools import cached_property
from io import BytesIO
from typing import Self

import numpy as np

from nrgl_lightning.data.content import id_hash
from nrgl_lightning.data.events import NEVER
from nrgl_lightning.data.graph import NORMAL
from nrgl_lightning.data.schema import Schema
from nrgl_lightning.features.history.kernel import (
    AMOUNT,
    EVENT_TICK,
    KIND,
    LABEL,
    NO_TICK,
    NUMBERS,
    RECORDS,
    TICK,
    Kind,
)
from nrgl_lightning.features.history.sweeper import Actions
from nrgl_lightning.serving.coding import EventCoder
from nrgl_lightning.serving.labels import ticks_a_unit
from nrgl_lightning.serving.live_log import LiveLog
from nrgl_lightning.serving.store.edits import Edits
from nrgl_lightning.serving.store.events import Events
from nrgl_lightning.serving.store.journal import Batch, Entry, Event, Journal, Label
from nrgl_lightning.serving.store.shelf import FIRST
from nrgl_lightning.serving.store.streams import NUMBER_BITS, Edit, Loaded

FACT = "inheritance"
CODE_BITS = 32  # of each of a pair's two codes
UNLISTED = 1 << (NUMBER_BITS - 1)  # numbers from here on are those of events that the journal lacks


@dataclass(frozen=True)
class Inheritance:
    """Such a file, which the journal keeps whole as the `batch` with this number."""

    batch: int
    content: bytes

    @classmethod
    def kept_in(cls, journal: Journal, digest: str | None) -> Self | None:
        """The journal's file, if it was saved with the model that has this `earlier_digest`."""
        fact = journal.fact(FACT)
        if not fact or fact["model"] != digest:
            return None
        content = journal.batch(fact["batch"]).content
        assert isinstance(content, bytes)
        return cls(fact["batch"], content)

    @cached_property
    def arrays(self) -> dict[str, np.ndarray]:
        with np.load(BytesIO(self.content), allow_pickle=False) as archive:
            return dict(archive)

    @property
    def floor(self) -> int:
        """The sums hold all that came before this tick."""
        now, horizon = self.arrays["times"].tolist()
        return max(now - horizon, NO_TICK)

    def write_to(self, journal: Journal, schema: Schema) -> None:
        """Start a journal with the file, and with the events inside its horizon."""
        arrays = self.arrays
        entry = Entry(batches=[Batch(self.batch, None, None, self.content)])
        for place in np.flatnonzero(arrays["ticks"] >= self.floor).tolist():
            number = next(journal.event_numbers)
            entry.events.append(Event(number, arrays["ids"][place].decode() or None, None, self.batch, place))
            label, since, tick = (int(arrays[name][place]) for name in ("labels", "report_ticks", "ticks"))
            if since != NEVER:
                own = None if since - tick == schema.labels.delay else since
                entry.labels.append(Label(number, label, own, ticks_a_unit(schema)))
        with journal.together():
            journal.write(entry)
            journal.note(FACT, {"batch": self.batch, "model": str(arrays["model"])})

    def events(self, coder: EventCoder) -> Events:
        """All of the file's events, without labels."""
        arrays = self.arrays
        return replace(self._events(coder, arrays["ticks"], arrays["amounts"], arrays["codes"]), ties=arrays["ties"])

    def seed(self, log: LiveLog) -> None:
        """Give empty histories all that came before the floor."""
        if not len(self.arrays["ticks"]):
            return
        shelf, progress = log.histories.shelf, log.histories.progress
        self._seed_sums(log)
        self._seed_links(log)
        self._seed_late_reports(log)
        keys = {name: self.arrays[f"keys_{place}"].tolist() for place, name in enumerate(log.coder.entities)}
        log.make(Edits(keys=keys), shelf)
        progress.floor, progress.now = self.floor, int(self.arrays["times"][0])

    def _seed_sums(self, log: LiveLog) -> None:
        streams, layout = log.streams, log.coder.history.layout
        for number, (key, blank) in enumerate(layout.blanks.items()):
            joints, places = self.arrays[f"places_{number}"].T
            codes = np.zeros((len(joints), len(log.coder.entities)), np.int64)
            for shift, name in enumerate(reversed(key)):
                codes[:, log.coder.entities.index(name)] = joints >> CODE_BITS * shift & (1 << CODE_BITS) - 1
            cells = np.zeros((len(joints), layout.cells.shape[1]), np.int64)
            cells[:, : len(blank)] = self.arrays["memory"][places[:, None] + np.arange(len(blank))]
            ids = streams.ids(self._keys(log.coder, codes))[:, number]
            for half in np.flatnonzero(streams.exists[2 * number :][:2]):
                sorts, offsets = np.full(len(ids), 2 * number + half), np.zeros(len(ids) + 1, np.int64)
                loaded = Loaded(sorts, [FIRST] * len(ids), cells, np.zeros((0, streams.width), np.int64), offsets)
                streams.store(log.histories.shelf, ids + half, loaded, np.arange(len(ids)))

    def _seed_links(self, log: LiveLog) -> None:
        """Add the early events that the network reads, and their reports, as steps that change no sum."""
        arrays = self.arrays
        early = np.flatnonzero(arrays["ticks"] < self.floor)
        events = replace(self.events(log.coder).take(early), numbers=UNLISTED + early)
        labels, since = arrays["labels"][early], arrays["report_ticks"][early]
        rows = np.flatnonzero((since != NEVER) & (labels >= NORMAL) & log.schema.labels.is_read(labels))
        actions = Actions.of(events.ticks, (rows, labels[rows], since[rows], np.full(len(rows), NEVER)))
        steps = log.streams.steps(events, actions, Edit.ADD)
        steps = steps.take(
            log.streams.is_of_entity[steps.sorts] & ((steps.rows[:, KIND] == Kind.EVENT) != steps.sorts % 2)
        )
        steps.rows[:, KIND] = Kind.QUERY
        log.streams.write(log.histories.shelf, steps)

    def _seed_late_reports(self, log: LiveLog) -> None:
        """Add the reports from the floor on whose events came before it."""
        arrays = self.arrays
        is_late = arrays["steps"][:, EVENT_TICK] < self.floor
        steps, values = arrays["steps"][is_late], arrays["values"][is_late]
        keys = list(log.coder.history.layout.blanks)
        codes = np.empty((len(steps), len(log.coder.entities)), np.int64)
        for column, name in enumerate(log.coder.entities):
            number = keys.index((name,))
            code_at = {place: code for code, place in arrays[f"places_{number}"].tolist()}
            codes[:, column] = [code_at.get(place, -1) for place in steps[:, RECORDS + number].tolist()]
        events = self._events(log.coder, steps[:, EVENT_TICK], values[:, AMOUNT], codes)
        events = replace(events, numbers=UNLISTED + len(arrays["ticks"]) + np.arange(len(steps)))
        spans = np.arange(len(steps)), values[:, LABEL].astype(np.int64), steps[:, TICK], np.full(len(steps), NEVER)
        log.make(Edits(relabelled=(events, spans)), log.histories.shelf)

    def _events(self, coder: EventCoder, ticks: np.ndarray, amounts: np.ndarray, codes: np.ndarray) -> Events:
        blank = Events.blank(len(ticks), NUMBERS, len(coder.entities), 0)
        blank.values[:, AMOUNT] = amounts
        return replace(blank, ticks=ticks, keys=self._keys(coder, codes))

    def _keys(self, coder: EventCoder, codes: np.ndarray) -> np.ndarray:
        """The hashes of the entities that have these codes [n, entities]."""
        places = map(coder.entities.index, coder.history.layout.names)
        return np.column_stack(
            [np.append(id_hash(self.arrays[f"keys_{place}"]), np.uint64(0))[codes[:, place]] for place in places]
        )
