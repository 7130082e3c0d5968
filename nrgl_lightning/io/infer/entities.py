"""Guessing which columns name customers, cards and the like, and which numbers are codes for kinds of thing."""

import re
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from nrgl_lightning.data.categories import MAX_LISTED
from nrgl_lightning.io.cells.readings import mostly
from nrgl_lightning.io.infer import names
from nrgl_lightning.io.infer.identifiers import has_id_values, is_small_code
from nrgl_lightning.io.infer.profiles import Guess, Profile, profiles
from nrgl_lightning.io.infer.suggestions import named_id
from nrgl_lightning.io.table_options import TableOptions
from nrgl_lightning.io.tables.spelling import listing, quote
from nrgl_lightning.io.tables.table import SAMPLE_SIZE, Table, without_zero_fraction

MAX_ENTITIES = 4  # each adds some dozens of features
MIN_NAMED = 10  # fewer values under a name such as `card` are kinds of card
MIN_UNNAMED = 200  # fewer values under any other name serve as categories
MAX_DISTINCT_SHARE = 0.99
# The quartiles of numbers that name things are this share of their range apart. Measures bunch up more.
MIN_SPREAD = 0.25
MIN_SHARED = 0.1  # of the senders or the receivers, who also appear on the other side
MIN_AGREEMENT = 0.5  # correlation between how often a number sends and how often it receives
MIN_JUMP = 3  # The counts of neighbouring codes differ by this factor. Those of a measure change smoothly.
MIN_RISES = 3  # a measure may have a peak or two
COMMON = 30  # rows, so that a jump in counts is no chance
_NO_VALUE = re.compile(r"(?i)\W*(?:unknown|unk|undefined|missing|anonymous|guest|not[ _]\w+|0\.0\.0\.0|-1)\W*")
_MAY_BE_NO_VALUE = re.compile(r"0+|-?9{3,}")


def person_column(table: Table, options: TableOptions) -> str | None:
    """The column that says whose row it is, if some persons have several rows."""
    columns = profiles(table, options)
    for pattern in names.PERSONS:
        for column in columns:
            if column.named(pattern) and _holds_keys(column) and _names_persons(column):
                return column.name
    return None


def guess_entities(columns: Sequence[Profile], only_plain: bool) -> dict[str, Guess]:
    """`link_by`, and `parties` if two of its columns are of one kind. Values decide where names give fewer than two."""
    named = [column for column in columns if _is_named_entity(column)]
    chosen: list[Profile] = []
    for column in sorted(named, key=lambda column: ("name" in column.words, not column.named(*names.PERSONS))):
        if not any(column.distinct == other.distinct and _determines(other, column) for other in chosen):
            chosen.append(column)
    if len(chosen) < 2 and not only_plain:
        unnamed = [column for column in columns if column not in named and _has_entity_values(column)]
        for column in sorted(unnamed, key=lambda column: -column.distinct):
            if not any(_determines(other, column) for other in chosen):
                chosen.append(column)
    chosen = [column for column in columns if column in chosen[:MAX_ENTITIES]]
    if not chosen:
        return {}
    counts = listing([f"{column.distinct:,} in {quote(column.name)}" for column in chosen])
    sure = all(column in named for column in chosen)
    guesses = {"link_by": Guess([column.name for column in chosen], f"Entities that come back: {counts}.", sure)}
    for pair in () if only_plain else combinations(chosen, 2):
        if _are_one_population(*pair):
            ends = sorted(pair, key=lambda column: names.has_word(column.name, names.TARGET_NAMES))
            reason = "The same values appear in both. The sender comes first."
            return guesses | {"parties": Guess([column.name for column in ends], reason, _are_named_ends(*ends))}
    return guesses


def guess_codes(columns: Sequence[Profile]) -> Guess | None:
    """The columns of whole numbers that stand for kinds of thing."""
    codes = []
    for column in columns:
        if column.named(names.MEASURE, names.TIME_WORD) or not column.whole_range:
            continue
        if 2 < column.distinct <= column.counts[1] / 2 and (column.named(names.CODE) or _has_code_values(column)):
            codes.append(column)
    if not codes:
        return None
    sure = all(column.named(names.CODE) for column in codes)
    return Guess([column.name for column in codes], "Numbers that are codes, so that their order means nothing.", sure)


def guess_placeholders(entities: Sequence[Profile]) -> Guess | None:
    """The values that stand for no entity. A number such as 0 does only if it is far commoner than any other."""
    found = {}
    for column in entities:
        sample = column.cells.sample
        for word, count in sample.items():
            stands_out = _MAY_BE_NO_VALUE.fullmatch(word) and sum(2 * other > count for other in sample.values()) == 1
            if count > 1 and (stands_out or _NO_VALUE.fullmatch(word)):
                found[word] = f"{quote(word)} fills {count:,} rows of {quote(column.name)}"
    if not found:
        return None
    return Guess(list(found), f"{listing(list(found.values()))}. Such rows would count as one busy entity.")


def _holds_keys(column: Profile) -> bool:
    if column.named(names.MEASURE):
        return False
    if column.cells.type == "varchar" and column.kind == "number":  # perhaps with words such as `unknown` among them
        return mostly(column.cells, lambda word: without_zero_fraction(word).isdecimal())
    return (column.kind == "category" and not column.is_time_of_day) or column.whole_range is not None


def _names_persons(column: Profile) -> bool:
    distinct, filled = column.counts
    return MIN_NAMED <= distinct < filled and (distinct > MAX_LISTED or not is_small_code(column.cells))


def _comes_back(column: Profile, least: int) -> bool:
    return _holds_keys(column) and least <= column.distinct <= MAX_DISTINCT_SHARE * column.counts[1]


def _is_named_entity(column: Profile) -> bool:
    return column.named(names.ENTITY) and _comes_back(column, MIN_NAMED)


def _has_entity_values(column: Profile) -> bool:
    if column.named(names.CODE, names.TIME_WORD) or not _comes_back(column, MIN_UNNAMED):
        return False
    if named_id(column):
        return True
    if column.whole_range is None:
        return column.kind == "category" and not mostly(column.cells, lambda word: " " in word)
    numbers = column.cells.floats(column.number)
    low, high = np.nanquantile(numbers, [0.25, 0.75])
    return high - low >= MIN_SPREAD * np.ptp(column.whole_range) or has_id_values(column.name, numbers)


def _has_code_values(column: Profile) -> bool:
    """Whether the counts often jump up from one number to the next. Round numbers are limits or prices."""
    sample = {int(word): count for word, count in column.cells.sample.items() if word.isdecimal()}
    if not MIN_NAMED <= len(sample) < SAMPLE_SIZE or 2 * sum(number % 5 == 0 for number in sample) > len(sample):
        return False
    counts = np.array([sample[number] for number in sorted(sample)])
    more, fewer = np.maximum(counts[1:], counts[:-1]), np.minimum(counts[1:], counts[:-1])
    rises = (np.diff(counts) > 0) & (more >= COMMON) & (more >= MIN_JUMP * fewer)
    return rises.sum() >= max(MIN_RISES, (more >= COMMON).sum() / 5)


def _determines(key: Profile, other: Profile) -> bool:
    """Whether each value of `key` goes with one value of `other`, as a card does with its holder's street."""
    one = key.cells.sql
    pairs, keys = key.aggregate(f"count(DISTINCT ({one}, {other.cells.sql})), count(DISTINCT ({one}, 0))")
    return pairs == keys


def _are_named_ends(sender: Profile, receiver: Profile) -> bool:
    return names.has_word(sender.name, names.SOURCE_NAMES) and names.has_word(receiver.name, names.TARGET_NAMES)


def _are_one_population(one: Profile, other: Profile) -> bool:
    """Whether values appear in both columns. Any two sets of serial numbers overlap, so those need a further sign."""
    table = one.cells.table
    sides = [
        f"(SELECT {cells.text} AS word, ln(count(*)) AS n FROM {table.sql} WHERE {cells.filled} GROUP BY word)"
        for cells in (one.cells, other.cells)
    ]
    query = f"SELECT count(*), corr(a.n, b.n) FROM {sides[0]} a JOIN {sides[1]} b USING (word)"
    shared, agreement = table.database.execute(query).fetchall()[0]
    if shared < max(MIN_SHARED * min(one.distinct, other.distinct), 2):
        return False
    are_serial = one.whole_range is not None and other.whole_range is not None
    return not are_serial or _are_named_ends(one, other) or _are_named_ends(other, one) or agreement >= MIN_AGREEMENT
