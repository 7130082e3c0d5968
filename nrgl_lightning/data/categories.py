"""The values of a category column that a model knows. The model holds their hashes, and not their text."""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256

import numpy as np

from nrgl_lightning.data.columns import Column
from nrgl_lightning.data.text import quote
from nrgl_lightning.errors import InputError

MAX_LISTED = 32  # values of a column with a code of their own; the rarer ones are pooled
MIN_LISTED_ROWS = 5  # so that no code stands for a single row
HASH_LENGTH = 16  # hexadecimal digits, enough that no two values share a hash
RARE_HASH_LENGTH = 6  # so few that trying all card numbers gives many false matches for each true one
MAX_PADDED_LENGTH = 20  # digits of the longest code whose leading zeros are restored
UNKNOWN = -1  # in place of a code, for a value that training did not see


def hash_value(salt: str, column_name: str, value: str) -> str:
    """What a model stores for a category."""
    return sha256(ascii((salt, column_name, value)).encode()).hexdigest()[:HASH_LENGTH]


def count_values(column: Column, codes: np.ndarray) -> np.ndarray:
    """How many of `codes` stand for each of the column's categories."""
    return np.bincount(codes[~np.isnan(codes)].astype(int), minlength=len(column.categories))


def listed_and_rare(column: Column, codes: np.ndarray) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The values that get a code of their own, commonest first, and the other values that occur, sorted."""
    counts = count_values(column, codes)
    commonest = np.argsort(-counts, kind="stable")[:MAX_LISTED]
    listed = tuple(column.categories[index] for index in commonest if counts[index] >= MIN_LISTED_ROWS)
    occurring = {column.categories[index] for index in np.flatnonzero(counts)}
    return listed, tuple(sorted(occurring - set(listed)))


@dataclass(frozen=True)
class Vocabulary:
    """Looks up a graph's categories among those of a trained column.

    Args:
        trained: The model's column. Its categories are hashes under `salt`, or text if there is no salt.
        salt: The schema's salt.
        rare: The short hashes of the values that training saw but pooled.
    """

    trained: Column
    salt: str | None
    rare: frozenset[str]

    @property
    def pooled(self) -> int:
        """The code of every value that is not listed."""
        return len(self.trained.categories)

    def codes(self, found: Column, origin: str) -> np.ndarray:
        """The model's code for each of the categories `found`, or UNKNOWN."""
        return np.array([self._code(value, found, origin) for value in found.categories], int)

    def _code(self, value: str, found: Column, origin: str) -> int:
        """A code of digits also matches with more or fewer leading zeros, which a table loses if it holds numbers."""
        exact = self._exact_code(value)
        is_digits = value.isascii() and value.isdigit()
        if not is_digits or (exact != UNKNOWN and found.stored_as != "typed"):
            return exact
        codes = {self._exact_code(spelling) for spelling in self._other_spellings(value)}
        listed = codes - {UNKNOWN, self.pooled}
        if exact == UNKNOWN and len(listed) == 1:
            return listed.pop()
        if listed and found.stored_as == "typed":
            raise InputError(
                f"{origin}, column {quote(found.name)}: holds numbers, so {value} could be any of several codes "
                "that differ only in their leading zeros. Give the column as text, such as with dtype=str in pandas."
            )
        if exact == UNKNOWN and self.pooled in codes:
            return self.pooled
        return exact

    def _other_spellings(self, digits: str) -> Sequence[str]:
        if self.trained.stored_as == "typed":
            bare = digits.lstrip("0") or "0"
            return [bare] if bare != digits else []
        return [digits.zfill(length) for length in range(len(digits) + 1, MAX_PADDED_LENGTH + 1)]

    def _exact_code(self, value: str) -> int:
        key = value if self.salt is None else hash_value(self.salt, self.trained.name, value)
        if key in self.trained.categories:
            return self.trained.categories.index(key)
        return self.pooled if key[:RARE_HASH_LENGTH] in self.rare else UNKNOWN
