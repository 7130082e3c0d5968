"""Edge tables, as one adjacency per relation, with their times and amounts."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from nrgl_lightning.data.adjacency import Adjacency
from nrgl_lightning.data.columns import Column
from nrgl_lightning.data.graph import DEFAULT_RELATION
from nrgl_lightning.data.transfers import TransferRules
from nrgl_lightning.errors import InputError, Problems, option
from nrgl_lightning.io.cells.kinds import infer_kind, read_column
from nrgl_lightning.io.cells.times import Times, read_times
from nrgl_lightning.io.infer.suggestions import SOURCE_NAMES, TARGET_NAMES, likely_end
from nrgl_lightning.io.read.codebook import NO_CODE, Codebook
from nrgl_lightning.io.read.roles import check_distinct
from nrgl_lightning.io.table_options import TableOptions
from nrgl_lightning.io.tables.limits import MAX_RELATIONS
from nrgl_lightning.io.tables.spelling import ALWAYS_EMPTY, fold, fold_name, listing, quote
from nrgl_lightning.io.tables.table import Table, TableColumn

_USUAL_NAMES = {"source": SOURCE_NAMES, "target": TARGET_NAMES}


@dataclass
class EdgeRows:
    """What has been read from one edge table."""

    table: Table
    part: int  # the node table that it belongs to: 0 for the main one, and from 1 for those of the history
    ends: list[TableColumn] = field(default_factory=list)
    codes: list[np.ndarray] = field(default_factory=list)  # the codes of the ids at each end
    masks: dict[str, np.ndarray] = field(default_factory=dict)  # each relation's rows
    times: Times | None = None
    amount: np.ndarray | None = None
    amount_column: Column | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def rules(self) -> TransferRules:
        """Those by which further edge tables are read like this one."""
        return TransferRules(None, self.times.column if self.times else None, self.amount_column)

    def read_columns(self, options: TableOptions, rules: TransferRules | None, problems: Problems) -> None:
        """Find the columns, and read the relations, times and amounts. Without `rules`, the last two are inferred."""
        table = self.table
        jobs = _find_ends(table, options, problems)
        self.ends = list(jobs.values())
        with problems.collect():
            given = options.relation_column
            kinds = table.require_role("relation", given) if given else table.find("relation")
            if kinds:
                jobs["the relation"] = kinds
            check_distinct(jobs)
            self.masks = _relation_masks(kinds) if kinds else {DEFAULT_RELATION: np.ones(table.num_rows, bool)}
        for role, read in (("time", self._read_time), ("amount", self._read_amount)):
            wanted = getattr(rules, f"{role}_column", None)
            with problems.collect():
                cells = self._find(role, options, wanted) if wanted or rules is None else None
                if cells and cells not in jobs.values():
                    jobs[f"the {role}"] = cells
                    read(cells, wanted, options)
                    self.notes.append(f"Read {quote(cells.name)} as the {role} of each edge.")
        self.notes += table.notes
        unused = [quote(cells.name) for cells in table.columns if cells.name and cells not in jobs.values()]
        if unused:
            self.notes.append(f"Edge columns that are not used: {listing(unused)}.")

    def _find(self, role: str, options: TableOptions, wanted: Column | None) -> TableColumn | None:
        """The column of times or amounts. The named one may be the node table's, and then the usual name counts."""
        given = options.column_of(role)
        named = self.table.find(given) if given else None
        if wanted is not None:
            remedy = f"The {role} of each edge is needed, as the other edges had one: add or rename it."
            return named or self.table.require(wanted.name, remedy)
        if named or role in map(fold_name, options.drop_columns):
            return named if named and named.sample else None
        cells = self.table.find(role)
        if cells is None or not cells.sample:
            return None
        return cells if role == "time" or infer_kind(cells, options) == "number" else None

    def _read_time(self, cells: TableColumn, wanted: Column | None, options: TableOptions) -> None:
        kinds = f"{wanted.kind}s here" if wanted else "numbers or dates"
        remedy, fix = _way_out(cells, "time", wanted)
        self.times = read_times(cells, wanted, options, f"Times are {kinds}. {remedy}", fix)

    def _read_amount(self, cells: TableColumn, wanted: Column | None, options: TableOptions) -> None:
        remedy, fix = _way_out(cells, "amount", wanted)
        remedy = f"Amounts are numbers. {remedy}"
        self.amount_column, self.amount = read_column(cells, wanted or "number", options, remedy, fix)

    def read_ends(self, ids: Codebook, nodes_origin: str, drop_unknown: bool) -> None:
        """Look the ends up among the ids."""
        self.codes = [ids.codes(cells) for cells in self.ends]
        unknown = np.any([codes == NO_CODE for codes in self.codes], axis=0)
        if not unknown.any():
            return
        share = f"{unknown.sum():,} of {len(unknown):,} edges"
        if drop_unknown:
            self.notes.append(f"Dropped {share}, which name an unknown id.")
            self.masks = {name: mask & ~unknown for name, mask in self.masks.items()}
            return
        problem = (
            f"is not an id in {nodes_origin}; {share} name an unknown id. Add the nodes, name earlier ones "
            f"with {option('data.history')}, or use {option('data.drop_unknown_edges', True)}."
        )
        # To drop every edge is no remedy: the columns or the ids are then the wrong ones.
        fix = None if unknown.all() else {"data.drop_unknown_edges": True}
        for cells, codes in zip(self.ends, self.codes, strict=True):
            cells.refuse(codes == NO_CODE, problem, fix)


def edge_relations(
    tables: Sequence[EdgeRows], nodes_by_id: Callable[[int], np.ndarray], num_nodes: int
) -> dict[str, Adjacency]:
    """The relations of all edge tables. `nodes_by_id` gives, for a table's `part`, the node of each id's code."""
    spellings: dict[str, str] = {}
    parts = defaultdict(list)
    for edges in tables:
        nodes = nodes_by_id(edges.part)
        for name, mask in edges.masks.items():
            source, target = (nodes[codes[mask]] for codes in edges.codes)
            spelling = spellings.setdefault(fold(name), name)
            parts[spelling].append(Adjacency.from_edges(source, target, num_nodes, edges.table.origin))
    return {name: found[0] if len(found) == 1 else Adjacency.union(found, num_nodes) for name, found in parts.items()}


def _way_out(cells: TableColumn, role: str, wanted: Column | None) -> tuple[str, dict[str, object]]:
    """The remedy for a bad cell. A column that only happens to have a role's name can be dropped."""
    if wanted or fold_name(cells.name) != role:
        return "Correct it or leave it empty.", {}
    remedy = f"Correct it or leave it empty, or list the column in {option('data.drop_columns')}."
    return remedy, {"data.drop_columns": [cells.name]}


def _find_ends(table: Table, options: TableOptions, problems: Problems) -> dict[str, TableColumn]:
    """The source and the target column. The likeliest stands in for a missing one, so that its ids are checked."""
    spare = [
        cells for cells in table.columns if cells.name and fold_name(cells.name) not in map(fold_name, options.ends)
    ]
    jobs = {}
    for role, usual in _USUAL_NAMES.items():
        given = options.column_of(role)
        try:
            jobs[f"the {role}"] = table.require_role(role, given)
        except InputError as error:
            likely = None if given else likely_end(spare, usual) or next(iter(spare), None)
            if likely is None or role in table.by_name:
                problems.add(error)
                continue
            problems.add(InputError(f"{error} It may be {quote(likely.name)}.", {f"data.{role}_column": likely.name}))
            spare.remove(likely)
            jobs[f"the {role}"] = likely
    return jobs


def _relation_masks(cells: TableColumn) -> dict[str, np.ndarray]:
    """Each relation's rows. A name that is spelled in several ways keeps its commonest spelling."""
    distinct, _ = cells.count_distinct()
    if distinct > MAX_RELATIONS:
        raise InputError(
            f"{cells.table.origin}, column {quote(cells.name)}: has {distinct:,} relations, over the "
            f"limit of {MAX_RELATIONS}. Merge some, or choose another {option('data.relation_column')}."
        )
    words, codes = cells.encode()
    folded = np.array([fold(word) for word in words], str)
    cells.refuse(np.isin(folded, list(ALWAYS_EMPTY))[codes], "names no relation. Fill it in, or remove the row.")
    spellings: dict[str, str] = {}
    for i in np.lexsort((folded != np.array(words, str), -np.bincount(codes))):  # the plainest wins a tie
        spellings.setdefault(folded[i], unicodedata.normalize("NFC", words[i]))
    return {name: (folded == key)[codes] for key, name in spellings.items()}
