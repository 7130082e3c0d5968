"""Telling the main table, the label files, the edges and the related tables apart among the files of an export."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from nrgl_lightning.errors import InputError
from nrgl_lightning.io.infer import names
from nrgl_lightning.io.infer.event_times import NEARLY_ALL
from nrgl_lightning.io.infer.label_files import has_verdicts
from nrgl_lightning.io.infer.profiles import Guess, profiles
from nrgl_lightning.io.infer.suggestions import guess_label, likely_end, matching_id, named_id
from nrgl_lightning.io.related.guess import Candidate, best_link, guess_related
from nrgl_lightning.io.table_options import TableOptions
from nrgl_lightning.io.tables.folders import is_table, locate
from nrgl_lightning.io.tables.spelling import listing, quote
from nrgl_lightning.io.tables.table import Table
from nrgl_lightning.io.tables.workspace import Workspace


@dataclass(eq=False)
class _Parts:
    """The files that have one set of columns."""

    paths: list[Path]
    tables: list[Table]
    options: TableOptions

    @property
    def source(self) -> str | list[str]:
        return _one_or_list(self.paths)

    @cached_property
    def candidate(self) -> Candidate:
        return Candidate(self.source, self.paths[0].name, self.tables, self.options)


def survey_folder(space: Workspace, folder: Path, options: TableOptions) -> dict[str, Guess]:
    """Guesses for `source`, `labels`, `edges` and `related`, unless the tables are alike or one is called `nodes`."""
    paths = _tables_in(folder)
    if any(path.name.lower().startswith("nodes.") for path in paths):
        return {}
    groups = _by_columns(space, [*paths, *(path for path in _entries(folder) if path.is_dir())], options)
    if len(groups) < 2:
        return {}
    groups.sort(key=lambda group: -sum(table.num_rows for table in group.tables))
    main, labels = _main_and_labels(groups, options)
    others = [group for group in groups if group not in (main, *labels)]
    edges = next((group for group in others if _links_rows_of(group, main.tables[0], options)), None)
    others = [group for group in others if group is not edges]
    related, used = guess_related(main.candidate, [group.candidate for group in others])
    unread = [quote(path.name) for group in others if group.candidate not in used for path in group.paths]
    reason = "The main table of its folder." + (f" Not read: {listing(unread)}." if unread else "")
    guesses = {"source": Guess(main.source, reason, sure=not unread), **_labels_guess(labels, sure=len(labels) == 1)}
    if edges:
        guesses["edges"] = Guess(edges.source, "Each of its rows names two rows of the main table.")
    if related:
        reason = "Each shares a key with the table above it. Check that its columns were known at the time of scoring."
        guesses["related"] = Guess(related, reason)
    return guesses


def labels_beside(space: Workspace, source: Path, table: Table, options: TableOptions) -> dict[str, Guess]:
    """A guess for `labels`, among the smaller files in the folder of `source`, whose rows are `table`."""
    smaller = [path for path in _tables_in(source.parent) if path.stat().st_size < source.stat().st_size]
    groups = _by_columns(space, smaller, options)
    return _labels_guess([group for group in groups if _labels_rows_of(group, [table], options)], sure=False)


def has_labels(table: Table, options: TableOptions) -> bool:
    """Whether a column is plainly the label."""
    return bool(table.find(options.label_column or "label") or guess_label(profiles(table, options), only_plain=True))


def _main_and_labels(groups: Sequence[_Parts], options: TableOptions) -> tuple[_Parts, list[_Parts]]:
    """The largest table that has labels, of its own or in smaller tables, and those tables."""
    for place, main in enumerate(groups):
        labels = [group for group in groups[place + 1 :] if _labels_rows_of(group, main.tables, options)]
        labels = [group for group in labels if not _is_parent(group, main) and not _names_other(group, main, groups)]
        if labels or has_labels(main.tables[0], options):
            return main, labels
    return groups[0], []


def _names_other(group: _Parts, main: _Parts, groups: Sequence[_Parts]) -> bool:
    """Whether a table's one column of ids is called after another table's rows. Serial ids match those of any table."""
    ids = [column for column in group.candidate.keys if named_id(column)]
    named = [one for one in groups if one is not group and len(ids) == 1 and one.candidate.has_ids_like(ids[0])]
    return bool(named) and main not in named and any(_is_parent(one, main) for one in named)


def _is_parent(group: _Parts, main: _Parts) -> bool:
    """Whether a table's rows each stand for several of `main`, whatever ids the two may have in common."""
    link = best_link(main.candidate, group.candidate)
    if link is None or link.main_key.is_unique:
        return False
    return link.is_named and link.key.is_unique and link.overlap >= NEARLY_ALL


def _entries(folder: Path) -> list[Path]:
    return sorted(folder.glob("[!.]*"))


def _tables_in(folder: Path) -> list[Path]:
    return [path for path in _entries(folder) if path.is_file() and is_table(path)]


def _by_columns(space: Workspace, paths: Sequence[Path], options: TableOptions) -> list[_Parts]:
    """The tables among `paths`. Any other file, such as notes in a .txt file, is skipped."""
    groups: dict[frozenset[str], _Parts] = {}
    for path in paths:
        with suppress(InputError):
            table = space.load(locate(path).nodes, "nodes", [*options.node_keys(), *names.LABEL_NAMES])
            group = groups.setdefault(frozenset(table.by_name), _Parts([], [], options))
            group.paths.append(path.absolute())
            group.tables.append(table)
    return list(groups.values())


def _labels_rows_of(group: _Parts, main: Sequence[Table], options: TableOptions) -> bool:
    """Whether a table names rows of `main`, and seems to hold labels: by a name, or since it has only ids and dates."""
    columns = profiles(group.tables[0], options)
    if main[0].by_name.keys() <= group.tables[0].by_name.keys() or not columns:
        return False  # other rows of the same kind
    is_named = names.REPORT.search(names.spaced(group.paths[0].name))
    says_so = any(column.named(names.REPORT, names.LABEL) or has_verdicts(column) for column in columns)
    is_bare = sum(not column.is_date for column in columns) == 1
    is_needed = not has_labels(main[0], options)  # else another labelled table with serial ids would pass
    return bool(is_named or (is_needed and (says_so or is_bare))) and any(
        matching_id(profiles(table, options), group.tables) for table in main
    )


def _links_rows_of(group: _Parts, main: Table, options: TableOptions) -> bool:
    ends = [likely_end(group.tables[0].columns, words) for words in (names.SOURCE_NAMES, names.TARGET_NAMES)]
    return all(ends) and matching_id(profiles(main, options), group.tables) is not None


def _labels_guess(groups: Sequence[_Parts], sure: bool) -> dict[str, Guess]:
    paths = [path for group in groups for path in group.paths]
    reason = "It names rows of the main table, and seems to list frauds or verdicts."
    return {"labels": Guess(_one_or_list(paths), reason, sure)} if paths else {}


def _one_or_list(paths: Sequence[Path]) -> str | list[str]:
    return str(paths[0]) if len(paths) == 1 else list(map(str, paths))
