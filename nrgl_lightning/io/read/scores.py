"""A table of another system's scores."""

from typing import Any

import numpy as np

from nrgl_lightning.data.columns import Column
from nrgl_lightning.errors import InputError
from nrgl_lightning.io.read.ids import MAX_NAMED, NO_NODE, find_nodes
from nrgl_lightning.io.read.sheet import Sheet
from nrgl_lightning.io.table_options import TableOptions
from nrgl_lightning.io.tables.folders import locate
from nrgl_lightning.io.tables.spelling import listing, quote
from nrgl_lightning.io.tables.workspace import workspace

ID, SCORE = "id", "score"


def read_scores(source: Any, ids: np.ndarray, id_column: str | None, options: TableOptions) -> np.ndarray:
    """Float64: the score of each of `ids`. The table may have further rows, but lacks none.

    Its ids stand under `id` or under the data's own `id_column`. Its scores stand under `score`, or in its only
    other column.
    """
    with workspace(options.encoding) as space:
        table = space.load(locate(source).nodes, "scores", [id_column or ID, ID, SCORE])
        sheet = Sheet(table, options)
        id_cells = sheet.find(id_column) or table.require(ID, "Call the column of ids that.")
        others = [cells for cells in table.columns if cells is not id_cells]
        cells = others[0] if len(others) == 1 else table.require(SCORE, "Call the column of scores that.")
        _, values = sheet.values(cells, Column(cells.name), "Give each row a number, higher for riskier.")
        places = find_nodes(sheet, id_cells, ids)
        is_used = (places != NO_NODE) & ~np.isnan(values)
        scores = np.full(len(ids), np.nan)
        scores[places[is_used]] = values[is_used]
        id_cells.refuse(is_used & (scores[places] != values), "has two different scores. Keep one row for each id.")
    if len(lacking := ids[np.isnan(scores)]):
        named = listing([quote(one.decode()) for one in lacking], MAX_NAMED)
        raise InputError(
            f"{table.origin}: has no score for {len(lacking):,} of the {len(ids):,} compared rows: {named}. "
            "Add them. If it lists only alerts, give all other rows a lower score."
        )
    return scores
