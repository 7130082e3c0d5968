"""Which spellings of a cell mean the same thing."""

import re

from nrgl_lightning.data.text import fold, fold_name, listing, quote

__all__ = ["ALWAYS_EMPTY", "BOOLEANS", "EMPTY", "PADDING", "fold", "fold_name", "listing", "quote"]

# What may surround a cell: spaces of several kinds, line ends, and the NUL of fixed-width exports.
PADDING = " \t\r\n\0\u00a0\u200b\u202f\u3000\ufeff"

# "NA" is also Namibia and "none" an answer, so among categories only the first set counts as empty.
ALWAYS_EMPTY = frozenset({"", "n/a", "#n/a", "<na>", "nan", "null", "\\n"})
EMPTY = ALWAYS_EMPTY | {"na", "n.a", "n.a.", "nat", "none", "-", "--", "–", "—", "?", "."}

BOOLEANS = {"true": 1, "false": 0, "yes": 1, "no": 0, "t": 1, "f": 0, "y": 1, "n": 0, "1": 1, "0": 0}
UNNAMED = re.compile(r"|Unnamed: \d+|__index_level_\d+__")  # what becomes of a pandas index
