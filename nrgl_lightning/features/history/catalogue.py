"""Which history features a log gets: their names, their phrases, and the cells that they read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from nrgl_lightning.features.feature import Feature
from nrgl_lightning.features.history.kernel import Holds, Reads
from nrgl_lightning.features.history.layout import FOREVER, Cell, Definition, View
from nrgl_lightning.features.history.scales import spell
from nrgl_lightning.features.history.settings import Settings

MAX_PAIRS = 6  # all pairs of four entities; with more, the first entity's pairs come first
# A time since something is capped at this many of the longest scale. Otherwise it would tell the log's own age.
CAP_IN_SCALES = 2
RUN_CAP_IN_SCALES = 4  # a run of frauds lasts longer than the gaps within it
LABEL_CELLS = {
    *(Holds.FRAUDS, Holds.REPORTS, Holds.FRAUD_LEVELS),
    *(Holds.FIRST_FRAUD, Holds.LAST_FRAUD, Holds.LAST_NORMAL),
}
UNITS = {Reads.SINCE: "duration", Reads.SHARE: "share"}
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
    if settings.clock.dates:
        definitions += _calendar(settings)
    return definitions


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

    def define(
        self, what: str, phrase: str, reads: Reads, *cells: Cell, scale: float = FOREVER, also: Sequence[str] = ()
    ) -> Definition:
        """One feature.

        Args:
            what: Its name, after the title. `<scale>` stands for the time scale of the first cell.
            phrase: Its phrase, after the title, with the same placeholder.
            reads: How it is read.
            cells: What it is read from.
            scale: The reading's time scale, if it is not the first cell's.
            also: Other entities that it is made from.
        """
        if cells and cells[0].scale != FOREVER:
            duration = spell(int(cells[0].scale), self.settings.clock)
            what = what.replace("<scale>", duration)
            phrase = phrase.replace("<scale>", duration.removeprefix("1 "))
            scale = cells[0].scale if scale == FOREVER else scale
        holds = {cell.holds for cell in cells}
        sources = [*self.view.by, *self.view.key, *also]
        if self.settings.amount_column and holds & {Holds.LEVELS, Holds.FRAUD_LEVELS, Holds.HIGH_FEATURE}:
            sources.append(self.settings.amount_column)
        feature = Feature(
            name=self.name(what),
            sources=tuple(dict.fromkeys(sources)),
            entity=self.view.by[0],
            phrase=f"{_escaped(self.title)}: {phrase}",
            unit="share" if holds & {Holds.FEATURE, Holds.UNKNOWN_FEATURE} else UNITS.get(reads, "number"),
            topic=f"{self.view.by[0]}: {_topic(holds, also)}",
            direction=(Holds.FRAUDS in holds or Holds.FEATURE in holds) - (Holds.LAST_FRAUD in holds),
        )
        return Definition(feature, self.view, reads, cells, scale)


def _topic(holds: set[Holds], others: Sequence[str]) -> str:
    """What a feature is about, so that an alert does not give the same reason three times."""
    if others:
        return "partners"
    if holds & LABEL_CELLS:
        return "known frauds"
    return "amounts" if holds & {Holds.LEVELS, Holds.HIGH_FEATURE} else "activity"


def _escaped(text: str) -> str:
    """A column's name as part of a phrase, which is a format string."""
    return text.replace("{", "{{").replace("}", "}}")


def _gap(subject: _Subject) -> Definition:
    cap = CAP_IN_SCALES * subject.event_scales[-1]
    return subject.define("gap", "{} since the last event", Reads.SINCE, scale=cap)


def _count(subject: _Subject, scale: int) -> Definition:
    phrase = "about {} events in the last <scale>"
    return subject.define("count, <scale>", phrase, Reads.SUM, Cell(Holds.EVENTS, scale))


def _amount_ratio(subject: _Subject) -> Definition:
    phrase = "this amount is {} times the usual one"
    return subject.define("amount ratio", phrase, Reads.AMOUNT_RATIO, *LONG_RUN_AMOUNT)


def _fraud_share(subject: _Subject) -> Definition:
    phrase = "about {} of earlier events are known frauds"
    return subject.define("fraud share", phrase, Reads.SHARE, Cell(Holds.FRAUDS), Cell(Holds.REPORTS))


def _activity(entity: _Subject, scales: Sequence[int]) -> Iterator[Definition]:
    """When and how often an entity acts."""
    longest = entity.event_scales[-1]
    first = Cell(Holds.FIRST_EVENT)
    yield _gap(entity)
    yield entity.define("age", "first seen {} ago, or earlier", Reads.SINCE, first, scale=longest)
    for scale in scales:
        yield _count(entity, scale)
    phrase = f"an average of {{}} events in {spell(longest, entity.settings.clock)}"
    yield entity.define("usual count", phrase, Reads.RATE, Cell(Holds.EVENTS), first, scale=longest)


def _amounts(entity: _Subject) -> Iterator[Definition]:
    """This amount against the entity's earlier ones. Means are of levels, so they are nearly geometric."""
    burst, _, medium, long = entity.event_scales
    yield entity.define("usual amount", "the usual amount is {}", Reads.TYPICAL_AMOUNT, *LONG_RUN_AMOUNT)
    yield _amount_ratio(entity)
    phrase = "this amount is {} standard deviations above the usual one"
    z_score = entity.define("amount z-score", phrase, Reads.Z_SCORE, *LONG_RUN_AMOUNT, Cell(Holds.SQUARED_LEVELS))
    yield z_score
    for scale in (burst, medium):
        cells = (Cell(Holds.LEVELS, scale), Cell(Holds.AMOUNTS, scale))
        phrase = "amounts were about {} in the last <scale> of activity"
        yield entity.define("usual amount, <scale>", phrase, Reads.TYPICAL_AMOUNT, *cells)
        phrase = "this amount is {} times those in the last <scale> of activity"
        yield entity.define("amount ratio, <scale>", phrase, Reads.AMOUNT_RATIO, *cells)
    for scale in (medium, long):
        phrase = "about {} unusually high amounts in the last <scale>"
        high = Cell(Holds.HIGH_FEATURE, scale, z_score.feature.name)
        yield entity.define("high amounts, <scale>", phrase, Reads.SUM, high)


def _evidence(entity: _Subject) -> Iterator[Definition]:
    """An entity's known frauds. Counts and times since a fraud hold up better than shares when frauds are missed."""
    soon, medium, long = entity.report_scales
    cap = CAP_IN_SCALES * long + entity.settings.delay
    yield _fraud_share(entity)
    for scale in (medium, long):
        phrase = "about {} of events in the last <scale> are known frauds"
        cells = (Cell(Holds.FRAUDS, scale), Cell(Holds.REPORTS, scale))
        yield entity.define("fraud share, <scale>", phrase, Reads.SHARE, *cells)
    for scale in (soon, long):
        phrase = "about {} frauds became known in the last <scale>"
        yield entity.define("known frauds, <scale>", phrase, Reads.SUM, Cell(Holds.FRAUDS, scale))
    yield entity.define("last fraud", "{} since the last known fraud", Reads.SINCE, Cell(Holds.LAST_FRAUD), scale=cap)


def _fraud_details(entity: _Subject) -> Iterator[Definition]:
    """What tells whether an entity's known frauds are still going on, and whether this event is like them."""
    settings = entity.settings
    long = entity.report_scales[-1]
    run = (Cell(Holds.FIRST_FRAUD, long), Cell(Holds.FRAUD_REPORTED))
    phrase = "the latest run of known frauds began {} ago"
    yield entity.define("run of frauds", phrase, Reads.SINCE, *run, scale=RUN_CAP_IN_SCALES * long + settings.delay)
    if not settings.silent:
        phrase = "about {} labels became known in the last <scale>"
        yield entity.define("known labels, <scale>", phrase, Reads.SUM, Cell(Holds.REPORTS, long))
        phrase = "{} since the last event known to be normal"
        cap = CAP_IN_SCALES * long + settings.delay
        yield entity.define("last normal", phrase, Reads.SINCE, Cell(Holds.LAST_NORMAL), scale=cap)
    if settings.amount_column:
        cells = (Cell(Holds.FRAUD_LEVELS), Cell(Holds.FRAUD_AMOUNTS))
        yield entity.define("fraud amount", "known frauds had amounts of about {}", Reads.TYPICAL_AMOUNT, *cells)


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
    its = _escaped(other)

    def mean(what: str, phrase: str, cell: Cell) -> Definition:
        return entity.define(f"{what}, <scale>", phrase, Reads.MEAN, cell, Cell(Holds.EVENTS, cell.scale), also=[other])

    recent = "events in the last <scale> of activity"
    for scale in (short, long):
        cell = Cell(Holds.UNKNOWN_FEATURE, scale, _Subject.own(settings, name, other).name("gap"))
        yield mean("new partners", f"about {{}} of {recent} were its first with that {its}", cell)
    cell = Cell(Holds.UNKNOWN_FEATURE, long, partner.name("gap"))
    yield mean("unseen partners", f"about {{}} of {recent} had a {its} never seen before", cell)
    cell = Cell(Holds.LOG_FEATURE, long, _count(partner, partner.event_scales[-1]).feature.name)
    yield mean("partners' activity", f"in {recent}, the {its} had a log count of about {{}}", cell)
    if settings.labels:
        cell = Cell(Holds.FEATURE, long, partner.name("fraud share"))
        yield mean("partners' fraud share", f"in {recent}, the {its} had a known fraud share of about {{}}", cell)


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
            phrase = "this amount is {} times those in the last <scale> of activity"
            yield account.define("amount ratio, <scale>", phrase, Reads.AMOUNT_RATIO, *cells)
        if settings.labels:
            yield from _evidence(account)
    pair = _Subject.own(settings, sender, receiver).view.key
    yield from _pair(_Subject(settings, View(pair, pair[::-1]), f"{receiver} to {sender}"))


def _calendar(settings: Settings) -> Iterator[Definition]:
    view = _Subject.own(settings, next(iter(settings.scales))).view  # never read
    column = settings.time_column
    for what, phrase, reads in (
        ("hour", "hour {} of the day, in UTC", Reads.HOUR),
        ("weekday", "day {} of the week, where Monday is 0", Reads.WEEKDAY),
    ):
        feature = Feature(f"{column}: {what} of event", (column,), phrase=f"{_escaped(column)}: {phrase}")
        yield Definition(feature, view, reads)
