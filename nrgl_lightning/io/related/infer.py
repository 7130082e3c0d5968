"""Inferring how each related table is joined, and which of its columns give features."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from nrgl_lightning.data.columns import Column, Zone
from nrgl_lightning.data.related import Related
from nrgl_lightning.data.schema import Schema, without_categories
from nrgl_lightning.data.summaries import source_of
from nrgl_lightning.errors import InputError, nearest, option
from nrgl_lightning.io.infer.event_times import guess_time
from nrgl_lightning.io.infer.features import FEW_VALUES, check_single, infer_feature, left_out_notes
from nrgl_lightning.io.infer.jobs import Jobs
from nrgl_lightning.io.infer.names import CODE, UNNAMED, spaced
from nrgl_lightning.io.infer.profiles import profiles
from nrgl_lightning.io.locations import listed_sources
from nrgl_lightning.io.read.sheet import Sheet, among_features, emptied, is_same_name
from nrgl_lightning.io.related.entries import OPTION
from nrgl_lightning.io.related.keys import Keys, check_match
from nrgl_lightning.io.related.sheets import RelatedSheet
from nrgl_lightning.io.related.times import infer_time
from nrgl_lightning.io.tables.limits import MAX_CATEGORIES
from nrgl_lightning.io.tables.spelling import fold_name, listing, quote
from nrgl_lightning.io.tables.table import TableColumn

COLUMN_OPTIONS = ("drop_columns", "category_columns", "keep_columns")


def take_names(jobs: Jobs, loaded: Sequence[RelatedSheet]) -> dict[str, set[str]]:
    """Move the related tables' columns out of `jobs.options`. Returns them for each option, as `table.column`.

    A bare name stands for the main table's column, or else for that of every related table that has it.
    """
    tables = [one for top in loaded for one in top.with_nested()]
    known = {}
    for one in tables:
        for name in [*(one.sheet.table.by_name if one.sheet else ()), "count"]:
            known[fold_name(f"{one.table.name}.{name}")] = name
    prefixes = tuple(fold_name(f"{one.table.name}.") for one in tables)
    taken: dict[str, set[str]] = defaultdict(set)
    for field in COLUMN_OPTIONS:
        rest = []
        for name in getattr(jobs.options, field):
            folded = fold_name(name)
            wanted = folded if folded in known else source_of(folded)
            found = {full for full, bare in known.items() if full == wanted or bare == folded}
            if folded in jobs.sheets.main.table.by_name or not (found or folded.startswith(prefixes)):
                rest.append(name)
            elif not found:
                problem = f"No related table has a column {quote(name)} (nearest: {nearest(folded, known)})."
                jobs.problems.add(InputError(f"{problem} Correct {option(f'data.{field}')}."))
            else:
                taken[field] |= found
        jobs.options = replace(jobs.options, **{field: rest})  # type: ignore[arg-type]
    return taken


def infer_related(
    jobs: Jobs, loaded: Sequence[RelatedSheet], schema: Schema, named: dict[str, set[str]]
) -> list[RelatedSheet]:
    """Complete the `table` of each of `loaded`, and return those without a problem. `named` is from `take_names`."""
    completed = []
    times = jobs.times() if loaded else None
    inference = _Inference(jobs, schema, named, times.column.zone if times else None)
    for one in loaded:
        with jobs.problems.collect():
            is_by_id = fold_name(one.table.main_key) == fold_name(schema.id or "")
            inference.complete(one, jobs.sheets.main, _Place(has_time=times is not None, is_by_id=is_by_id))
            completed.append(one)
    return completed


@dataclass(frozen=True)
class _Place:
    """Where a table is joined.

    Args:
        has_time: Whether the events or rows that it is joined to have a time.
        is_by_id: Whether its rows belong to single events, as the items of an order do.
        in_summary: Whether it is joined to rows that are summarised.
        above_has_time: If so, whether those rows have a time of their own.
    """

    has_time: bool
    is_by_id: bool
    in_summary: bool = False
    above_has_time: bool = False


@dataclass
class _Inference:
    jobs: Jobs
    schema: Schema
    named: dict[str, set[str]]
    zone: Zone | None

    def complete(self, loaded: RelatedSheet, above: Sheet, place: _Place) -> None:
        """Infer one table and those within it. `above` is the table that it describes."""
        table, sheet = loaded.table, loaded.sheet
        if sheet is None or not sheet.table.num_rows:
            origin = sheet.table.origin if sheet else quote(table.name)
            raise InputError(
                f"{origin}: has no rows to learn from. Export it again, or leave it out of {option(OPTION)}."
            )
        keys = Keys.read(sheet, table.key, "key", self.schema.missing_values)
        main = Keys.read(above, table.main_key, "main_key", self.schema.missing_values)
        matched = check_match(main, keys, None)[0]
        is_unique = keys.are_unique
        can_pool = place.in_summary and main.are_unique
        if place.in_summary and not can_pool:
            place = replace(place, has_time=place.above_has_time)
        time = self._time(loaded, sheet, place, is_unique)
        is_pooled = can_pool and bool(time or loaded.related or not is_unique)
        is_lookup = is_unique and not is_pooled

        above_has_time = bool(time) or (is_pooled and place.above_has_time)
        within = _Place(place.has_time, place.is_by_id and not is_lookup, not is_lookup, above_has_time)
        for child in loaded.related:
            self.complete(child, sheet, within)
        dropped = self.named["drop_columns"]
        table = replace(
            table,
            is_lookup=is_lookup,
            is_pooled=is_pooled,
            time=time,
            shows_count=fold_name(f"{table.name}.count") not in dropped or "count" in sheet.table.by_name,
            shows_time=not time or fold_name(f"{table.name}.{time.name}") not in dropped,
            matched=matched,
            related=tuple(child.table for child in loaded.related),
        )
        loaded.table = replace(table, columns=without_categories(self._columns(table, sheet)))

    def _time(self, loaded: RelatedSheet, sheet: Sheet, place: _Place, is_unique: bool) -> Column | None:
        """The named time. Without a name, a table of many rows a key gets the one that plainly dates its rows."""
        names = listed_sources(loaded.time_column)
        origin = sheet.table.origin
        may_date = place.has_time and not loaded.time_column and not is_unique
        if may_date and (guess := guess_time(profiles(sheet.table, sheet.spelling), of_accounts=False)):
            shown = listing(list(map(quote, listed_sources(guess.value))))
            if guess.sure and not place.is_by_id:
                names = listed_sources(guess.value)
                self.jobs.notes.append(f"{origin}: took {shown} for its time, going by names and values.")
            else:
                self.jobs.warnings.append(
                    f"{origin}: all of its rows count, even those later than an event. If {shown} says when they "
                    f"happened, give it as time_column in {option(OPTION)}. If not, give time_column none."
                )
        if not names:
            return None
        if self.schema.clock is None or self.schema.time is None:
            raise InputError(
                f"{origin}: has a time_column, but the main table has no time to compare it with. "
                f"Name that with {option('data.time_column')}, or remove this one from {option(OPTION)}."
            )
        if not place.has_time:
            raise InputError(
                f"{origin}: has a time_column, but is reached through rows that share its keys and have no time. "
                f"Give their table a time_column in {option(OPTION)}, or remove this one."
            )
        return infer_time(sheet, names, self.schema.clock, self.zone)

    def _columns(self, table: Related, sheet: Sheet) -> tuple[Column, ...]:
        """The columns that give features, inferred as the main table's are."""
        schema = self.schema
        used = [table.key, *([table.time.name, table.time.time_of_day or ""] if table.time else [])]
        links = [fold_name(child.main_key) for child in table.related]
        roles = [schema.labels.column, schema.labels.time and schema.labels.time.name, schema.split, schema.weight]
        is_dated = bool(schema.clock and schema.clock.day)
        columns = []
        left_out = defaultdict(list)
        for cells in sheet.table.columns:
            name = f"{table.name}.{cells.name}"
            is_dropped, forced, kept = (fold_name(name) in self.named[field] for field in COLUMN_OPTIONS)
            if fold_name(cells.name) in links and not (table.is_lookup or kept or forced):
                forced = _makes_bag(cells)
            kept |= forced
            is_key = fold_name(cells.name) in [*map(fold_name, used), *([] if kept else links)]
            if is_key or UNNAMED.search(spaced(cells.name)):
                continue
            try:
                if is_dropped:
                    found: Column | str = "dropped"
                elif not kept and any(role and is_same_name(role, cells.name) for role in roles):
                    found = "labels, splits or weights"
                else:
                    check_single(cells)
                    cleaned = emptied(cells, among_features(schema.missing_values))
                    found = infer_feature(sheet, cleaned, forced or _has_mixed_codes(cleaned), kept, is_dated)
            except InputError as error:
                fix = {key: [name] if isinstance(value, list) else value for key, value in error.fix.items()}
                self.jobs.problems.add(InputError(str(error), fix))
                continue
            if isinstance(found, str):
                left_out[found].append(name)
            else:
                columns.append(found)
        self.jobs.notes += left_out_notes(left_out)
        return tuple(columns)


def _makes_bag(cells: TableColumn) -> bool:
    """Whether the keys that lead to a nested table repeat as categories do."""
    distinct, filled = cells.count_distinct()
    return distinct < filled and distinct <= min(max(FEW_VALUES, filled / 2), MAX_CATEGORIES)


def _has_mixed_codes(cells: TableColumn) -> bool:
    """Whether a column that is called as codes are holds both digits alone and codes such as `DMS5461`."""
    if cells.type != "varchar" or not CODE.search(spaced(cells.name)):
        return False
    return any(map(str.isdigit, cells.sample)) and cells.any(f"regexp_matches({cells.text}, '^[A-Za-z]+-?[0-9]')")
