"""Which columns of a label file hold the id, the label and the time from which the label was known."""

import re
from collections.abc import Collection, Sequence
from pathlib import PurePath

import numpy as np

from nrgl_lightning.errors import InputError, option
from nrgl_lightning.io.infer import names
from nrgl_lightning.io.infer.event_times import NEARLY_ALL, is_epoch, lags
from nrgl_lightning.io.infer.identifiers import MAX_COUNTER_SPAN
from nrgl_lightning.io.infer.profiles import Profile, called, profiles
from nrgl_lightning.io.infer.suggestions import MAX_FRAUD_KINDS, named_id
from nrgl_lightning.io.table_options import TableOptions
from nrgl_lightning.io.tables.spelling import fold_name, listing, quote
from nrgl_lightning.io.tables.table import Table

SAME_LAG = 0.05  # days: the lag of a copy in another time zone varies by the hour of summer time
# A value with one of these words says that its row is no fraud.
_CLEARED = re.compile(
    r"\b(?:cleared|won|revers\w+|withdrawn|overturned|legit\w*|genuine|benign|false (?:positive|alarm)|"
    r"no[nt]? ?fraud\w*)\b|^(?:ok|good|normal|clear)$"
)


def label_columns(
    label_table: Table,
    options: TableOptions,
    main_id: str,
    main_time: str | None,
    ids: Collection[bytes] | np.ndarray,
    main_table: Table | None = None,
) -> tuple[str, str | None, str | None]:
    """The names of the id, the label and the label's time. An `InputError` asks about whatever is not plain.

    Args:
        label_table: A file of chargebacks or verdicts. Without a label column, each row is a fraud.
        options: `label_column` and `label_time_column` may name its columns, and `drop_columns` hides them.
        main_id: The name of the main table's id column.
        main_time: The name of its time column, or of the date if the time has two.
        ids: The main table's ids.
        main_table: That table, in the same database. It tells copies of its own columns apart, which spares questions.
    """
    columns = profiles(label_table, options)
    shown = [column for column in columns if not column.is_among(options.drop_columns)]
    id_column = _id_column(label_table, shown, main_id, ids)
    label = called(columns, options.label_column)
    time = called(columns, options.label_time_column)
    free = [column for column in shown if column not in (id_column, label, time)]
    _refuse_bare_reversals(
        label_table, free, has_label=bool(label or any(map(has_verdicts, free)) or called(free, "label"))
    )
    label = label or called(free, "label") or _label_column(label_table, free, main_table)
    time = time or called(free, "label_time")
    if time is None and main_time is not None:
        times = [column for column in free if column is not label and _holds_times(column)]
        time = _time_column(times, id_column, main_table, main_id, main_time)
    return id_column.name, label.name if label else None, time.name if time else None


def has_verdicts(column: Profile) -> bool:
    """Whether a column of few values clears some rows, or has both the name and the values of a verdict."""
    words = [names.spaced(word) for word in column.cells.sample]
    if len(words) > MAX_FRAUD_KINDS:
        return False
    says_fraud = any(map(names.LABEL.search, words))
    return any(map(_CLEARED.search, words)) or (says_fraud and column.named(names.STATUS))


def _refuse_bare_reversals(table: Table, columns: Sequence[Profile], has_label: bool) -> None:
    """Refuse a file that says which rows are no frauds by its own name, or by that of a column."""
    named = [column for column in columns if column.cells.sample and _CLEARED.search(names.spaced(column.name))]
    is_their_time = has_label and sum(column.is_date for column in columns) == 1 and all(one.is_date for one in named)
    remedy = "Give each reversal a row of its own, with the label 0 and the time of the reversal"
    if named and not is_their_time:
        raise InputError(
            f"{table.origin}, column {quote(named[0].name)}: seems to mark frauds that were taken back. {remedy}. "
            f"If it does not, list it in {option('data.drop_columns')}."
        )
    if not has_label and _CLEARED.search(names.spaced(PurePath(table.origin).name)):
        raise InputError(
            f"{table.origin}: its name says that its rows are no frauds, but without a label column each would be one. "
            f"{remedy}. If they are frauds, rename the file."
        )


def _id_column(table: Table, columns: Sequence[Profile], main_id: str, ids: Collection[bytes] | np.ndarray) -> Profile:
    """The column whose values are ids. Amounts and the file's own serial numbers may be ids by chance."""
    known = set(ids.tolist() if isinstance(ids, np.ndarray) else ids)
    if len(table.columns) == 1 and table.columns[0].name.encode() in known:
        raise InputError(
            f"{table.origin}: has no header, since its first line is the id {quote(table.columns[0].name)}. "
            f"Add a first line that says {quote(main_id)}."
        )
    matches = {column: sum(word.encode() in known for word in column.cells.sample) for column in columns}

    def merit(column: Profile) -> tuple[bool, bool, bool, bool]:
        is_main = column.is_among([main_id])
        return is_main or named_id(column), not _is_serial(column), is_main, not column.named(names.REPORT)

    found = [column for column in columns if matches[column]] or [*filter(named_id, columns)] or columns[:1]
    if not found:
        raise InputError(f"{table.origin}: has no column of ids. Add one called {quote(main_id)}.")
    most = max(matches.values())
    best, *others = sorted((one for one in found if 2 * matches[one] >= most), key=merit, reverse=True)
    rivals = [one for one in others if most and merit(one) == merit(best)]
    if rivals:
        best, *rivals = sorted((best, *rivals), key=matches.__getitem__, reverse=True)
    if rivals and matches[rivals[0]] == matches[best]:
        raise InputError(
            f"{table.origin}: both {quote(best.name)} and {quote(rivals[0].name)} hold ids of the table. "
            f"Rename the one that names the labelled row to {quote(main_id)}, or list the other in "
            f"{option('data.drop_columns')}."
        )
    return best


def _is_serial(column: Profile) -> bool:
    """Whether the numbers count the file's own rows, of which some may have been removed."""
    span = column.whole_range
    return span is not None and span[1] - span[0] < MAX_COUNTER_SPAN * column.cells.table.num_rows


def _label_column(table: Table, columns: Sequence[Profile], main_table: Table | None) -> Profile | None:
    named = [column for column in columns if column.named(names.LABEL) and not column.is_date]
    plain = named or [column for column in columns if has_verdicts(column)]
    if len(plain) == 1:
        return plain[0]
    own = [column for column in columns if main_table is None or not column.is_among(main_table.by_name)]
    doubtful = plain or sorted(filter(_may_be_verdicts, own), key=lambda column: not column.named(names.STATUS))
    if not doubtful:
        return None
    first = doubtful[0]
    is_aside = first.is_boolean and not plain and not first.named(names.STATUS)  # such as `Recovered`
    all_names = [column.name for column in doubtful]
    raise InputError(
        f"{table.origin}: {listing(list(map(quote, all_names)))} may say which rows are frauds "
        f"(seen: {listing(list(map(quote, first.cells.sample)), 5)}). If so, name the one that does, as in "
        f"{option('data.label_column', first.name)}. If each row is a fraud, use "
        f"{option('data.drop_columns', all_names)}.",
        {"data.drop_columns": [first.name]} if is_aside else {"data.label_column": first.name},
    )


def _may_be_verdicts(column: Profile) -> bool:
    """Whether a column has few values, and either only some say fraud or its name does not explain them."""
    if column.is_date or _holds_times(column) or not column.cells.sample:
        return False
    says_fraud = {bool(names.LABEL.search(names.spaced(word))) for word in column.cells.sample}
    if column.named(names.STATUS) or (len(says_fraud) == 2 and len(column.cells.sample) <= MAX_FRAUD_KINDS):
        return True
    if named_id(column) or column.named(names.REMARK, names.CODE, names.ENTITY, names.TIME_WORD, names.MONEY):
        return False
    if column.is_boolean:
        return True
    return column.kind == "category" and 1 < column.distinct <= MAX_FRAUD_KINDS


def _holds_times(column: Profile) -> bool:
    if (
        column.named(names.NO_EVENT, names.PROCESSED) and not column.named(names.REPORT, names.OPENED)
    ) or names.has_word(column.name, ("due",)):
        return False
    is_named = column.named(names.TIME_WORD) and not column.named(names.MEASURE)
    return column.is_date or (column.kind == "number" and (is_named or is_epoch(column)))


def _time_column(
    times: Sequence[Profile], ids: Profile, main_table: Table | None, main_id: str, main_time: str
) -> Profile | None:
    """The time of the labels. Only its name makes it plain, since a payment's later steps also follow it."""
    later = {column: _is_later(column, ids, main_table, main_id, main_time) for column in times}
    named = [column for column in times if column.named(names.REPORT, names.OPENED)]
    copied = [name for name in main_table.by_name if name != fold_name(main_time)] if main_table else []
    vague = [
        one for one in times if later[one] is not False and not one.named(names.EVENT) and not one.is_among(copied)
    ]
    candidates = [column for column in named if later[column]] or named or vague
    if not candidates:
        return None
    if len(candidates) == 1 and named:
        return candidates[0]
    latest = max(candidates, key=lambda one: (one.filled_share, 0 if one.times is None else np.nanmean(one.times)))
    listed = listing([quote(column.name) for column in candidates])
    question = f"{ids.cells.table.origin}: it is not plain whether {listed} says when each label became known."
    if latest.is_among([main_time]):
        raise InputError(f"{question} If so, rename it to 'label_time'. If it is the time of the event, remove it.")
    raise InputError(
        f"{question} Name the column that does, as in {option('data.label_time_column', latest.name)}. "
        f"List a copy of the event's own time in {option('data.drop_columns')}.",
        {"data.label_time_column": latest.name},
    )


def _is_later(column: Profile, ids: Profile, main_table: Table | None, main_id: str, main_time: str) -> bool | None:
    """Whether the times follow those of the events by lags that vary, or None if they cannot be compared."""
    keys, events = (main_table.find(main_id), main_table.find(main_time)) if main_table else (None, None)
    if keys is None or events is None:
        return None
    database = ids.cells.table.database
    pairs = Table(database, f"{ids.cells.table.sql}_{column.cells.sql}_lags", ids.cells.table.origin)
    database.execute(f"DROP TABLE IF EXISTS {pairs.sql}")
    labels = f"(SELECT {ids.cells.text} AS id, {column.cells.sql} AS later FROM {ids.cells.table.sql})"
    rows = f"(SELECT {keys.text} AS id, {events.sql} AS event FROM {keys.table.sql})"
    pairs.load(database.sql(f"SELECT later, event FROM {labels} JOIN {rows} USING (id)"), ["later", "event"])
    later, event = profiles(pairs, column.options)
    lag = lags(later, event) if pairs.num_rows else None
    if lag is None or not len(lag):
        return None
    is_copy = np.ptp(lag) <= SAME_LAG and np.abs(lag).max() < 1
    return bool(np.mean(lag >= 0) >= NEARLY_ALL and not is_copy)
