"""The plain facts behind the history features, worked out again from the raw rows.

The features decay, shrink and average logarithms, so their values cannot be looked up in a log. Each function here
words one count, time or amount that can. It is called only for an entity that has an earlier event.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from nrgl_lightning.data.bags import NO_KEY
from nrgl_lightning.data.clock import show_span
from nrgl_lightning.features.history.kernel import FRAUD_FROM
from nrgl_lightning.features.history.layout import Definition
from nrgl_lightning.features.history.past import Archives, Past
from nrgl_lightning.features.wording import Wording, counted, show_number

NO_AMOUNTS = "no earlier event has an amount"


@dataclass(frozen=True)
class HistoryWording(Wording):
    """Words a history feature by its definition's `fact`, or by why it has no history."""

    definition: Definition
    archives: Archives
    places: dict[int, int]  # of each node that gets reasons

    def sentence(self, node: int, value: float) -> str:
        definition = self.definition
        place = self.places[node]
        past = Past.of(self.archives, definition, place)
        if past is None or (definition.among and self.archives(definition.among, place) is None):
            return super().sentence(node, value)
        for name in definition.view.by:
            if past.archive.entities[name][past.node] == NO_KEY:
                return f"{name} is empty"
        if not past.events:
            return definition.unseen
        if definition.fact is None:
            return super().sentence(node, value)
        return f"{definition.title}: {definition.fact(past)}"


def last_event(past: Past) -> str:
    return f"{past.since(past.events.ticks[-1])} since the last event"


def first_event(past: Past) -> str:
    return f"first seen {past.since(past.events.ticks[0])} ago"


def event_count(past: Past) -> str:
    window = past.window(past.events.ticks[-1])
    return window.count(len(window.of(past.events)))


def event_rate(past: Past) -> str:
    age = show_span(past.now - int(past.events.ticks[0]), past.settings.clock)
    return f"{counted(len(past.events), 'earlier event')}, starting {age} ago"


def usual_amount(past: Past) -> str:
    if not past.priced:
        return NO_AMOUNTS
    words, amounts = _recent_amounts(past)
    return f"the median of {words} is {_median(amounts)}"


def amount_against_usual(past: Past) -> str:
    own = past.archive.log.amount
    if own is None or np.isnan(own[past.node]):
        return "this event has no amount"
    if not past.priced:
        return NO_AMOUNTS
    words, amounts = _recent_amounts(past)
    return f"this amount is {show_number(own[past.node])}, against a median of {_median(amounts)} for {words}"


def number_against_usual(past: Past) -> str:
    name = past.definition.cells[0].number
    assert name is not None
    values = past.archive.numbers[name]
    earlier = values[past.events.rows]
    earlier = earlier[~np.isnan(earlier)]
    if np.isnan(values[past.node]) or not len(earlier):
        return f"this event has no {name}" if len(earlier) else f"no earlier event has a {name}"
    usual = f"a median of {_median(earlier)} for {counted(len(earlier), 'earlier event')}"
    return f"this {name} is {show_number(values[past.node])}, against {usual}"


def habit(past: Past) -> str:
    assert past.definition.among is not None
    entity = Past.of(past.archives, replace(past.definition, view=past.definition.among), past.place)
    assert entity is not None
    every = entity.events
    return f"{len(past.events):,} of {counted(len(every), 'earlier event')} had this {past.definition.view.key[1]}"


def largest_amount(past: Past) -> str:
    if not past.priced:
        return NO_AMOUNTS
    words, amounts = _recent_amounts(past)
    usual = f"a median of {_median(past.priced.amounts)} for all earlier ones"
    return f"the largest of {words} is {show_number(amounts.max())}, against {usual}"


def fraud_share(past: Past) -> str:
    """The window is longer by the usual delay, since the latest events have no labels yet."""
    if not past.frauds:
        return _no_frauds(past)
    window = past.window(past.frauds.ticks[-1], longer_by=past.settings.delay)
    count = len(window.of(past.frauds))
    events = window.count(len(window.of(past.events)))
    return f"{count:,} of {events} {'is a known fraud' if count == 1 else 'are known frauds'}"


def reported_frauds(past: Past) -> str:
    return _became_known(past, past.frauds.known, "fraud")


def reported_labels(past: Past) -> str:
    return _became_known(past, past.labelled.known, "label")


def last_fraud(past: Past) -> str:
    return f"{past.since(past.frauds.ticks[-1])} since the last known fraud" if past.frauds else _no_frauds(past)


def last_normal(past: Past) -> str:
    ticks = past.labelled.ticks[past.labelled.labels < FRAUD_FROM]
    if not len(ticks):
        return "no earlier event is known to be normal"
    return f"{past.since(ticks[-1])} since the last event known to be normal"


def run_of_frauds(past: Past) -> str:
    """A run ends when one time scale passes in which no fraud is reported."""
    frauds = past.frauds
    if not frauds:
        return _no_frauds(past)
    known = np.sort(frauds.known)
    starts = known[np.append(True, np.diff(known) > past.definition.cells[0].scale)]
    began = frauds.ticks[frauds.known >= starts[-1]][0]
    count = np.sum(frauds.ticks >= began)
    if count == 1:
        return last_fraud(past)
    return f"the first of its last {count:,} known frauds was {past.since(began)} ago"


def fraud_amount(past: Past) -> str:
    if not past.frauds:
        return _no_frauds(past)
    amounts = past.frauds.amounts[~np.isnan(past.frauds.amounts)]
    if not len(amounts):
        return "no known fraud has an amount"
    return f"the median of {counted(len(amounts), 'amount')} of known frauds is {_median(amounts)}"


def new_partners(past: Past) -> str:
    return _partners(past, np.isnan, "was new to it")


def unseen_partners(past: Past) -> str:
    is_party = past.definition.partner in (past.settings.parties or ())
    return _partners(past, np.isnan, "was seen for the first time" + (" in that role" if is_party else ""))


def risky_partners(past: Past) -> str:
    return _partners(past, lambda shares: shares > 0, "already had a known fraud")


def _no_frauds(past: Past) -> str:
    """Where only frauds are reported, no other label is awaited."""
    what = "is a known fraud" if past.settings.silent or past.labelled else "has a known label"
    count = len(past.events)
    return f"none of {count:,} earlier events {what}" if count > 1 else f"no earlier event {what}"


def _became_known(past: Past, known: np.ndarray, noun: str) -> str:
    if not len(known):
        return _no_frauds(past)
    window = past.window(known.max())
    when = f"in the last {window.span}" if window.span else "earlier"
    return f"{counted(int(np.sum(known >= window.start)), noun)} became known {when}"


def _recent_amounts(past: Past) -> tuple[str, np.ndarray]:
    """The amounts in the feature's window, in words and as values."""
    window = past.window(past.priced.ticks[-1])
    amounts = window.of(past.priced).amounts
    return window.count(len(amounts), "amount"), amounts


def _median(amounts: np.ndarray) -> str:
    """The median amount in words. On a hub's long history, one partition is far faster than `np.median`."""
    middle = len(amounts) // 2
    parted = np.partition(amounts, middle)
    return show_number(parted[middle] / 2 + parted[: len(amounts) - middle].max() / 2)


def _partners(past: Past, holds: Callable[[np.ndarray], np.ndarray], what: str) -> str:
    """In how many recent events `what` was true of the partner. `holds` tells it from the feature that is summed."""
    partner, summed = past.definition.partner, past.definition.cells[0].feature
    assert partner is not None and summed is not None
    window = past.window(past.events.ticks[-1])
    rows = window.of(past.events).rows
    count = np.sum((past.archive.entities[partner][rows] != NO_KEY) & holds(past.archive.values[summed][rows]))
    return f"in {count:,} of {window.count(len(rows))}, the {partner} {what}"
