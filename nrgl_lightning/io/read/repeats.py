"""Frames in which an id stands on several rows, as in a bootstrap sample."""

from collections.abc import Collection
from typing import Any

import numpy as np

from nrgl_lightning.io.tables.frames import take_rows, with_column
from nrgl_lightning.io.tables.spelling import fold_name
from nrgl_lightning.io.tables.workspace import workspace


def with_distinct_ids(frame: Any, names: Collection[str], id: str | None) -> tuple[Any, np.ndarray | slice]:
    """A frame whose ids all differ, and for each row of `frame` its row there.

    Equal rows with one id are one node. A row that has another row's id, but not its cells, gets an id of its own.

    Args:
        frame: A data frame or `NamedColumns`.
        names: Its columns' names.
        id: The name of the column of ids, which it may lack.
    """
    name = next((name for name in names if fold_name(name) == fold_name(id or "")), None)
    if not name:
        return frame, slice(None)
    with workspace() as space:
        table = space.load(frame, "nodes")
        cells = table.require_role("id", name)
        distinct, filled = cells.count_distinct()
        if distinct == filled:
            return frame, slice(None)
        every_cell = ", ".join(column.sql for column in table.columns)
        query = (
            f"SELECT min(rowid) OVER (PARTITION BY {every_cell}) AS original, "
            f"min(rowid) OVER (PARTITION BY {cells.sql}) AS owner FROM {table.sql} ORDER BY rowid"
        )
        first = table.database.execute(query).fetchnumpy()
        kept, places = np.unique(first["original"], return_inverse=True)
        borrowers = kept[first["owner"][kept] != kept]
        if len(borrowers):
            ids = cells.fetch(f"coalesce({cells.text}, '')")
            ids[borrowers] = [f"{ids[row]} (row {row + 1})" for row in borrowers]
            frame = with_column(frame, name, ids)
    return take_rows(frame, kept), places
