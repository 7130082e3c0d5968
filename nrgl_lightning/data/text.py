"""The standard spelling of a user's text, and how to quote it in a message."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

MAX_QUOTED = 70  # characters, so that a message stays readable


def fold_name(name: str) -> str:
    """Remove differences of letter case, Unicode form and spacing."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def fold(word: str) -> str:
    """The standard spelling of a cell or a relation: as `fold_name`, without a final full stop or the .0 of 12.0."""
    return re.sub(r"(?<=\w)\.$|^(-?\d+)[.,]0$", r"\1", fold_name(word))


def quote(text: str) -> str:
    """Show text on one line, cut short if it is long."""
    return repr(text if len(text) <= MAX_QUOTED else text[:MAX_QUOTED] + "…")


def listing(items: Sequence[str], most: int = 12) -> str:
    """Join the first few items, and count the rest."""
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + rest


def percent(share: float) -> str:
    """A share with one decimal or, below 1%, with two digits, so that a rare event is never shown as 0.0%."""
    if share >= 0.01:
        return f"{share:.1%}"
    return f"{np.format_float_positional(100 * share, 2, fractional=False, trim='-')}%"
