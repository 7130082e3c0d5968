"""Which column of the node table does which job."""

import re
from dataclasses import dataclass

from nrgl_lightning.data.tables.options import TableOptions
from nrgl_lightning.data.tables.spelling import fold_name, listing, quote
from nrgl_lightning.data.tables.table import Table, TableColumn
from nrgl_lightning.errors import InputError

_UNNAMED = re.compile(r"|Unnamed: \d+|__index_level_\d+__")  # what becomes of a pandas index


@dataclass(frozen=True)
class Roles:
    id: TableColumn
    optional: dict[str, TableColumn]  # those of label, split, time and verified that the table has
    links: dict[str, TableColumn]  # by relation name
    spare: list[TableColumn]  # the candidates for features
    notes: list[str]


def assign_roles(table: Table, options: TableOptions, scoring: bool) -> Roles:
    """Find the columns that options name. When scoring, only the ids and the `link_by` columns must exist."""
    ids = table.require_role("id", options.id_column)
    dropped = _dropped(table, options, scoring)
    optional = _optional(table, options, scoring, dropped)
    links = {name: table.require(name, "Add it, or correct --data.link_by.") for name in options.link_by}
    jobs = {f"the {role} column": cells for role, cells in {"id": ids, **optional}.items()}
    check_distinct(jobs | {f"{quote(name)} in --data.link_by": cells for name, cells in links.items()})

    taken = {*jobs.values(), *links.values(), *dropped}
    rest = [cells for cells in table.columns if cells not in taken]
    unnamed = [cells for cells in rest if _UNNAMED.fullmatch(cells.name)]
    notes = [f"Read {', '.join(f'{quote(cells.name)} as {job}' for job, cells in jobs.items())}."]
    if "label" not in optional and not scoring:
        notes.append("There is no label column, so no node is labelled. Name one with --data.label_column.")
    if dropped:
        notes.append(f"Dropped: {listing([quote(cells.name) for cells in dropped])}.")
    if lost := [f"column {table.columns.index(cells) + 1}" for cells in unnamed if cells.sample]:
        notes.append(f"Left out for having no name: {listing(lost)}.")
    return Roles(ids, optional, links, [cells for cells in rest if cells not in unnamed], notes)


def check_distinct(jobs: dict[str, TableColumn]) -> None:
    """Refuse a column that has been given two jobs."""
    first_job: dict[TableColumn, str] = {}
    for job, cells in jobs.items():
        if first_job.setdefault(cells, job) != job:
            raise InputError(
                f"{cells.table.origin}: column {quote(cells.name)} is both {first_job[cells]} and {job}. "
                "Choose another column for one of them."
            )


def _dropped(table: Table, options: TableOptions, scoring: bool) -> list[TableColumn]:
    dropped = []
    for name in options.drop_columns:
        if fold_name(name) in table.by_name:
            dropped += table.by_name[fold_name(name)]
        elif not scoring:
            dropped.append(table.require(name, "Correct --data.drop_columns."))
    return dropped


def _optional(table: Table, options: TableOptions, scoring: bool, dropped: list[TableColumn]) -> dict[str, TableColumn]:
    found = {}
    for role in ("label", "split", "time", "verified"):
        given = getattr(options, f"{role}_column")
        cells = table.require_role(role, given) if given and not scoring else table.find(given or role)
        if cells and (given or cells not in dropped):
            found[role] = cells
    return found
