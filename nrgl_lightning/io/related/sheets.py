"""Loading the related tables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from nrgl_lightning.data.related import Related
from nrgl_lightning.io.infer.profiles import profiles
from nrgl_lightning.io.infer.suggestions import named_id
from nrgl_lightning.io.locations import listed_sources
from nrgl_lightning.io.read.sheet import Sheet
from nrgl_lightning.io.related.entries import Entry, entries_of, named, paired, without_rows
from nrgl_lightning.io.table_options import TableOptions
from nrgl_lightning.io.tables.folders import locate
from nrgl_lightning.io.tables.table import Table
from nrgl_lightning.io.tables.workspace import Workspace


@dataclass
class RelatedSheet:
    """A related table that has been loaded.

    Args:
        table: How it is joined. In training, only its name and its keys are known at first.
        sheet: Its cells, or None if it has no rows.
        time_column: The columns that the user has named as its time.
        related: Its own related tables.
    """

    table: Related
    sheet: Sheet | None
    time_column: Sequence[str] = ()
    related: list["RelatedSheet"] = field(default_factory=list)

    def with_nested(self) -> Iterator["RelatedSheet"]:
        """This table, and then its related tables at any depth."""
        yield self
        for child in self.related:
            yield from child.with_nested()


def load_related(
    space: Workspace, given: Any, options: TableOptions, trained: Sequence[Related] | None
) -> list[RelatedSheet]:
    """Load what the option `related` names. For a `trained` model, `none` gives each of its tables no rows."""
    entries = entries_of(given)
    if trained is None:
        return _load(space, named(entries), options, None, "")
    return _load(space, entries if entries or given is None else without_rows(trained), options, trained, "")


def load_sheet(
    space: Workspace, source: Any, table: Related, options: TableOptions, times: Sequence[str] = ()
) -> Sheet:
    """One related table. A row that stands in several of its parts counts once, if a column names the rows."""
    rows = space.load(locate(source).nodes, table.name, _names(table, times))
    once = rows.without_repeats()
    columns = [] if once is rows else profiles(once, options)
    has_ids = any((named_id(column) or column.is_among([table.key])) and column.is_unique for column in columns)
    return Sheet(once if has_ids else rows, options)


def _names(table: Related, times: Sequence[str]) -> list[str]:
    """The columns that a table is expected to have."""
    own = [column.name for column in (*table.columns, *filter(None, [table.time]))]
    return [table.key, *times, *own, *(child.main_key for child in table.related)]


def _header(space: Workspace, trained: Sequence[Related], entry: Entry) -> Table | None:
    if not listed_sources(entry.source):
        return None
    names = [name for table in trained for name in _names(table, entry.time_column)]
    return space.load(locate(entry.source).nodes, "related", [*filter(None, [entry.key]), *names])


def _load(
    space: Workspace, entries: Sequence[Entry], options: TableOptions, trained: Sequence[Related] | None, parent: str
) -> list[RelatedSheet]:
    if trained is None:
        pairs = [(one, Related(f"{parent}{one.name}", str(one.key), str(one.main_key))) for one in entries]
    else:
        pairs = paired(entries, trained, parent, partial(_header, space, trained))
    loaded = []
    for entry, table in pairs:
        has_source = listed_sources(entry.source)
        within = entry.related or ([] if has_source else without_rows(table.related, f"{table.name}."))
        nested = _load(space, within, options, None if trained is None else table.related, f"{table.name}.")
        table = replace(table, related=tuple(child.table for child in nested))
        sheet = load_sheet(space, entry.source, table, options, entry.time_column) if has_source else None
        loaded.append(RelatedSheet(table, sheet, entry.time_column, nested))
    return loaded
