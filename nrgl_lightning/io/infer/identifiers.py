"""Telling the columns that name a row, a person or a card from those that describe one."""

import re
from statistics import median

import numpy as np

from nrgl_lightning.data.categories import MAX_LISTED
from nrgl_lightning.data.clock import epoch_unit
from nrgl_lightning.io.infer import names
from nrgl_lightning.io.tables.table import TableColumn
from nrgl_lightning.utils.arrays import sorted_set

LONG_CODE_DIGITS = 9  # Numbers of at least this many digits are codes if all have one length, as amounts seldom do.
# Numbers of at least this many digits are codes even if their lengths differ, as those of cards do.
ANY_CODE_DIGITS = 13
MAX_CODE_DIGITS = 19  # the longest card number, or 64-bit key
MAX_COUNT_DIGITS = 3  # `card_num` may count cards, if its values are this short
CUT_SHORT = 0.02  # the share of codes that may have been typed or exported incompletely
MIN_CODE_ROWS = 20  # fewer amounts may have one length by chance
MIN_COUNTER_ROWS = 50  # fewer small numbers may all differ by chance
MAX_COUNTER_SPAN = 2  # times the rows, so that a counter is still found after half of its rows were filtered out
IN_ORDER = 0.9  # A counter's share of rises less its share of falls. It may jump back where exports were joined.
YEARS = (1970, 2042)  # with which a time such as 202401311830 starts


def has_id_name(cells: TableColumn, numeric: bool) -> bool:
    """Whether the column is called as identifiers are, and its values bear that out."""
    name = names.spaced(cells.name)
    if names.MEASURE.search(name):
        return False
    if names.ID.search(name):
        return True
    if names.NUMBERED.search(name):
        return len(cells.sample) > MAX_LISTED or _usual_length(cells) > MAX_COUNT_DIGITS
    if numeric and names.BARE_OWNER.search(name):
        return _all_digits(cells) and (len(cells.sample) > MAX_LISTED or _usual_length(cells) >= LONG_CODE_DIGITS)
    if numeric and names.COUNTER.search(name):
        return _all_digits(cells) and max(cells.sample.values()) == 1
    return False


def is_small_code(cells: TableColumn) -> bool:
    """Whether a column with an identifier's name holds a few repeated codes for kinds of thing, as `type_id` does."""
    if names.PARTY_ID.search(names.spaced(cells.name)):
        return False
    distinct, filled = cells.count_distinct()
    return distinct <= min(MAX_LISTED, filled / 2) and _usual_length(cells) < LONG_CODE_DIGITS


def has_id_values(name: str, values: np.ndarray) -> bool:
    """Whether the numbers of the column `name` count its rows, or are long codes such as card numbers."""
    known = values[values >= 0]
    if names.MEASURE.search(names.spaced(name)) or (known % 1).any():
        return False
    return is_counter(known, len(values)) or _are_long_codes(known[known > 0])  # 0 and -1 often stand for none


def is_counter(numbers: np.ndarray, num_rows: int) -> bool:
    """Whether whole numbers count the rows, upwards or downwards."""
    if len(numbers) < max(num_rows, MIN_COUNTER_ROWS) or np.ptp(numbers) >= MAX_COUNTER_SPAN * num_rows:
        return False
    steps = np.sign(np.diff(numbers))
    follows_rows = abs(steps.mean()) >= IN_ORDER
    return bool(follows_rows) and len(sorted_set(numbers)) == num_rows and not _are_times(numbers)


def _are_long_codes(numbers: np.ndarray) -> bool:
    if len(numbers) < MIN_CODE_ROWS:
        return False
    shortest = len(f"{np.quantile(numbers, CUT_SHORT, method='higher'):.0f}")
    longest = len(f"{numbers.max():.0f}")
    long = shortest >= ANY_CODE_DIGITS or shortest == longest >= LONG_CODE_DIGITS
    if not long or longest > MAX_CODE_DIGITS:
        return False
    round_amounts = not (numbers % 100).any()
    return not round_amounts and not _are_times(numbers)


def _are_times(numbers: np.ndarray) -> bool:
    """Whether all are epoch times in seconds or a finer unit, or all start with a year and a month."""
    least = numbers.min()
    most = numbers.max()
    if epoch_unit(least, most):
        return True
    starts = numbers // 10.0 ** (len(f"{most:.0f}") - len("YYYYMM"))
    years, months = np.divmod(starts, 100)
    return bool(((years >= YEARS[0]) & (years <= YEARS[1]) & (months >= 1) & (months <= 12)).all())


def _usual_length(cells: TableColumn) -> float:
    """The median count of digits in a value."""
    return median(sum(map(str.isdigit, word)) for word in cells.sample)


def _all_digits(cells: TableColumn) -> bool:
    return all(re.fullmatch(r"[-+]?\d+(?:\.0)?", word) for word in cells.sample)
