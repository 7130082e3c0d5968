"""Which spellings mean the same thing, and how to quote a user's text in a message."""

import re
import unicodedata
from collections.abc import Sequence

# What may surround a cell: spaces of several kinds, line ends, and the NUL of fixed-width exports.
PADDING = " \t\r\n\0\u00a0\u200b\u202f\u3000\ufeff"

# "NA" is also Namibia and "none" an answer, so among categories only the first set counts as empty.
ALWAYS_EMPTY = frozenset({"", "n/a", "#n/a", "<na>", "nan", "null", "\\n"})
EMPTY = ALWAYS_EMPTY | {"na", "n.a", "n.a.", "nat", "none", "-", "--", "–", "—", "?", "."}

BOOLEANS = {"true": 1, "false": 0, "yes": 1, "no": 0, "t": 1, "f": 0, "y": 1, "n": 0, "1": 1, "0": 0}


def fold_name(name: str) -> str:
    """Remove differences of letter case, Unicode form and spacing."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def fold(word: str) -> str:
    """The standard spelling of a cell: as `fold_name`, and without a final full stop or the .0 of 12.0."""
    return re.sub(r"(?<=\w)\.$|^(-?\d+)[.,]0$", r"\1", fold_name(word))


def quote(text: str) -> str:
    """Show text on one line, cut short if it is long."""
    return repr(text if len(text) <= 70 else text[:70] + "…")


def listing(items: Sequence[str], most: int = 12) -> str:
    """Join the first few items, and count the rest."""
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + rest
