"""The rows of all edge tables as transfers."""

from collections.abc import Callable, Sequence

import numpy as np

from nrgl_lightning.data.content import float_bits
from nrgl_lightning.data.transfers import TransferRules, Transfers
from nrgl_lightning.io.read.edges import EdgeRows
from nrgl_lightning.io.read.queries import first_of_group, occurrence
from nrgl_lightning.io.tables.spelling import fold

DROPPED = -1  # in place of a relation, for a row that names an unknown id


def read_transfers(
    tables: Sequence[EdgeRows], nodes_by_id: Callable[[EdgeRows], np.ndarray], rules: TransferRules
) -> Transfers:
    """Join edge tables into one. A row that is in several counts once.

    Args:
        tables: The edge tables.
        nodes_by_id: For a table, the node of each id's code.
        rules: Those that they were read by.
    """
    names = list(dict.fromkeys(fold(name) for edges in tables for name in edges.masks))
    parts = [_columns(edges, nodes_by_id(edges), names) for edges in tables]
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    transfers = Transfers(
        source=columns["source"],
        target=columns["target"],
        ticks=columns.get("ticks"),
        amount=columns.get("amount"),
        relation=columns["relation"],
        relation_names=tuple(names),
        rules=rules,
    )
    if len(tables) == 1:
        return transfers
    # Equal rows within one table are different transfers. The second of them matches the second in another table.
    table = np.repeat(np.arange(len(parts)), [len(part["source"]) for part in parts])
    keys = [float_bits(values) if name == "amount" else values for name, values in columns.items()]
    database = tables[0].sheet.table.database
    first = first_of_group(database, [*keys, occurrence(database, [*keys, table])])
    return transfers.take(first == np.arange(len(transfers)))


def _columns(edges: EdgeRows, nodes: np.ndarray, names: list[str]) -> dict[str, np.ndarray]:
    relation = np.full(edges.sheet.table.num_rows, DROPPED, np.int16)
    for name, mask in edges.masks.items():
        relation[mask] = names.index(fold(name))
    kept = relation != DROPPED
    columns = {"source": nodes[edges.codes[0][kept]], "target": nodes[edges.codes[1][kept]], "relation": relation[kept]}
    if edges.ticks is not None:
        columns["ticks"] = edges.ticks[kept]
    if edges.amount is not None:
        columns["amount"] = edges.amount[kept]
    return columns
