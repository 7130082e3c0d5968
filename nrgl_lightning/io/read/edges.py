"""Edge tables, as one adjacency per relation, with their times and amounts."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from nrgl_lightning.data.adjacency import Adjacency
from nrgl_lightning.data.graph import DEFAULT_RELATION
from nrgl_lightning.data.schema import Schema
from nrgl_lightning.errors import InputError, Problems, option
from nrgl_lightning.io.read.codebook import NO_CODE, Codebook
from nrgl_lightning.io.read.sheet import Sheet
from nrgl_lightning.io.tables.limits import MAX_RELATIONS
from nrgl_lightning.io.tables.spelling import ALWAYS_EMPTY, fold, listing, quote
from nrgl_lightning.io.tables.table import TableColumn


@dataclass
class EdgeRows:
    """What one edge table holds."""

    sheet: Sheet
    part: int  # the node table that it belongs to: 0 for the main one, and from 1 for those of the history
    ends: list[TableColumn] = field(default_factory=list)
    codes: list[np.ndarray] = field(default_factory=list)  # the codes of the ids at each end
    masks: dict[str, np.ndarray] = field(default_factory=dict)  # each relation's rows
    ticks: np.ndarray | None = None
    amount: np.ndarray | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def is_matrix(self) -> bool:
        """Whether its ends are the node table's row numbers, and not ids."""
        return self.sheet.table.matrix_size is not None

    def read_ends(self, ids: Codebook, nodes_origin: str) -> None:
        """Look the ends up among the ids."""
        self.codes = [ids.codes(cells) for cells in self.ends]
        unknown = np.any([codes == NO_CODE for codes in self.codes], axis=0)
        if not unknown.any():
            return
        share = f"{unknown.sum():,} of {len(unknown):,} edges"
        if self.sheet.spelling.drop_unknown_edges:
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


def read_edges(sheet: Sheet, part: int, schema: Schema, problems: Problems) -> EdgeRows:
    """Read as much of an edge table as can be read, and add what is wrong to `problems`."""
    table = sheet.table
    edges = EdgeRows(sheet, part, notes=list(table.notes))
    for role in ("source", "target"):
        with problems.collect():
            edges.ends.append(table.require_role(role, getattr(schema.edges, role)))
    used = list(edges.ends)
    with problems.collect():
        kinds = sheet.find(schema.edges.relation)
        used += [kinds] if kinds else []
        edges.masks = _relation_masks(kinds) if kinds else {DEFAULT_RELATION: np.ones(table.num_rows, bool)}
    rules = schema.edges.transfers
    for role, column in (("time", rules.time_column), ("amount", rules.amount_column)) if rules else ():
        if column is None:
            continue
        with problems.collect():
            cells = table.require(
                column.name, f"The {role} of each edge is needed, as the other edges had one: add or rename it."
            )
            remedy = f"{role.title()}s are {column.kind}s here. Correct it or leave it empty."
            if role == "time" and rules and rules.clock:
                edges.ticks = sheet.times(cells, column, remedy).ticks(rules.clock)
            else:
                edges.amount = sheet.values(cells, column, remedy)[1]
            used.append(cells)
            edges.notes.append(f"Read {quote(cells.name)} as the {role} of each edge.")
    if unused := [quote(cells.name) for cells in table.columns if cells.name and cells not in used]:
        edges.notes.append(f"Edge columns that are not used: {listing(unused)}.")
    return edges


def edge_relations(
    tables: Sequence[EdgeRows], nodes_by_id: Callable[[EdgeRows], np.ndarray], num_nodes: int
) -> dict[str, Adjacency]:
    """The relations of all edge tables. `nodes_by_id` gives, for a table, the node of each id's code."""
    spellings: dict[str, str] = {}
    parts = defaultdict(list)
    for edges in tables:
        nodes = nodes_by_id(edges)
        for name, mask in edges.masks.items():
            source, target = (nodes[codes[mask]] for codes in edges.codes)
            spelling = spellings.setdefault(fold(name), name)
            parts[spelling].append(Adjacency.from_edges(source, target, num_nodes, edges.sheet.table.origin))
    return {name: found[0] if len(found) == 1 else Adjacency.union(found, num_nodes) for name, found in parts.items()}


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
