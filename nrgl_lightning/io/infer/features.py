"""Which columns are features, and of what kind."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from nrgl_lightning.data.columns import Column
from nrgl_lightning.data.schema import Schema
from nrgl_lightning.errors import InputError, option
from nrgl_lightning.io.cells.kinds import infer_kind
from nrgl_lightning.io.infer import names
from nrgl_lightning.io.infer.event_times import as_dates
from nrgl_lightning.io.infer.identifiers import has_id_name, has_id_values, is_small_code
from nrgl_lightning.io.infer.jobs import Jobs
from nrgl_lightning.io.infer.profiles import Profile
from nrgl_lightning.io.read.sheet import Sheet, among_features, emptied
from nrgl_lightning.io.tables.limits import MAX_CATEGORIES, MAX_CELL_LENGTH
from nrgl_lightning.io.tables.spelling import listing, quote
from nrgl_lightning.io.tables.table import TableColumn

FEW_VALUES = 50  # a column with no more values than this is never taken for names or free text
_NESTED = ("list", "array", "struct", "map")
_IDENTIFIER = "identifiers"
_KEPT_BY = {_IDENTIFIER: "data.keep_columns", "names or free text": "data.category_columns"}


def infer_features(jobs: Jobs, candidates: Sequence[TableColumn], schema: Schema) -> tuple[Column, ...]:
    """Each of the `candidates` as the kind that it seems to be, unless it is left out.

    Beside the rows' own dates, another date is read as its distance from them, so that no feature is absolute time.
    """
    forced = _named_in(jobs, "category_columns")
    kept = [*forced, *_named_in(jobs, "keep_columns")]
    since = schema.time.name if schema.time and schema.clock and schema.clock.day else None
    features = []
    left_out = defaultdict(list)
    for cells in candidates:
        with jobs.problems.collect():
            check_single(cells)
            cleaned = emptied(cells, among_features(schema.missing_values))
            found = infer_feature(
                jobs.sheets.main, cleaned, forced=cells in forced, kept=cells in kept, is_timed=bool(since)
            )
            if isinstance(found, str):
                left_out[found].append(cells)
            else:
                features.append(replace(found, kind="number", since=since) if since and found.kind == "date" else found)
    jobs.notes += left_out_notes({reason: [cells.name for cells in columns] for reason, columns in left_out.items()})
    counts = {cells.name: cells.count_distinct() for cells in left_out[_IDENTIFIER]}
    if linkable := [name for name, (distinct, filled) in counts.items() if 1 < distinct < filled]:
        jobs.notes.append(f"To link the rows that share an identifier, add {option('data.link_by', linkable)}.")
    return tuple(features)


def left_out_notes(left_out: Mapping[str, Sequence[str]]) -> list[str]:
    """A line for each reason, with the names of the columns that were left out for it."""
    notes = []
    for reason, columns in left_out.items():
        keeper = f" ({option(_KEPT_BY[reason])} keeps one)" if reason in _KEPT_BY else ""
        notes.append(f"Left out as {reason}{keeper}: {listing(list(map(quote, columns)))}.")
    return notes


def _named_in(jobs: Jobs, name: str) -> list[TableColumn]:
    """The columns that the option `name` lists."""
    found = []
    for column_name in getattr(jobs.options, name):
        with jobs.problems.collect():
            found.append(jobs.sheets.main.table.require(column_name, f"Correct {option(f'data.{name}')}."))
    return found


def infer_feature(sheet: Sheet, cells: TableColumn, forced: bool, kept: bool, is_timed: bool) -> Column | str:
    """The column as a feature, or what it is left out as. A `forced` one is a category, and a `kept` one stays."""
    if not cells.any(cells.filled):
        return "empty"
    kind = "category" if forced else infer_kind(cells, sheet.spelling)
    if not kept and kind in ("number", "category") and has_id_name(cells, numeric=kind == "number"):
        if not is_small_code(cells):
            return _IDENTIFIER
        kind = "category"
    if kind == "category":
        distinct, filled = cells.count_distinct()
        if not kept and distinct > max(FEW_VALUES, filled / 2):  # a model could only memorise such text
            return "names or free text"
        _check_categories(cells, distinct)
    remedy = (
        f"Correct it or leave it empty, or list the column in {option('data.category_columns')} "
        f"or {option('data.drop_columns')}."
    )
    profile = Profile(cells, sheet.spelling)
    may_be_time = is_timed and kind == "number" and profile.named(names.TIME_WORD, names.NO_EVENT, names.TIME_UNIT)
    rules = (may_be_time and not profile.named(names.MEASURE) and as_dates(profile)) or Column(cells.name, kind)
    column, values = sheet.values(cells, rules, remedy, _fix_for_bad_cell(cells))
    is_identifier = not kept and column.kind == "number" and not column.unit and has_id_values(cells.name, values)
    with suppress(InputError):  # a feature may mix times with and without a zone. It then has no zone to lose
        column = sheet.with_days_and_zone(cells, column, values)
    return _IDENTIFIER if is_identifier else column


def _fix_for_bad_cell(cells: TableColumn) -> dict[str, object]:
    """Text with few values loses little as categories. Any other column is better dropped."""
    few = cells.type == "varchar" and len(cells.sample) <= FEW_VALUES
    return {"data.category_columns" if few else "data.drop_columns": [cells.name]}


def check_single(cells: TableColumn) -> None:
    """Refuse a column whose name is repeated, or whose cells hold several values."""
    fix = {"data.drop_columns": [cells.name]}
    try:
        cells.table.find(cells.name)
    except InputError as error:
        raise InputError(str(error), fix) from None
    if cells.type in _NESTED and cells.sample:
        raise InputError(
            f"{cells.table.origin}, column {quote(cells.name)}: holds several values in a cell. "
            f"Give each a column, or list it in {option('data.drop_columns')}.",
            fix,
        )


def _check_categories(cells: TableColumn, distinct: int) -> None:
    """Refuse categories that are too many or too long."""
    fix = {"data.drop_columns": [cells.name]}
    if distinct > MAX_CATEGORIES:
        raise InputError(
            f"{cells.table.origin}, column {quote(cells.name)}: has {distinct:,} categories, over the limit of "
            f"{MAX_CATEGORIES:,}. List it in {option('data.link_by')} or {option('data.drop_columns')}.",
            fix,
        )
    too_long = f"length({cells.text}) > {MAX_CELL_LENGTH}"
    cells.refuse_where(too_long, f"is over {MAX_CELL_LENGTH:,} characters long. Shorten it, or drop the column.", fix)
