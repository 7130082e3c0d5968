"""How a feature is put into words for one row."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from nrgl_lightning.data.clock import EXACT_WHOLE, show_span
from nrgl_lightning.data.events import Clock

if TYPE_CHECKING:
    from nrgl_lightning.features.feature import Feature

SURE_DIGITS = 6  # of a float32, and of a long whole number that a checkpoint stores
EXACT_FLOAT32 = 2**24  # float32 holds every whole number up to this one


@dataclass(frozen=True)
class Wording:
    """Words a feature by its `phrase` and its value.

    A subclass overrides `sentence` where the value is not a fact that the table shows, such as a smoothed count.

    Args:
        feature: What is worded.
        usual: Its median in training, or NaN to say nothing of it.
        clock: What durations are counted in.
    """

    feature: "Feature"
    usual: float
    clock: Clock | None

    def sentence(self, node: int, value: float) -> str:
        """A true sentence about `node`, for which the model read this `value` of the feature."""
        if math.isnan(value):
            return f"{self.feature.name} is unknown"
        if self.feature.unit == "level":
            return (self.feature.phrase or f"{escaped(self.feature.name)} {{}}").format(self.compared(value))
        return self.phrase(sure(value)) + self.usually()

    def phrase(self, value: float) -> str:
        """The feature's phrase, with this value in it."""
        return (self.feature.phrase or f"{escaped(self.feature.name)} is {{}}").format(self.show(value))

    def show(self, value: float) -> str:
        """A value in the feature's unit."""
        value *= self.feature.scale
        if self.feature.unit == "share":
            return f"{show_number(100 * value)}%"
        if self.feature.unit == "duration" and self.clock and math.isfinite(value):
            return show_span(value * self.clock.ticks_per_unit, self.clock)
        return show_number(value)

    def usually(self) -> str:
        """The end of a sentence that gives the usual value, if there is one."""
        return "" if math.isnan(self.usual) else f" (usually {self.show(sure(self.usual))})"

    def compared(self, value: float) -> str:
        """The end of a sentence about a value that means nothing as a number."""
        if value > self.usual:
            return "is higher than usual"
        return "is lower than usual" if value < self.usual else "raises the score"


def sure(value: float) -> float:
    """A value that has been through float32 or a checkpoint, without the digits that may have changed there."""
    return value if value % 1 == 0 and abs(value) < EXACT_FLOAT32 else float(f"{value:.{SURE_DIGITS}g}")


def show_number(value: float) -> str:
    """A number to two decimals, or to three digits if it is less than 1.

    Example:
        >>> [show_number(value) for value in (1234.5, 7.0, 0.012345)]
        ['1,234.5', '7', '0.0123']
    """
    if 1 <= abs(value) < EXACT_WHOLE:
        return f"{value:,.2f}".rstrip("0").removesuffix(".")
    return f"{value + 0.0:.3g}"  # adding 0.0 drops the sign of −0.0


def counted(count: float, noun: str) -> str:
    """A count and its noun, such as `1 event` or `1,200 events`."""
    shown = show_number(count)
    return f"{shown} {noun}" if shown == "1" else f"{shown} {noun}s"


def escaped(text: str) -> str:
    """A user's `text`, safe inside a feature's phrase."""
    return text.replace("{", "{{").replace("}", "}}")
