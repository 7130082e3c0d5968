"""Values that stand for no entity, such as `unknown` or 0. They link unrelated rows as one very busy entity."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from heapq import nlargest

import numpy as np

from nrgl_lightning.data.graph import NO_ENTITY
from nrgl_lightning.data.text import percent, quote

LEAST_ROWS = 10  # A placeholder has at least this many rows more than an honest key could.
BUSIER = 2  # An honest key may have this many times its usual number of rows.
STANDS_OUT = 3  # A key stands out with this many times the next one's rows. Honest keys reach about twice as many.
SHORTEST_RUN = 32  # rows
RECENT_ROWS = 2**18  # This many of training's latest rows are enough to show how busy an entity gets.

_NUMBERS = rb"0+|9{4,}"  # Numbers that often are placeholders, but may also be honest keys.
_WORDS = (
    rb"-1|-9+|0+(?:[-.:]0+)+|::1?|127\.0\.0\.1|x{3,}|\*+|unk|unknown|undefined|unspecified|unassigned|unavailable|"
    rb"missing|empty|blank|nil|default|dummy|guest|anon|anonymous|redacted|"
    rb"not[ _-]?(?:set|available|applicable|provided)"
)
is_placeholder = re.compile(rb"(?i)[(<\[]?(?:%b|%b)[)>\]]?" % (_NUMBERS, _WORDS)).fullmatch
_is_number = re.compile(_NUMBERS).fullmatch


@dataclass(frozen=True)
class Activity:
    """How busy the entities of a column were in training.

    Args:
        runs: Rising numbers of consecutive rows.
        peaks: For each, the most rows that one entity had in such a run.
        placeholder_share: The share of rows of the busiest key that is spelled like a placeholder.
    """

    runs: list[int]
    peaks: list[int]
    placeholder_share: float

    @classmethod
    def of(cls, codes: np.ndarray, counts: Mapping[bytes, int]) -> "Activity":
        """The activity in rows that have these `codes`, in the order of time, and these `counts` of each key."""
        codes = codes[codes != NO_ENTITY][-RECENT_ROWS:].astype(np.int64)
        # With the rows of each entity together, a run of rows that it fills is a run of these numbers.
        places = np.sort(codes * 2 * RECENT_ROWS + np.arange(len(codes)))
        runs = [2**power for power in range(len(codes).bit_length()) if SHORTEST_RUN <= 2**power < len(codes)]
        runs.append(max(len(codes), 1))
        peaks = [int((np.searchsorted(places, places + run) - np.arange(len(places))).max(initial=1)) for run in runs]
        most = max((counts[key] for key in filter(is_placeholder, counts)), default=0)
        return cls(runs, peaks, most / max(sum(counts.values()), 1))

    def sudden(self, counts: Mapping[bytes, int]) -> list[bytes]:
        """The keys that have far more rows than training explains."""
        total = sum(counts.values())
        peak = np.interp(total, self.runs, self.peaks) * max(total / self.runs[-1], 1)

        def usual(key: bytes) -> float:
            mean_of_others = (total - counts[key]) / max(len(counts) - 1, 1)
            return max(self.placeholder_share * total, mean_of_others) if is_placeholder(key) else float(peak)

        return [
            key for key, count in counts.items() if count >= LEAST_ROWS and count >= LEAST_ROWS + BUSIER * usual(key)
        ]


def suspects(counts: Mapping[bytes, int]) -> list[bytes]:
    """The placeholders of a training table, which has nothing earlier to be compared with.

    They are the usual words, and a key that stands out and is a number such as 0 or the only text among numbers.
    """
    busy = {key: count for key, count in counts.items() if count >= LEAST_ROWS}
    words = [key for key in busy if is_placeholder(key) and not _is_number(key)]
    others = nlargest(2, counts.keys() - words, key=counts.__getitem__)
    if len(counts) < LEAST_ROWS or len(others) < 2 or counts[others[0]] < LEAST_ROWS + STANDS_OUT * counts[others[1]]:
        return words
    is_odd = _is_number(others[0]) or [key for key in counts.keys() - words if not key.isdigit()] == others[:1]
    return [*words, others[0]] if is_odd else words


def placeholder_line(origin: str, name: str, key: bytes, counts: Mapping[bytes, int], remedy: str) -> str:
    """The warning on one key. `remedy` is the option that empties it."""
    return (
        f"{origin}, column {quote(name)}: {quote(key.decode())} is in {counts[key]:,} rows "
        f"({percent(counts[key] / sum(counts.values()))}), which count as one very busy entity. "
        f"If it stands for a missing value, use {remedy}."
    )
