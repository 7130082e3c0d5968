"""Finding the rows that a label file or a review queue names."""

import re
from collections.abc import Sequence

import numpy as np

from nrgl_lightning.errors import InputError
from nrgl_lightning.io.read.sheet import Sheet
from nrgl_lightning.io.tables.spelling import listing, quote
from nrgl_lightning.io.tables.table import TableColumn, without_zero_fraction

NO_NODE = -1  # in place of a node
MAX_NAMED = 5
_AMBIGUOUS = -2
_SCIENTIFIC = re.compile(r"\d([.,]\d+)?E\+\d+", re.IGNORECASE)


def find_nodes(sheet: Sheet, cells: TableColumn, ids: np.ndarray) -> np.ndarray:
    """The node that each cell names, or NO_NODE. An id that a spreadsheet has damaged beyond repair is refused."""
    words, codes = sheet.words(cells)
    nodes = _match(words, ids)
    rounded = np.zeros(len(words), bool)
    rounded[nodes == NO_NODE] = [
        bool(_SCIENTIFIC.fullmatch(words[place])) for place in np.flatnonzero(nodes == NO_NODE)
    ]
    cells.refuse(rounded[codes], "is an id that a spreadsheet has rounded. Export it again with this column as text.")
    cells.refuse(
        (nodes == _AMBIGUOUS)[codes],
        "fits several ids that differ only in leading zeros. Write the id in full after an apostrophe, as in '007.",
    )
    return nodes[codes]


def unknown_ids(sheet: Sheet, cells: TableColumn, is_unknown: np.ndarray, is_judged: np.ndarray) -> list[str]:
    """A line that counts and names the labels whose id is unknown, if there are any.

    Raises:
        InputError: They are most of the labels that `is_judged` marks.
    """
    if not is_unknown.any():
        return []
    words, codes = sheet.words(cells)
    named = listing([quote(words[code]) for code in dict.fromkeys(codes[is_unknown].tolist())], MAX_NAMED)
    seen = (
        f"{sheet.table.origin}, column {quote(cells.name)}: {is_unknown.sum():,} of {len(codes):,} rows name an id "
        f"that is not in the data: {named}. The first is on {sheet.table.place(int(is_unknown.argmax()))}."
    )
    if is_judged.any() and 2 * (is_unknown & is_judged).sum() > is_judged.sum():
        raise InputError(f"{seen} Check that these are the data's ids, spelled as there, and that no rows are missing.")
    return [f"{seen} They are left out."]


def _match(words: Sequence[str], ids: np.ndarray) -> np.ndarray:
    """The node of each word. It may have the apostrophe that guards a formula, or have lost its leading zeros."""
    nodes = _positions(words, ids)
    padded = np.strings.startswith(ids, b"0") & (ids != b"0")
    if (nodes != NO_NODE).all() and not padded.any():
        return nodes
    spellings = [without_zero_fraction(word.removeprefix("'")) for word in words]
    nodes = np.where(nodes == NO_NODE, _positions(spellings, ids), nodes)
    numbers = np.array([without_zero_fraction(word).isdecimal() for word in words], bool)
    if not numbers.any() or not padded.any():
        return nodes
    # A column that still shows a leading zero was kept as text, so there 7 is not 007.
    if any(word.startswith("0") and word != "0" for word in np.array(spellings)[numbers]):
        return nodes
    bare = _positions([word.lstrip("0") for word in spellings], np.strings.lstrip(ids, b"0"), is_stripped=True)
    return np.where(numbers, bare, nodes)


def _positions(words: Sequence[str], ids: np.ndarray, is_stripped: bool = False) -> np.ndarray:
    """Where each word is among `ids`, or NO_NODE. If those are stripped of zeros, it may also be _AMBIGUOUS."""
    if not len(words):
        return np.zeros(0, np.int64)
    wanted, places = np.unique(np.array(list(map(str.encode, words)), bytes), return_inverse=True)
    slots = np.searchsorted(wanted, ids).clip(max=len(wanted) - 1)
    nodes = np.flatnonzero(wanted[slots] == ids)
    found = np.full(len(wanted), NO_NODE)
    found[slots[nodes]] = nodes
    found[is_stripped & (np.bincount(slots[nodes], minlength=len(wanted)) > 1)] = _AMBIGUOUS
    return found[places]
