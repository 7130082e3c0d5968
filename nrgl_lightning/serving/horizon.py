"""How late and how early an event or a label may be."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Self

from nrgl_lightning.data.clock import MAX_TICKS, parse_delay, show_span
from nrgl_lightning.data.events import Clock
from nrgl_lightning.data.schema import Schema
from nrgl_lightning.errors import InputError, option
from nrgl_lightning.features.history.settings import Settings
from nrgl_lightning.serving.store.progress import Progress

Span = str | float | timedelta

# The horizon in median delays. With a median of three or four days, the last reports take about twelve weeks.
MEDIAN_DELAYS = 25
FIXED_DELAYS = 4  # The horizon in stated delays. It is shorter, since most labels keep a stated delay.
LEAST_DAYS = 30  # Even where labels are not read, the horizon must allow for rows that are sent again.


@dataclass(frozen=True)
class Limits:
    """The limits on late and early events, in ticks.

    Args:
        clock: What counts them.
        horizon: How much older an event may be than the time that the log has reached. With None, it may be any age.
        max_gap: How much later than the latest event an added one may be.
    """

    clock: Clock
    horizon: int | None
    max_gap: int

    @classmethod
    def of(cls, schema: Schema, settings: Settings, horizon: Span | None, max_gap: Span | None, lasts: bool) -> Self:
        """From the arguments of `Scorer`. A state that `lasts` has no horizon unless one is given."""
        usual = default_horizon(schema, settings)
        ticks = read_span("horizon", horizon, settings.clock, usual)
        gap = read_span("max_gap", max_gap, settings.clock, max(ticks, usual))
        return cls(settings.clock, None if lasts and horizon is None else ticks, gap)

    def is_inside(self, tick: int, progress: Progress) -> bool:
        return tick >= progress.floor and (self.horizon is None or tick >= progress.now - self.horizon)

    def reach(self, progress: Progress) -> str:
        """The end of a message on something that is not inside."""
        if self.horizon is None or progress.now - self.horizon < progress.floor:
            return "since the state was taken over from a file. Start a new state from the history."
        return f"within {show_span(self.horizon, self.clock)} of the latest one. If it is older, use a longer horizon."

    def check_age(self, what: str, tick: int, progress: Progress) -> None:
        if not self.is_inside(tick, progress):
            raise InputError(
                f"The {what} is at least {show_span(progress.now - tick, self.clock)} older than the latest event. "
                f"It must be {self.reach(progress)}"
            )

    def check_gap(self, tick: int, progress: Progress) -> None:
        """Refuse a time that seems mistyped. Beside a single event, there is no telling which of the two is wrong."""
        if len(progress.witnesses) > 1 and progress.recent:
            self.refuse_gap("The event", tick - progress.recent[-1])

    def refuse_gap(self, what: str, gap: int) -> None:
        if gap > self.max_gap:
            raise InputError(
                f"{what} is {show_span(gap, self.clock)} later than any other. Correct its time, add the events in "
                f"between, or raise {option('max_gap')}, which is {show_span(self.max_gap, self.clock)}."
            )


def as_span(ticks: int, clock: Clock) -> timedelta | float:
    """Ticks as a user gives them."""
    return timedelta(microseconds=ticks) if clock.dates else ticks / clock.ticks_per_unit


def default_horizon(schema: Schema, settings: Settings) -> int:
    """In ticks: long enough for nearly all labels, and no shorter than the features' longest time scale."""
    spans = [scale for scales in settings.scales.values() for scale in scales.events]
    if schema.labels.are_dated:
        spans.append(MEDIAN_DELAYS * settings.delay)
    if schema.labels.delay is not None:
        spans.append(FIXED_DELAYS * schema.labels.delay)
    if settings.clock.day:
        spans.append(LEAST_DAYS * settings.clock.day)
    return min(int(max(spans)), MAX_TICKS - 1)


def read_span(name: str, value: object, clock: Clock, default: int) -> int:
    """The argument `name`, which is written as a label delay is, in ticks."""
    try:
        return default if value is None else parse_delay(value, clock)
    except InputError:
        wanted = "a span such as 90d or 36h" if clock.day else "a number from 0 up, in the units of the time column"
        raise InputError(f"{option(name)} is {value!r}. Give {wanted}.") from None
