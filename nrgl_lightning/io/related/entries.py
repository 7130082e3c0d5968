"""The option `related`: its entries, their names, and which table of training each one stands for."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from nrgl_lightning.data.related import Related
from nrgl_lightning.errors import InputError, nearest, option
from nrgl_lightning.io.locations import absolute, listed_sources
from nrgl_lightning.io.tables.formats import SUFFIXES, is_table
from nrgl_lightning.io.tables.patterns import is_pattern, split_pattern
from nrgl_lightning.io.tables.spelling import fold_name, listing, quote
from nrgl_lightning.io.tables.table import Table

OPTION = "data.related"
EXAMPLE = "[{source: items.csv, key: order_id}]"
MAX_DEPTH = 8  # tables within tables. YAML and Python can both make a list that holds itself


@dataclass(frozen=True, eq=False)
class Entry:
    """What the user has said about one related table. With the source `none`, it has no rows."""

    source: Any
    key: str | None = None
    main_key: str | None = None
    time_column: Sequence[str] = ()
    name: str | None = None
    related: Sequence["Entry"] = ()

    @property
    def stem(self) -> str | None:
        """The given name, or else that of the file or the folder."""
        first = next(iter(listed_sources(self.source)), None)
        if self.name or not isinstance(first, str | Path):
            return self.name
        path = Path(absolute(Path(first)))
        name = (split_pattern(path)[0] if is_pattern(path) else path).name
        endings = [suffix for suffix in SUFFIXES if name.lower().endswith(suffix)]
        return name[: len(name) - max(map(len, endings), default=0)] or None


Header = Callable[[Entry], Table | None]  # loads an entry's table for its columns, if it has a source


def entries_of(given: Any, depth: int = 0) -> list[Entry]:
    """The entries in the option's value. A bare source is an entry too, and a single entry needs no list."""
    if depth > MAX_DEPTH:
        raise InputError(f"{option(OPTION)} is over {MAX_DEPTH} tables deep. Join some of them beforehand.")
    items = listed_sources(given)
    if items and isinstance(given, list | tuple):  # beside other entries, `none` stands for one table
        items = [item for item in given if item is not None]
    return [_entry(item if isinstance(item, Mapping) else {"source": item}, depth) for item in items]


def sources_of(entries: Sequence[Entry]) -> Iterator[Any]:
    """The files, folders, patterns and frames of all entries, at any depth."""
    for entry in entries:
        yield from listed_sources(entry.source)
        yield from sources_of(entry.related)


def as_settings(entries: Sequence[Entry]) -> list[dict[str, Any]]:
    """Entries whose sources are all paths, as plain values that mean the same from any folder."""
    settings = []
    for entry in entries:
        times = list(entry.time_column)
        source = absolute(entry.source) if listed_sources(entry.source) else entry.source
        plain = {**vars(entry), "source": source, "related": as_settings(entry.related)}
        plain["time_column"] = times[0] if len(times) == 1 else times
        settings.append({name: value for name, value in plain.items() if value})
    return settings


def named(entries: Sequence[Entry]) -> list[Entry]:
    """The entries for training, each with its keys and a name of its own."""
    entries = [entry for entry in entries if entry.key or listed_sources(entry.source)]
    stems = [entry.stem or "related" for entry in entries]
    found: dict[str, Entry] = {}
    for number, (entry, stem) in enumerate(zip(entries, stems, strict=True), 1):
        if not entry.key:
            raise InputError(
                f"{option(OPTION)}: {quote(stem)} has no key. Name the column that joins it, as in {EXAMPLE}."
            )
        main_key = entry.main_key or entry.key
        name = stem if entry.name or stems.count(stem) == 1 else f"{stem}_{main_key}"
        name = f"{name}_{number}" if fold_name(name) in found and not entry.name else name
        if fold_name(name) in found:
            raise InputError(f"{option(OPTION)}: two tables are called {quote(name)}. Give each a name of its own.")
        found[fold_name(name)] = replace(entry, name=name, main_key=main_key, related=named(entry.related))
    return list(found.values())


def paired(
    entries: Sequence[Entry], trained: Sequence[Related], parent: str, header: Header
) -> list[tuple[Entry, Related]]:
    """Each table of training with its entry: by name, else by keys, else by columns, else by order.

    Entries may rename its columns. `header` is asked only if names and keys leave several tables open.
    """
    left = list(entries)
    found: dict[str, Entry] = {}
    for field in ("stem", "main_key", "key"):
        for table in trained:
            wanted = fold_name(table.name.removeprefix(parent) if field == "stem" else getattr(table, field))
            fitting = [entry for entry in left if fold_name(getattr(entry, field) or "") == wanted]
            if len(fitting) == 1 and table.name not in found:
                found[table.name] = fitting[0]
                left.remove(fitting[0])
    missing = [table for table in trained if table.name not in found]
    if len(left) != len(missing):
        wanted = listing([f"{quote(table.name)} by {quote(table.key)}" for table in missing or trained]) or "none"
        place = f"under `related` of {quote(parent[:-1])} in " * bool(parent) or "with "
        if len(left) < len(missing):
            raise InputError(
                f"The model reads related tables that were not given: {wanted}. Give their rows for this source "
                f"{place}{option(OPTION)}. The keys and times are those of training unless you name others."
            )
        raise InputError(
            f"More related tables were given {place}{option(OPTION)} than the model reads: {wanted}. "
            "Leave the others out, or train again with them."
        )
    found |= _by_columns(left, missing, header) if len(left) > 1 else {table.name: left[0] for table in missing}
    return [(found[table.name], _renamed(table, found[table.name])) for table in trained]


def _by_columns(entries: Sequence[Entry], tables: Sequence[Related], header: Header) -> dict[str, Entry]:
    """Give each table the only entry that has its columns, or is left to have them. The others go by their order."""
    headers = {entry: header(entry) for entry in entries}

    def lacking(entry: Entry, table: Related) -> list[str]:
        rows = headers[entry]
        if rows is None or not rows.num_rows:
            return []
        names = [entry.key or table.key]
        if not rows.omits_empty_columns:
            names += entry.time_column[:1] or [column.name for column in filter(None, [table.time])]
            names += [column.name for column in table.columns]
        return [name for name in names if fold_name(name) not in rows.by_name]

    left = list(entries)
    found: dict[str, Entry] = {}
    for table in [*tables] * len(tables):  # each match may settle another
        fitting = [entry for entry in left if not lacking(entry, table)]
        if len(fitting) == 1 and table.name not in found:
            found[table.name] = fitting[0]
            left.remove(fitting[0])
    for table, entry in zip([table for table in tables if table.name not in found], left, strict=True):
        if (rows := headers[entry]) and (names := lacking(entry, table)):
            raise InputError(
                f"{rows.origin}: was taken as {quote(table.name)} by its place in {option(OPTION)}, but lacks "
                f"{listing(list(map(quote, names)))}. Add what it lacks, or say which table it is with `name`."
            )
        found[table.name] = entry
    return found


def without_rows(trained: Sequence[Related], parent: str = "") -> list[Entry]:
    """Entries that give each table of training no rows."""
    return [
        Entry("none", name=table.name.removeprefix(parent), related=without_rows(table.related, f"{table.name}."))
        for table in trained
    ]


def _renamed(table: Related, entry: Entry) -> Related:
    time = table.time
    if entry.time_column and bool(time) != bool(listed_sources(entry.time_column)):
        raise InputError(
            f"{option(OPTION)}: the model was trained with{'' if time else 'out'} a time in {quote(table.name)}. "
            "Leave its time_column out, or train again."
        )
    if time and entry.time_column:
        time = replace(time, time_of_day=next(iter(entry.time_column[1:]), None))
    return replace(table, key=entry.key or table.key, main_key=entry.main_key or table.main_key, time=time)


def _entry(item: Mapping[str, Any], depth: int) -> Entry:
    def refuse(problem: str) -> InputError:
        return InputError(f"{option(OPTION)}: {problem}. Give a list such as {EXAMPLE}.")

    known = [field.name for field in fields(Entry)]
    if unknown := [str(name) for name in item if name not in known]:
        raise refuse(f"an entry cannot have {quote(unknown[0])} (nearest: {nearest(unknown[0], known)})")
    source = item.get("source")
    parts = source if isinstance(source, list | tuple) else [source]
    if not parts or not all(
        part != "" if isinstance(part, str) else isinstance(part, Path) or is_table(part) for part in parts
    ):
        raise refuse("each entry needs a source, which is a file, a folder, a pattern or a data frame")
    time = item.get("time_column")
    times = list(time) if isinstance(time, list | tuple) else [] if time is None else [time]
    names = {name: item[name] for name in ("key", "main_key", "name") if item.get(name) is not None}
    for name, value in [*names.items(), *(("time_column", one) for one in times)]:
        if not isinstance(value, str) or not value.strip():
            raise refuse(f"{name} is {value!r}, and not one name")
    if len(times) > 2:
        raise refuse(f"time_column is {times!r}, and not one column, or a date and a time of day")
    return Entry(source, **names, time_column=times, related=entries_of(item.get("related"), depth + 1))
