"""From the journal's labels to what later rows read."""

from collections.abc import Sequence

import numpy as np

from nrgl_lightning.data.dataset import after_delay, evidence
from nrgl_lightning.data.label_events import DATED, REVIEW, LabelEvents
from nrgl_lightning.data.schema import Schema
from nrgl_lightning.data.spans import Spans, standing_spans
from nrgl_lightning.serving.store.events import NO_SPANS, Events
from nrgl_lightning.serving.store.journal import Label


def spans_of(schema: Schema, events: Events, labels: Sequence[Label]) -> Spans:
    """When each of the `labels` of `events` stood, as far as it is evidence. They are in the order of their arrival."""
    known = schema.labels
    if not known.are_evidence or not (labels or known.presume_normal):
        return NO_SPANS
    place = {number: row for row, number in enumerate(events.numbers.tolist())}
    unit = ticks_a_unit(schema)
    # A label that has been replaced by one with the same time counts as never given.
    standing = {
        place if one.tick is None else (one.event, one.tick, one.review): one for place, one in enumerate(labels)
    }
    columns = [
        (place[number], label, (tick or 0) * unit // own_unit, DATED * (tick is not None) + REVIEW * review)
        for number, label, tick, own_unit, review in standing.values()
    ]
    rows, values, since, rank = np.array(columns, np.int64).reshape(-1, 4).T
    since = np.where(rank & DATED, since, after_delay(events.ticks[rows], known.delay))
    found = evidence(LabelEvents(rows, values, since, rank).without_undated_copies(), events.ticks, known)
    rows, values, since, until = standing_spans(found.rows, found.labels, found.since, found.rank)
    is_read = known.is_read(values)
    return rows[is_read], values[is_read], since[is_read], until[is_read]


def journal_labels(schema: Schema, events: LabelEvents, numbers: np.ndarray) -> list[Label]:
    """The label `events` of rows that have these `numbers` in the journal."""
    unit = ticks_a_unit(schema)
    columns = (values.tolist() for values in (numbers[events.rows], events.labels, events.since, events.rank))
    return [
        Label(number, label, since if rank & DATED else None, unit, rank >= REVIEW)
        for number, label, since, rank in zip(*columns, strict=True)
    ]


def ticks_a_unit(schema: Schema) -> int:
    return schema.clock.ticks_per_unit if schema.clock else 1


def changes_any(new: Label, earlier: Sequence[Label]) -> bool:
    """Whether a label says more than the `earlier` ones of its event."""
    return [old for old in earlier if (old.tick, old.review) == (new.tick, new.review)][-1:] != [new]


def is_overruled(new: Label, earlier: Sequence[Label]) -> bool:
    """Whether one of the `earlier` labels says something else, and prevails only because `new` has no time."""
    rivals = (old for old in earlier if old.tick is not None and old.review == new.review)
    return new.tick is None and any(old.label != new.label for old in rivals)
