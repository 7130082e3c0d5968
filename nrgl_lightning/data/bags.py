"""Categories as hashes, of which a row may have one or several."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from hashlib import blake2b
from typing import Self

import numpy as np

NO_KEY = 0  # of an empty cell


def category_keys(values: Iterable[str]) -> np.ndarray:
    """A uint64 for each category in standard spelling. Leading zeros do not count, since some exports lose them."""
    texts = ((value.lstrip("0") or "0") if value.isdigit() else value for value in values)
    return np.frombuffer(b"".join(blake2b(text.encode(), digest_size=8).digest() for text in texts), "<u8")


@dataclass(frozen=True, eq=False)
class Bag:
    """The values that each row has in one category column of a related table, such as the items of a basket.

    Row i has `keys[start[i] : stop[i]]`. The ranges of two rows have the same start, or they do not overlap.
    """

    keys: np.ndarray  # uint64 [M], by `category_keys`. NO_KEY is an empty cell
    start: np.ndarray  # int64 [N]
    stop: np.ndarray  # int64 [N]
    holder: np.ndarray  # uint64 [N]: the `category_keys` of the value by which the row was joined, or NO_KEY

    def take(self, rows: np.ndarray) -> Self:
        """The bag of `rows` alone, in the order given."""
        return replace(self, start=self.start[rows], stop=self.stop[rows], holder=self.holder[rows])
