"""How long a `Scorer` waits for late events and labels."""

from nrgl_lightning.data.clock import MAX_TICKS, parse_delay
from nrgl_lightning.data.events import Clock
from nrgl_lightning.data.schema import Schema
from nrgl_lightning.errors import InputError
from nrgl_lightning.features.history.settings import Settings

MEDIAN_DELAYS = 25  # reports have a long tail: with a median of three or four days, the last take about twelve weeks
FIXED_DELAYS = 4  # a stated delay is one that most labels keep
LEAST_DAYS = 30  # for rows that are sent again, even where labels are not read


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
        raise InputError(f"{name} is {value!r}. Give {wanted}.") from None
