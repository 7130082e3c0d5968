"""A SciPy sparse matrix as an edge table. Its rows and columns are the node table's rows, in order."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from nrgl_lightning.errors import InputError
from nrgl_lightning.io.tables.table import Table


def load_matrix(table: Table, matrix: Any, ends: Sequence[str]) -> None:
    """Fill `table` with an edge for each entry that is not 0. Entries other than 1 give it a column `weight`."""
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"{table.origin}: has the shape {matrix.shape}. Give it a row and a column for each node.")
    entries = matrix.tocsr(copy=True)
    entries.sum_duplicates()
    entries.eliminate_zeros()
    entries = entries.tocoo()
    columns = {"source": entries.row, "target": entries.col}
    if (entries.data != 1).any():
        columns["weight"] = entries.data.astype(float)
    table.database.register("matrix", columns)
    table.load(table.database.view("matrix"), [*ends, "weight"][: len(columns)])
    table.matrix_size = matrix.shape[0]


def matrix_ends(edges: Table, nodes: Table) -> tuple[np.ndarray, np.ndarray]:
    """The rows of `nodes` at the two ends of each edge, for an edge table that has a `matrix_size`."""
    if edges.matrix_size != nodes.num_rows:
        raise InputError(
            f"{edges.origin}: has {edges.matrix_size:,} rows and columns, but {nodes.origin} has {nodes.num_rows:,} "
            "rows. Give it a row and a column for each of those, in their order."
        )
    source, target = edges.columns[:2]
    return source.fetch(source.sql), target.fetch(target.sql)
