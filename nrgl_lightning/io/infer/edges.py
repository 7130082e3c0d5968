"""Which column of an edge table does which job."""

from dataclasses import replace

from nrgl_lightning.data.columns import Column, Zone
from nrgl_lightning.data.schema import EdgeSchema
from nrgl_lightning.data.transfers import TransferRules
from nrgl_lightning.errors import InputError
from nrgl_lightning.io.cells.kinds import infer_kind
from nrgl_lightning.io.cells.offsets import with_zone
from nrgl_lightning.io.infer.jobs import Jobs
from nrgl_lightning.io.infer.suggestions import SOURCE_NAMES, TARGET_NAMES, likely_end
from nrgl_lightning.io.read.nodes import way_out
from nrgl_lightning.io.read.sheet import Sheet
from nrgl_lightning.io.tables.spelling import fold_name, quote
from nrgl_lightning.io.tables.table import TableColumn

_USUAL_NAMES = {"source": SOURCE_NAMES, "target": TARGET_NAMES}


def infer_edges(jobs: Jobs, trained: EdgeSchema | None, zone: Zone | None = None) -> EdgeSchema:
    """The schema of the first edge table. A `trained` one keeps its transfers, under any new names.

    Otherwise their times must suit the `zone` of the nodes' times.
    """
    options = jobs.options
    known = trained or EdgeSchema()
    if not jobs.sheets.edges:
        return known
    sheet = jobs.sheets.edge_sheets[0]
    own = Jobs(jobs.sheets, options, jobs.problems)
    source, target = (_end(own, sheet, role, options.column_of(role) or getattr(known, role)) for role in _USUAL_NAMES)
    relation = options.relation_column or known.relation
    with jobs.problems.collect():
        if cells := sheet.table.require_role("relation", relation) if options.relation_column else sheet.find(relation):
            own.take(cells, "the relation")
    rules = known.transfers
    if trained is None:
        rules = TransferRules(None, *(_transfer_column(own, sheet, role, zone) for role in ("time", "amount")))
    elif rules is not None:
        rules = TransferRules(rules.clock, *(_renamed(own, sheet, role, rules) for role in ("time", "amount")))
    return EdgeSchema(source, target, relation, rules)


def _end(jobs: Jobs, sheet: Sheet, role: str, name: str) -> str:
    """The source or the target column. The likeliest stands in for a missing one, so that its ids are checked."""
    table = sheet.table
    with jobs.problems.collect():
        try:
            cells = table.require_role(role, name)
        except InputError as error:
            ends = set(map(fold_name, jobs.options.ends))
            spare = [
                one for one in table.columns if one.name and one not in jobs.taken and fold_name(one.name) not in ends
            ]
            likely = likely_end(spare, _USUAL_NAMES[role]) or next(iter(spare), None)
            if likely is None or jobs.options.column_of(role) or role in table.by_name:
                raise
            jobs.problems.add(
                InputError(f"{error} It may be {quote(likely.name)}.", {f"data.{role}_column": likely.name})
            )
            cells = likely
        jobs.take(cells, f"the {role}")
        return cells.name
    return name


def _named(jobs: Jobs, sheet: Sheet, role: str) -> TableColumn | None:
    """The column that an option names, if it is the edge table's. It may be the node table's alone."""
    name = jobs.options.column_of(role)
    return sheet.find(name) if isinstance(name, str) else None


def _renamed(jobs: Jobs, sheet: Sheet, role: str, rules: TransferRules) -> Column | None:
    column = getattr(rules, f"{role}_column")
    cells = column and _named(jobs, sheet, role)
    return replace(column, name=cells.name) if cells else column


def _transfer_column(jobs: Jobs, sheet: Sheet, role: str, zone: Zone | None) -> Column | None:
    """The edges' times or amounts. A column that is merely called `amount` counts only if it holds numbers."""
    with jobs.problems.collect():
        named = _named(jobs, sheet, role)
        cells = named or (None if role in map(fold_name, jobs.options.drop_columns) else sheet.find(role))
        if cells is None or not cells.sample or cells in jobs.taken:
            return None
        remedy, fix = way_out(cells, role)
        if role == "time":
            times = sheet.times(cells, None, f"Times are numbers or dates. {remedy}", fix)
            return with_zone(cells, replace(times.column, zone=zone), times.values) if times.dates else times.column
        if named or infer_kind(cells, jobs.options) == "number":
            return sheet.values(cells, Column(cells.name), f"Amounts are numbers. {remedy}", fix)[0]
    return None
