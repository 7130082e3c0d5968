"""Adding, relabelling and withdrawing events, so that the streams are those of a log that always had them so."""

from dataclasses import dataclass, field, replace

import numpy as np

from nrgl_lightning.data.spans import Spans
from nrgl_lightning.features.history.kernel import RECORDS, ROW, TICK
from nrgl_lightning.features.history.sweeper import Actions
from nrgl_lightning.serving.store.events import NO_SPANS, Events
from nrgl_lightning.serving.store.recall import Recall
from nrgl_lightning.serving.store.shelf import END, Shelf
from nrgl_lightning.serving.store.spellings import Spellings
from nrgl_lightning.serving.store.streams import Edit, Steps, Streams, grouped


@dataclass(frozen=True)
class Edits:
    """What changes in the histories.

    Args:
        removed: Events as they are stored.
        added: New events.
        relabelled: Events as they are stored, with the spans that they get.
        keys: The keys that the new events have in each `link_by` column.
        summed: The summed features of `added`, if they have just been read.
    """

    removed: Events | None = None
    added: Events | None = None
    relabelled: tuple[Events, Spans] | None = None
    keys: dict[str, list[bytes]] = field(default_factory=dict)
    summed: np.ndarray | None = None

    def make(self, streams: Streams, shelf: Shelf) -> None:
        """Make the changes on `shelf`."""
        if self.removed:
            _change(streams, shelf, streams.steps(self.removed, _actions(self.removed), Edit.REMOVE))
            for number in self.removed.numbers.tolist():
                shelf.put(number, b"")
        if self.added:
            summed = Recall.summed_of(streams, shelf, self.added) if self.summed is None else self.summed
            steps = streams.steps(self.added, _actions(self.added), Edit.ADD, summed)
            if len(self.added) > 1 or not streams.append(shelf, steps):
                _change(streams, shelf, steps)
            self.added.store(shelf)
        if self.relabelled:
            old, new = self.relabelled[0], replace(self.relabelled[0], spans=self.relabelled[1])
            gone = streams.steps(old, _lacking(old, new), Edit.REMOVE)
            _change(streams, shelf, gone + streams.steps(new, _lacking(new, old), Edit.ADD))
            new.store(shelf)
        for name, keys in self.keys.items():
            Spellings(shelf, streams.history.settings, name).add(keys)


def together(every: list[Edits]) -> list[Edits]:
    """Edits with the same effect as these in turn, of which the first adds all new events at once."""
    added = [edits.added for edits in every if edits.added]
    keys: dict[str, list[bytes]] = {}
    for name, own in (pair for edits in every for pair in edits.keys.items()):
        keys.setdefault(name, []).extend(own)
    others = [Edits(one.removed, relabelled=one.relabelled) for one in every if one.removed or one.relabelled]
    return [Edits(added=Events.joined(added) if added else None, keys=keys), *others]


def _actions(events: Events) -> Actions:
    return Actions.of(events.ticks, events.spans)


def _lacking(events: Events, others: Events) -> Actions:
    """The reports and withdrawals of `events` that the same events with `others`' labels do not have."""
    own, other = (_actions(one)[len(one) :] for one in (events, others))
    known = set(zip(*(values.tolist() for values in vars(other).values()), strict=True))
    steps = zip(*(values.tolist() for values in vars(own).values()), strict=True)
    return own[np.array([step not in known for step in steps], bool)]


def _change(streams: Streams, shelf: Shelf, steps: Steps) -> None:
    """Write `steps`. Later events of their records then read other features, which their partners' cells sum."""
    streams.write(shelf, steps)
    giving = np.flatnonzero(streams.gives_summed[steps.sorts])
    ids, ticks = steps.streams[giving] & ~1, steps.rows[giving, TICK]
    order, firsts, _ = grouped(ids, ticks)
    heads = order[firsts]
    since = [(tick + 1, -1) for tick in ticks[heads].tolist()]
    loaded = streams.load(shelf, ids[heads], steps.sorts[giving[heads]] & ~1, since, [END] * len(since))
    rows = loaded.rows[loaded.rows[:, TICK] > ticks[heads][loaded.owners]]
    if not len(rows):
        return
    rows = rows[np.unique(rows[:, ROW], return_index=True)[1]]
    shelf.spend(len(rows))
    rows = rows[rows[:, TICK].argsort()]
    for part in np.split(rows, range(streams.rows_at_once, len(rows), streams.rows_at_once)):
        keys = np.zeros((len(part), len(streams.history.layout.names)), np.uint64)
        keys[:, streams.entity_places] = part[:, streams.entities].view(np.uint64)
        values = part.view(np.float64)[:, RECORDS : streams.summed.start].copy()
        later = Events(part[:, ROW], part[:, TICK], values, keys, part[:, streams.ties], keys[:, :0], NO_SPANS)
        summed = Recall.summed_of(streams, shelf, later)
        streams.write(shelf, streams.steps(later, _actions(later), Edit.AMEND, summed))
