"""Long keys and ids whose last digits were lost in a float or a spreadsheet. Different ones then become equal."""

import re
from collections.abc import Collection, Iterable

from nrgl_lightning.changes.times import BY_CHANCE
from nrgl_lightning.data.clock import EXACT_WHOLE
from nrgl_lightning.data.text import quote
from nrgl_lightning.errors import InputError

# A number of 12 digits or more with an exponent. It needs a point or a plus sign, since 718e16 is a hexadecimal key.
# Python and DuckDB read the pattern alike.
ROUNDED = r"-?[1-9](?:[.,]\d+[eE]\+?|[eE]\+)0?(?:1[1-9]|[2-9]\d)"
LONG = 16  # digits. A spreadsheet keeps 15, and a float 15 to 17
MOSTLY_SOUND = 0.75  # Keys that look rounded more often than this are so by design.

_is_rounded = re.compile(ROUNDED.encode()).fullmatch


def are_numbers(keys: Collection[bytes]) -> bool:
    """Whether at least half of the keys are whole numbers, however they are written."""
    return 2 * sum(key.isdigit() or bool(_is_rounded(key)) for key in keys) >= len(keys)


def refuse_rounded(origin: str, name: str, keys: Collection[bytes]) -> None:
    """Refuse a column of keys or ids that are numbers, if one is written as a float, such as `4e+17` or `4.12346E+15`.

    Among other text such a key passes. A spreadsheet makes `1.29E+88` of the code `129e86`, and does so every time.
    """
    key = next(filter(_is_rounded, keys), None)
    if key and are_numbers(keys):
        raise _rounded(origin, name, key, "")


def round_share(keys: Iterable[bytes]) -> float:
    """The chance that a long key like these looks rounded. It is 1 if none is long."""
    long = _long(keys)
    return (sum(map(_is_round, long)) + 1) / (len(long) + 1)


def refuse_round(origin: str, name: str, keys: Iterable[bytes], usual_share: float) -> None:
    """Refuse long keys that all look rounded, if the `round_share` of sound ones makes that no chance."""
    long = _long(keys)
    if usual_share <= MOSTLY_SOUND and usual_share ** len(long) < BY_CHANCE and all(map(_is_round, long)):
        raise _rounded(origin, name, long[0], f"all {len(long):,} long keys end in a 0 or as a float would. ")


def _long(keys: Iterable[bytes]) -> list[bytes]:
    return [key for key in keys if len(key) >= LONG and key.isdigit()]


def _is_round(key: bytes) -> bool:
    return key.endswith(b"0") or EXACT_WHOLE < int(key) == float(key)


def _rounded(origin: str, name: str, key: bytes, evidence: str) -> InputError:
    return InputError(
        f"{origin}, column {quote(name)}: {evidence}{quote(key.decode())} is a long number that has lost its last "
        "digits in a float or a spreadsheet, so different ones have become equal. Export the column again from its "
        "source, as text."
    )
