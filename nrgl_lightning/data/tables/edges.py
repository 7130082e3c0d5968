"""The edge table, as one adjacency per relation."""

import unicodedata

import numpy as np

from nrgl_lightning.data.adjacency import Adjacency
from nrgl_lightning.data.graph import DEFAULT_RELATION
from nrgl_lightning.data.tables.limits import MAX_RELATIONS
from nrgl_lightning.data.tables.options import TableOptions
from nrgl_lightning.data.tables.roles import check_distinct
from nrgl_lightning.data.tables.spelling import ALWAYS_EMPTY, fold, listing, quote
from nrgl_lightning.data.tables.table import Table, TableColumn
from nrgl_lightning.errors import InputError


def read_edges(table: Table, ids: TableColumn, options: TableOptions) -> tuple[dict[str, Adjacency], list[str]]:
    """The relations among the nodes that `ids` names, and lines for the summary."""
    ends = [table.require_role("source", options.source_column), table.require_role("target", options.target_column)]
    given = options.relation_column
    kinds = table.require_role("relation", given) if given else table.find("relation")
    used = [*ends, kinds] if kinds else ends
    check_distinct(dict(zip(("the source", "the target", "the relation"), used, strict=False)))

    source, target = (_node_numbers(cells, ids, options.drop_unknown_edges) for cells in ends)
    known = (source >= 0) & (target >= 0)
    masks = _relation_masks(kinds) if kinds else {DEFAULT_RELATION: known}
    relations = {
        name: Adjacency.from_edges(source[mask & known], target[mask & known], ids.table.num_rows, table.origin)
        for name, mask in masks.items()
    }
    notes = list(table.notes)
    if unused := [quote(cells.name) for cells in table.columns if cells.name and cells not in used]:
        notes.append(f"Edge columns that are not used: {listing(unused)}.")
    if not known.all():
        notes.append(f"Dropped {(~known).sum():,} of {len(known):,} edges, which name an unknown id.")
    return relations, notes


def _node_numbers(cells: TableColumn, ids: TableColumn, allow_unknown: bool) -> np.ndarray:
    """The row of the node table that each cell names, or -1."""
    query = (
        f"SELECT edge, node FROM (SELECT rowid AS edge, {cells.text} AS id FROM {cells.table.sql}) "
        f"JOIN (SELECT rowid::INTEGER AS node, {ids.text} AS id FROM {ids.table.sql}) USING (id)"
    )
    matches = cells.table.database.execute(query).fetchnumpy()
    numbers = np.full(cells.table.num_rows, -1, np.int32)
    numbers[np.asarray(matches["edge"])] = matches["node"]
    if not allow_unknown:
        cells.refuse(
            numbers < 0, f"is not an id in {ids.table.origin}. Add the node, or set --data.drop_unknown_edges true."
        )
    return numbers


def _relation_masks(cells: TableColumn) -> dict[str, np.ndarray]:
    """Each relation's rows. A name that is spelled in several ways keeps its commonest spelling."""
    if (distinct := cells.count_distinct()[0]) > MAX_RELATIONS:
        raise InputError(
            f"{cells.table.origin}, column {quote(cells.name)}: has {distinct:,} relations, over the "
            f"limit of {MAX_RELATIONS}. Merge some, or choose another --data.relation_column."
        )
    words, codes = cells.encode()
    folded = np.array([fold(word) for word in words], str)
    cells.refuse(np.isin(folded, list(ALWAYS_EMPTY))[codes], "names no relation. Fill it in, or remove the row.")
    spellings: dict[str, str] = {}
    for i in np.lexsort((folded != np.array(words, str), -np.bincount(codes))):  # the plainest wins a tie
        spellings.setdefault(folded[i], unicodedata.normalize("NFC", words[i]))
    return {name: (folded == key)[codes] for key, name in spellings.items()}
