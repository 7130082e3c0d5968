"""The features of an account's transfers, in words."""

import math
from dataclasses import dataclass

from nrgl_lightning.features.wording import Wording, counted

BOTH_WAYS = ", with undirected edges counted both ways"


@dataclass(frozen=True)
class Words:
    """What a feature of transfers needs beside its phrase.

    Args:
        empty: The sentence for a node that has no value.
        side: `sent` or `received`, if it is about those transfers. A node without any is then said to have none.
        noun: What the value counts, if it is a count.
        negative: The phrase for a value below 0, which is then shown without its sign.
    """

    empty: str = ""
    side: str = ""
    noun: str = ""
    negative: str = ""


@dataclass(frozen=True)
class FlowWording(Wording):
    """Words a feature of transfers by its exact value.

    Args:
        words: The feature's other sentences.
        exact: Its float64 value for each node that may be asked about.
        idle: Those nodes that have no transfer on the feature's side.
        both_ways: Whether some edges have no direction, and so count as both sent and received.
    """

    words: Words
    exact: dict[int, float]
    idle: set[int]
    both_ways: bool

    def sentence(self, node: int, value: float) -> str:
        if node in self.idle:
            return f"{self.words.side} no transfers"
        value = self.exact[node]
        return self.words.empty if math.isnan(value) else self.phrase(value) + self.usually()

    def phrase(self, value: float) -> str:
        if value < 0 and self.words.negative:
            phrase = self.words.negative.format(self.show(-value))
        else:
            phrase = self.feature.phrase.format(
                counted(value, self.words.noun) if self.words.noun else self.show(value)
            )
        return phrase + BOTH_WAYS if self.both_ways else phrase

    def usually(self) -> str:
        """A bare span would not say whether it is before or after."""
        return "" if self.words.negative else super().usually()
