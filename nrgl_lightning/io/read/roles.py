"""Which column of the node table does which job."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field

from nrgl_lightning.errors import InputError, Problems, option
from nrgl_lightning.io.infer.suggestions import likely_id, likely_label
from nrgl_lightning.io.table_options import TableOptions
from nrgl_lightning.io.tables.spelling import BOOLEANS, fold, fold_name, listing, quote
from nrgl_lightning.io.tables.table import Table, TableColumn

ROLES = ("id", "label", "split", "time", "verified", "label_time")
_LABEL_TIME_NAMES = ("label time", "labeltime", "label-time", "label.time")
_UNNAMED = re.compile(r"|Unnamed: \d+|__index_level_\d+__")  # what becomes of a pandas index


@dataclass
class Roles:
    """The jobs of a node table's columns."""

    table: Table
    edge_columns: Collection[str] = ()  # the folded names of the edge table's columns
    found: dict[str, TableColumn] = field(default_factory=dict)  # those of ROLES that the table has
    links: dict[str, TableColumn] = field(default_factory=dict)  # by relation name
    spare: list[TableColumn] = field(default_factory=list)  # the candidates for features
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def named(self, role: str, options: TableOptions) -> str | None:
        """The column that has been named for a role, unless it is a time or an amount of the edge table alone."""
        given = options.column_of(role)
        key = fold_name(given or "")
        is_edges = role in ("time", "amount") and key in self.edge_columns and key not in self.table.by_name
        return None if is_edges else given


def assign_roles(
    table: Table,
    options: TableOptions,
    features: Collection[str] | None,
    problems: Problems,
    edge_columns: Collection[str] = (),
    label_times: bool = True,
) -> Roles:
    """Find the columns that the options name, and add what is wrong to `problems`.

    Args:
        table: A node table.
        options: How to read it.
        features: The names of the features, if those are already settled, as for a trained model. The table then
            needs no other columns than those and the `link_by` ones.
        problems: The problems so far.
        edge_columns: The folded names of the edge table's columns, which some options may name instead.
        label_times: Whether to look for the labels' times.
    """
    training = features is None
    roles = Roles(table, edge_columns)
    dropped = _dropped(roles, options, training, problems)
    for role in ROLES:
        given = roles.named(role, options)
        usual = usual_name(role, table.by_name)
        if (not given and has_other_job(usual, options, features or ())) or (role == "label_time" and not label_times):
            continue
        with problems.collect():
            cells = table.require_role(role, given) if given and training else table.find(given or usual)
            if cells:
                roles.found[role] = cells
    if "verified" in roles.found and not options.verified_column:
        _settle_verified(roles, training, problems)
    for name in options.link_by:
        with problems.collect():
            roles.links[name] = table.require(name, f"Add it, or correct {option('data.link_by')}.")

    jobs = {f"the {role} column": cells for role, cells in roles.found.items()}
    link_jobs = {f"{quote(name)} in {option('data.link_by')}": cells for name, cells in roles.links.items()}
    with problems.collect():
        check_distinct(jobs | link_jobs)
    if jobs:
        roles.notes.append(f"Read {', '.join(f'{quote(cells.name)} as {job}' for job, cells in jobs.items())}.")
    if dropped:
        roles.notes.append(f"Dropped: {listing([quote(cells.name) for cells in dropped])}.")
    _keep_spare(roles, {*jobs.values(), *roles.links.values(), *dropped})
    return roles


def settle_label(roles: Roles, options: TableOptions, needed: bool, problems: Problems) -> None:
    """Report a missing label column. The likeliest one takes its place, so that its values are checked too."""
    table = roles.table
    if "label" in roles.found or len(table.by_name.get(fold_name(options.label_column or "label"), ())) > 1:
        return
    remedy = f"Name the label column with {option('data.label_column')}."
    if not needed:
        roles.notes.append(f"There is no label column, so no node is labelled. {remedy}")
        return
    likely = likely_label(roles.spare)
    if likely is None or options.label_column:
        with problems.collect():
            table.require_role("label", options.label_column)
            raise InputError(f"{table.origin}: its label column has been given another job. {remedy}")
        return
    message = f"{table.origin}: has no column 'label'. {remedy} It may be {quote(likely.name)}."
    problems.add(InputError(message, {"data.label_column": likely.name}))
    roles.found["label"] = likely
    roles.spare.remove(likely)


def settle_id(roles: Roles, options: TableOptions, has_edges: bool, problems: Problems) -> None:
    """Say that a table without an id column gets row numbers. If edges must name its rows, that is a problem."""
    if "id" in roles.found:
        return
    table = roles.table
    wanted = quote(options.id_column or "id")
    likely = likely_id(roles.spare)
    offer = (
        f"{quote(likely.name)} differs in each row: {option('data.id_column', likely.name)} takes it." if likely else ""
    )
    if not has_edges:
        lines = roles.warnings if options.id_column else roles.notes
        lines.append(f"{table.origin}: has no column {wanted}, so the ids are row numbers from 0. {offer}".strip())
        return
    remedy = offer or f"Add one, or name it with {option('data.id_column')}."
    message = f"{table.origin}: has no column {wanted}, and an edge table needs ids to name its rows. {remedy}"
    problems.add(InputError(message, {"data.id_column": likely.name} if likely else None))
    if likely:
        roles.found["id"] = likely
        roles.spare.remove(likely)


def check_distinct(jobs: dict[str, TableColumn]) -> None:
    """Refuse a column that has been given two jobs."""
    first_job: dict[TableColumn, str] = {}
    for job, cells in jobs.items():
        if first_job.setdefault(cells, job) != job:
            raise InputError(
                f"{cells.table.origin}: column {quote(cells.name)} is both {first_job[cells]} and {job}. "
                "Choose another column for one of them."
            )


def usual_name(role: str, names: Collection[str]) -> str:
    """A role's default name among folded `names`. `Label Time` counts too: as a feature it would give labels away."""
    if role != "label_time" or role in names:
        return role
    return next((name for name in _LABEL_TIME_NAMES if name in names), role)


def has_other_job(role: str, options: TableOptions, features: Collection[str]) -> bool:
    """Whether the column that bears a role's name is meant as something else. A dropped id still names its row."""
    others = options.link_by if role == "id" else options.drop_columns
    return role in map(fold_name, [*others, *options.keep_columns, *features])


def _dropped(roles: Roles, options: TableOptions, training: bool, problems: Problems) -> list[TableColumn]:
    table = roles.table
    dropped = []
    for name in options.drop_columns:
        if fold_name(name) in table.by_name:
            dropped += table.by_name[fold_name(name)]
        elif training and fold_name(name) not in roles.edge_columns:
            with problems.collect():
                table.require(name, f"Correct {option('data.drop_columns')}.")
    return dropped


def _settle_verified(roles: Roles, training: bool, problems: Problems) -> None:
    """A column that is merely called `verified` marks re-checked labels only if it is always true or empty."""
    cells = roles.found["verified"]
    if all(BOOLEANS.get(fold(word)) == 1 for word in cells.sample):
        return
    del roles.found["verified"]
    if training:
        message = (
            f"{cells.table.origin}, column {quote(cells.name)}: has other values than true, so it may not mean "
            f"that a label was re-checked. If it does, use {option('data.verified_column', cells.name)}. "
            f"If not, list it in {option('data.keep_columns')} as a feature, or in {option('data.drop_columns')}."
        )
        problems.add(InputError(message, {"data.keep_columns": [cells.name]}))


def _keep_spare(roles: Roles, taken: Collection[TableColumn]) -> None:
    """Set the columns aside that have no job, and name those that are lost for having no name."""
    lost = []
    for number, cells in enumerate(roles.table.columns, 1):
        if cells in taken:
            continue
        if not _UNNAMED.fullmatch(cells.name):
            roles.spare.append(cells)
        elif cells.sample:
            lost.append(f"column {number}")
    if lost:
        roles.notes.append(f"Left out for having no name: {listing(lost)}.")
