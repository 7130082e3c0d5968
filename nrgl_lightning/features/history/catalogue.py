"""Which history features a log gets: their names, the cells that they read, and the facts that word them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from nrgl_lightning.data.clock import show_span
from nrgl_lightning.features.feature import Feature
from nrgl_lightning.features.history import facts
from nrgl_lightning.features.history.glossary import definition_of
from nrgl_lightning.features.history.kernel import Holds, Reads
from nrgl_lightning.features.history.layout import FOREVER, Cell, Definition, View
from nrgl_lightning.features.history.past import Past
from nrgl_lightning.features.history.scales import spell
from nrgl_lightning.features.history.settings import Settings, Trait
from nrgl_lightning.features.wording import escaped

MAX_PAIRS = 6  # all pairs of four entities; with more, the first entity's pairs come first
# A time since something is capped at this many of the longest scale. Otherwise it would tell the log's own age.
CAP_IN_SCALES = 2
RUN_CAP_IN_SCALES = 4  # a run of frauds lasts longer than the gaps within it
LABEL_CELLS = {
    *(Holds.FRAUDS, Holds.REPORTS, Holds.FRAUD_LEVELS),
    *(Holds.FIRST_FRAUD, Holds.LAST_FRAUD, Holds.LAST_NORMAL),
}
LONG_RUN_AMOUNT = (Cell(Holds.LEVELS), Cell(Holds.AMOUNTS))


def define(settings: Settings) -> list[Definition]:
    """The features of a log with these settings, in the order of their columns."""
    names = list(settings.scales)
    definitions: list[Definition] = []
    for name in names:
        entity = _Subject.own(settings, name)
        definitions += _activity(entity, entity.event_scales)
        definitions += _partners(entity)
        if settings.amount_column:
            definitions += _amounts(entity)
        if settings.labels:
            definitions += _evidence(entity)
            definitions += _fraud_details(entity)
    pairs = list(combinations(names, 2))[: max(MAX_PAIRS, len(names) - 1)]
    if settings.parties:
        pairs.append(settings.parties)
    for pair in dict.fromkeys(_Subject.own(settings, *pair).view.key for pair in pairs):
        definitions += _pair(_Subject.own(settings, *pair))
    if settings.parties:
        definitions += _other_roles(settings, *settings.parties)
    return definitions + [define_trait(settings, trait) for trait in settings.traits]


def define_trait(settings: Settings, trait: Trait) -> Definition:
    """The feature of one trait. It has the time scales of the first entity."""
    key = _Subject(settings, View(trait.names, trait.names), " and ".join(trait.names))
    scales = next(iter(settings.scales.values()))
    if trait.kind == "count":
        return _count(key, scales.events[-1])
    if trait.kind in ("risk", "recent risk"):
        scale, what = (FOREVER, "risk") if trait.kind == "risk" else (scales.reports[1], "risk, <scale>")
        return key.define(what, facts.fraud_share, Reads.RISK, Cell(Holds.FRAUDS, scale), Cell(Holds.REPORTS, scale))
    name, column = trait.names
    entity = _Subject.own(settings, name)
    if trait.kind == "habit":
        habit = key.define("habit", facts.habit, Reads.HABIT, Cell(Holds.EVENTS), Cell(Holds.EVENTS))
        found = replace(habit, among=entity.view, title=name)
    else:
        cells = (Cell(holds, number=column) for holds in (Holds.LEVELS, Holds.AMOUNTS, Holds.SQUARED_LEVELS))
        found = entity.define(f"z-score of {column}", facts.number_against_usual, Reads.Z_SCORE, *cells)
    return replace(found, feature=replace(found.feature, sources=trait.names, topic=f"{name}: its usual {column}"))


@dataclass(frozen=True)
class _Subject:
    """The entity or pair that some features are about, and what alerts call it."""

    settings: Settings
    view: View
    title: str

    @classmethod
    def own(cls, settings: Settings, *names: str) -> "_Subject":
        """The event's own entity or pair. A pair is the same in either order."""
        key = tuple(name for name in settings.scales if name in names)
        return cls(settings, View(key, key), " and ".join(key))

    @property
    def event_scales(self) -> tuple[int, ...]:
        return self.settings.scales[self.view.key[0]].events

    @property
    def report_scales(self) -> tuple[int, ...]:
        return self.settings.scales[self.view.key[0]].reports

    def name(self, what: str) -> str:
        return f"{self.title}: {what}"

    @property
    def unseen(self) -> str:
        """The sentence for an event without an earlier one. A party may well have been seen in the other role."""
        key, by = self.view.key, self.view.by
        parties = list(self.settings.parties or ())
        if set(key) == set(parties):
            sender, receiver = parties if key == by else parties[::-1]
            return f"no earlier event from this {sender} to this {receiver}"
        if len(key) > 1:
            return f"first time this {key[0]} and this {key[1]} are seen together"
        if key != by:
            return f"this {by[0]} has no earlier event as {key[0]}"
        return f"first time this {key[0]} is seen" + (f" as {key[0]}" if key[0] in parties else "")

    def define(
        self,
        what: str,
        fact: Callable[[Past], str] | str,
        reads: Reads,
        *cells: Cell,
        scale: float = FOREVER,
        partner: str | None = None,
    ) -> Definition:
        """One feature.

        Args:
            what: Its name, after the title. `<scale>` stands for the time scale of the first cell.
            fact: What words it. If no plain fact stands behind it, this is text that says what it measures.
            reads: How it is read.
            cells: What it is read from.
            scale: The reading's time scale, if it is not the first cell's.
            partner: Another entity that it is made from.
        """
        span = show_span(cells[0].scale, self.settings.clock) if what.endswith("<scale>") else None
        definition = definition_of(what, self.title, span)
        if cells and cells[0].scale != FOREVER:
            what = what.replace("<scale>", spell(int(cells[0].scale), self.settings.clock))
            scale = cells[0].scale if scale == FOREVER else scale
        holds = {cell.holds for cell in cells}
        others = [] if partner is None else [partner]
        sources = [*self.view.by, *self.view.key, *others]
        if self.settings.amount_column and holds & {Holds.LEVELS, Holds.FRAUD_LEVELS, Holds.HIGH_FEATURE}:
            sources.append(self.settings.amount_column)
        feature = Feature(
            name=self.name(what),
            sources=tuple(dict.fromkeys(sources)),
            entity=next((name for name in self.view.by if name in self.settings.scales), None),
            phrase="" if callable(fact) else f"{escaped(self.name(fact))} {{}}",
            unit="level",
            definition=definition,
            topic=f"{self.view.by[0]}: {_topic(holds, others)}",
            direction=(Holds.FRAUDS in holds or Holds.FEATURE in holds) - (Holds.LAST_FRAUD in holds),
        )
        worded_by = fact if callable(fact) else None
        return Definition(feature, self.view, reads, cells, scale, self.title, self.unseen, worded_by, partner)


def _topic(holds: set[Holds], others: Sequence[str]) -> str:
    """What a feature is about, so that an alert does not give the same reason three times."""
    if others:
        return "partners"
    if holds & LABEL_CELLS:
        return "known frauds"
    return "amounts" if holds & {Holds.LEVELS, Holds.HIGH_FEATURE} else "activity"


def _gap(subject: _Subject) -> Definition:
    cap = CAP_IN_SCALES * subject.event_scales[-1]
    return subject.define("gap", facts.last_event, Reads.SINCE, scale=cap)


def _count(subject: _Subject, scale: int) -> Definition:
    return subject.define("count, <scale>", facts.event_count, Reads.SUM, Cell(Holds.EVENTS, scale))


def _amount_ratio(subject: _Subject) -> Definition:
    return subject.define("amount ratio", facts.amount_against_usual, Reads.AMOUNT_RATIO, *LONG_RUN_AMOUNT)


def _fraud_share(subject: _Subject) -> Definition:
    return subject.define("fraud share", facts.fraud_share, Reads.SHARE, Cell(Holds.FRAUDS), Cell(Holds.REPORTS))


def _activity(entity: _Subject, scales: Sequence[int]) -> Iterator[Definition]:
    """When and how often an entity acts."""
    longest = entity.event_scales[-1]
    first = Cell(Holds.FIRST_EVENT)
    yield _gap(entity)
    yield entity.define("age", facts.first_event, Reads.SINCE, first, scale=longest)
    for scale in scales:
        yield _count(entity, scale)
    yield entity.define("usual count", facts.event_rate, Reads.RATE, Cell(Holds.EVENTS), first, scale=longest)


def _amounts(entity: _Subject) -> Iterator[Definition]:
    """This amount against the entity's earlier ones. Means are of levels, so they are nearly geometric."""
    burst, _, medium, long = entity.event_scales
    yield entity.define("usual amount", facts.usual_amount, Reads.TYPICAL_AMOUNT, *LONG_RUN_AMOUNT)
    yield _amount_ratio(entity)
    moments = (*LONG_RUN_AMOUNT, Cell(Holds.SQUARED_LEVELS))
    z_score = entity.define("amount z-score", facts.amount_against_usual, Reads.Z_SCORE, *moments)
    yield z_score
    for scale in (burst, medium):
        cells = (Cell(Holds.LEVELS, scale), Cell(Holds.AMOUNTS, scale))
        yield entity.define("usual amount, <scale>", facts.usual_amount, Reads.TYPICAL_AMOUNT, *cells)
        yield entity.define("amount ratio, <scale>", facts.amount_against_usual, Reads.AMOUNT_RATIO, *cells)
    for scale in (medium, long):
        high = Cell(Holds.HIGH_FEATURE, scale, z_score.feature.name)
        yield entity.define("high amounts, <scale>", facts.largest_amount, Reads.SUM, high)


def _evidence(entity: _Subject) -> Iterator[Definition]:
    """An entity's known frauds. Counts and times since a fraud hold up better than shares when frauds are missed."""
    soon, medium, long = entity.report_scales
    cap = CAP_IN_SCALES * long + entity.settings.delay
    yield _fraud_share(entity)
    for scale in (medium, long):
        cells = (Cell(Holds.FRAUDS, scale), Cell(Holds.REPORTS, scale))
        yield entity.define("fraud share, <scale>", facts.fraud_share, Reads.SHARE, *cells)
    for scale in (soon, long):
        yield entity.define("known frauds, <scale>", facts.reported_frauds, Reads.SUM, Cell(Holds.FRAUDS, scale))
    yield entity.define("last fraud", facts.last_fraud, Reads.SINCE, Cell(Holds.LAST_FRAUD), scale=cap)


def _fraud_details(entity: _Subject) -> Iterator[Definition]:
    """What tells whether an entity's known frauds are still going on, and whether this event is like them."""
    settings = entity.settings
    long = entity.report_scales[-1]
    run = (Cell(Holds.FIRST_FRAUD, long), Cell(Holds.FRAUD_REPORTED))
    run_cap = RUN_CAP_IN_SCALES * long + settings.delay
    yield entity.define("run of frauds", facts.run_of_frauds, Reads.SINCE, *run, scale=run_cap)
    if not settings.silent:
        yield entity.define("known labels, <scale>", facts.reported_labels, Reads.SUM, Cell(Holds.REPORTS, long))
        cap = CAP_IN_SCALES * long + settings.delay
        yield entity.define("last normal", facts.last_normal, Reads.SINCE, Cell(Holds.LAST_NORMAL), scale=cap)
    if settings.amount_column:
        cells = (Cell(Holds.FRAUD_LEVELS), Cell(Holds.FRAUD_AMOUNTS))
        yield entity.define("fraud amount", facts.fraud_amount, Reads.TYPICAL_AMOUNT, *cells)


def _partners(entity: _Subject) -> Iterator[Definition]:
    """What partners were like when they met an entity. They are the other party, or else the first other entity."""
    settings = entity.settings
    name = entity.title
    roles = settings.parties if settings.parties and name in settings.parties else settings.scales
    other = next((other for other in roles if other != name), None)
    if other is None:
        return
    partner = _Subject.own(settings, other)
    _, short, _, long = entity.event_scales

    def mean(what: str, fact: Callable[[Past], str] | str, cell: Cell) -> Definition:
        return entity.define(f"{what}, <scale>", fact, Reads.MEAN, cell, Cell(Holds.EVENTS, cell.scale), partner=other)

    for scale in (short, long):
        cell = Cell(Holds.UNKNOWN_FEATURE, scale, _Subject.own(settings, name, other).name("gap"))
        yield mean("new partners", facts.new_partners, cell)
    yield mean("unseen partners", facts.unseen_partners, Cell(Holds.UNKNOWN_FEATURE, long, partner.name("gap")))
    cell = Cell(Holds.LOG_FEATURE, long, _count(partner, partner.event_scales[-1]).feature.name)
    yield mean("partners' activity", f"in its recent events, the activity of the {other}", cell)
    if settings.labels:
        cell = Cell(Holds.FEATURE, long, partner.name("fraud share"))
        yield mean("partners' fraud share", facts.risky_partners, cell)


def _pair(pair: _Subject) -> Iterator[Definition]:
    """What two entities did together. There can be as many pairs as events, so their records are small."""
    yield _gap(pair)
    yield _count(pair, pair.event_scales[-1])
    if pair.settings.amount_column:
        yield _amount_ratio(pair)
    if pair.settings.labels:
        yield _fraud_share(pair)


def _other_roles(settings: Settings, sender: str, receiver: str) -> Iterator[Definition]:
    """What the sender received, what the receiver sent, and what went the other way between them."""
    for name, role in ((sender, receiver), (receiver, sender)):
        account = _Subject(settings, View((role,), (name,)), f"{name} as {role}")
        burst, short, _, long = account.event_scales
        yield from _activity(account, (short, long))
        if settings.amount_column:
            yield _amount_ratio(account)
            cells = (Cell(Holds.LEVELS, burst), Cell(Holds.AMOUNTS, burst))
            yield account.define("amount ratio, <scale>", facts.amount_against_usual, Reads.AMOUNT_RATIO, *cells)
        if settings.labels:
            yield from _evidence(account)
    pair = _Subject.own(settings, sender, receiver).view.key
    yield from _pair(_Subject(settings, View(pair, pair[::-1]), f"{receiver} to {sender}"))
