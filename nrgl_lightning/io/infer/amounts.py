"""Guessing the columns of amounts, of their currency, and of row weights."""

import re
from collections.abc import Sequence

import numpy as np

from nrgl_lightning.io.cells.units import is_currency, usual_unit
from nrgl_lightning.io.infer import names
from nrgl_lightning.io.infer.profiles import Guess, Profile, profiles
from nrgl_lightning.io.table_options import TableOptions
from nrgl_lightning.io.tables.table import Table

MIN_SKEW = 1.1  # the mean over the median: most payments are small
_CENTS = re.compile(r"-?[\d.,' ]*\d[.,]\d\d")
_MONEY = re.compile(r"-?(?:\d+|[\d.,' ]*\d[.,]\d\d?)")
_MAJOR_CURRENCIES = {"usd", "eur", "gbp", "jpy", "cny", "inr", "brl", "chf", "cad", "aud", "mxn", "sek", "pln", "ngn"}


def guess_amount(columns: Sequence[Profile], only_plain: bool) -> Guess | None:
    """The column of amounts. One that has been converted to a single currency comes first."""
    for pattern in (names.AMOUNT, names.PRICE, names.MONEY):
        named = [column for column in columns if column.named(pattern) and column.kind == "number"]
        if named:
            best = max(named, key=lambda column: column.named(names.CONVERTED))
            return Guess(best.name, "It is called as amounts are.", len(named) == 1 and pattern is not names.MONEY)
    for column in () if only_plain else columns:
        if column.kind == "number" and _holds_money(column):
            return Guess(column.name, "No name says amount, but its numbers look like money.")
    return None


def guess_weight(columns: Sequence[Profile], label: Profile | None) -> Guess | None:
    """The column of row weights. One that is just called `weight` may be a parcel's, unless the label settles it."""
    for column in columns:
        if column.named(names.WEIGHT) and column.kind == "number":
            return Guess(column.name, "It is called as row weights are.", sure=True)
        if label and column.words in ("weight", "weights", "wt") and column.kind == "number":
            pairs = column.aggregate(f"count(DISTINCT ({label.cells.sql}, {column.cells.sql}))")[0]
            if 1 < column.distinct <= pairs == label.distinct:
                return Guess(column.name, "Each label has one weight, as after undersampling.", sure=True)
    return None


def currency_column(table: Table, options: TableOptions, amount_name: str) -> str | None:
    """The column that gives each amount's currency, or None if there is none or the amounts have been converted."""
    if names.CONVERTED.search(names.spaced(amount_name)):
        return None
    columns = [column for column in profiles(table, options) if not column.named(names.CONVERTED)]
    found = [column for column in columns if column.named(names.CURRENCY) and not column.named(names.MEASURE)]
    taken = [options.id_column or "id", *options.link_by]
    found = found or [column for column in columns if not column.is_among(taken) and _holds_currencies(column)]
    amount = table.find(amount_name)
    place = table.columns.index(amount) if amount else 0

    def merit(column: Profile) -> tuple[int, float]:
        shared = set(names.words_of(amount_name)).intersection(column.words.split())
        return len(shared), -abs(table.columns.index(column.cells) - place - 0.5)  # it mostly follows its amount

    return max(found, key=merit).name if found else None


def _holds_currencies(column: Profile) -> bool:
    if column.cells.type not in ("varchar", "enum") or column.is_among(["time", "label_time"]):
        return False
    words = {word.lower() for word in column.cells.sample}
    return all(len(word) == 3 for word in words) and len(words & _MAJOR_CURRENCIES) > 1


def _holds_money(column: Profile) -> bool:
    """Whether the numbers carry a currency, or have cents and are mostly small."""
    sample = column.cells.sample
    if is_currency(usual_unit(column.cells)):
        return True
    if not all(map(_MONEY.fullmatch, sample)) or 10 * sum(bool(_CENTS.fullmatch(word)) for word in sample) < len(
        sample
    ):
        return False
    sizes = np.abs(column.cells.floats(f"try_cast(replace({column.cells.text}, ',', '.') AS DOUBLE)"))
    sizes = sizes[sizes > 0]
    return len(sizes) > 0 and sizes.mean() >= MIN_SKEW * np.median(sizes) > 1
