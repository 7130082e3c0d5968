"""Telling the columns that name a row, a person or a card from those that describe one."""

import re
from statistics import median

import numpy as np

from nrgl_lightning.data.categories import MAX_LISTED
from nrgl_lightning.io.tables.table import TableColumn

LONG_CODE_DIGITS = 9  # amounts seldom all have the same length from here on
ANY_CODE_DIGITS = 13  # card numbers differ in length, from here on
MAX_CODE_DIGITS = 19  # the longest card number, or 64-bit key
MAX_COUNT_DIGITS = 3  # `card_num` may count cards, if its values are this short
CUT_SHORT = 0.02  # the share of codes that may have been typed or exported incompletely
MIN_CODE_ROWS = 20  # fewer amounts may have one length by chance
MIN_COUNTER_ROWS = 50  # fewer small numbers may all differ by chance
MAX_COUNTER_SPAN = 2  # times the rows, so that a counter is still found after half of its rows were filtered out
EPOCH_SECONDS = (6.3e8, 2.3e9)  # the years 1990 to 2042
YEARS = (1970, 2042)  # with which a time such as 202401311830 starts

_PARTY = (
    "user|customer|cust|client|member|person|employee|holder|payer|payee|sender|receiver|recipient|account|acct|acc|"
    "card|cc|phone|telephone|tel|mobile|passport|ssn|iban|pan|imei|msisdn|ip"
)
_THING = "merchant|device|terminal|session"
_RECORD = "order|transaction|trans|txn|tx|invoice|claim|policy|ticket|case|ref|reference|serial|record|row|id"
_OWNER = f"{_PARTY}|{_THING}|{_RECORD}"

# These patterns match a name in lower case, with a space between its words.
_ID = re.compile(
    r"(?!id \d)"  # anonymised features are often called id_01, id_02
    rf"(?:.* )?(?:(?:{_OWNER})?id|uu?id|guid|(?:{_OWNER}) ?key)(?: \d+| hash)?|id (?:{_OWNER})"
)
_NUMBERED = re.compile(rf"(?:.* )?(?:{_OWNER}) ?(?:number|num|nbr|no|nr|#)(?: \d+)?")
_BARE_OWNER = re.compile(rf"(?!a?cc$)(?:credit |debit |bank )?(?:{_PARTY}|{_THING})")  # alone, cc may be a volume
_NAMES_PARTY = re.compile(rf"(?:.* )?(?:(?:{_PARTY}) ?id|uid)|id (?:{_PARTY})")
_COUNTER = re.compile(r"index|idx|row|line|serial|seq|sequence|(?:s |sr |sl |line )?(?:no|nr|number)|#")
_MEASURE = re.compile(
    r"^(?:n|num|number of|is|has|same) |\b(?:count|cnt|per|avg|mean|sum|total|max|min|amount|amt|balance|"
    r"price|value|income|salary|revenue|limit|volume|bytes|age|days|duration|score|distinct|nunique)\b"
)


def has_id_name(cells: TableColumn, numeric: bool) -> bool:
    """Whether the column is called as identifiers are, and its values bear that out."""
    name = _words(cells.name)
    if _MEASURE.search(name):
        return False
    if _ID.fullmatch(name):
        return True
    if _NUMBERED.fullmatch(name):
        return len(cells.sample) > MAX_LISTED or _usual_length(cells) > MAX_COUNT_DIGITS
    if numeric and _BARE_OWNER.fullmatch(name):
        return _all_digits(cells) and (len(cells.sample) > MAX_LISTED or _usual_length(cells) >= LONG_CODE_DIGITS)
    if numeric and _COUNTER.fullmatch(name):
        return _all_digits(cells) and max(cells.sample.values()) == 1
    return False


def is_small_code(cells: TableColumn) -> bool:
    """Whether a column with an identifier's name holds a few repeated codes for kinds of thing, as `type_id` does."""
    if _NAMES_PARTY.fullmatch(_words(cells.name)):
        return False
    distinct, filled = cells.count_distinct()
    return distinct <= min(MAX_LISTED, filled / 2) and _usual_length(cells) < LONG_CODE_DIGITS


def has_id_values(name: str, values: np.ndarray) -> bool:
    """Whether the numbers of the column `name` count its rows, or are long codes such as card numbers."""
    known = values[values >= 0]
    if _MEASURE.search(_words(name)) or (known % 1).any():
        return False
    return _is_counter(known, len(values)) or _are_long_codes(known[known > 0])  # 0 and -1 often stand for none


def _is_counter(numbers: np.ndarray, num_rows: int) -> bool:
    if len(numbers) < max(num_rows, MIN_COUNTER_ROWS) or np.ptp(numbers) >= MAX_COUNTER_SPAN * num_rows:
        return False
    return len(np.unique(numbers)) == num_rows and not _are_times(numbers)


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
    earliest, latest = EPOCH_SECONDS
    if any(earliest * unit <= least and most <= latest * unit for unit in (1, 1e3, 1e6, 1e9)):
        return True
    starts = numbers // 10.0 ** (len(f"{most:.0f}") - len("YYYYMM"))
    years, months = np.divmod(starts, 100)
    return bool(((years >= YEARS[0]) & (years <= YEARS[1]) & (months >= 1) & (months <= 12)).all())


def _words(name: str) -> str:
    """A name such as `CustomerID` or `card_no2` as `customer id` or `card no 2`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name)
    return " ".join(re.findall(r"[^\W\d_]+|\d+|#", spaced.lower()))


def _usual_length(cells: TableColumn) -> float:
    """The median count of digits in a value."""
    return median(sum(map(str.isdigit, word)) for word in cells.sample)


def _all_digits(cells: TableColumn) -> bool:
    return all(re.fullmatch(r"[-+]?\d+(?:\.0)?", word) for word in cells.sample)
