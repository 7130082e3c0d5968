"""A table of another system's scores."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from nrgl_lightning.data.columns import Column
from nrgl_lightning.data.dataset import Dataset
from nrgl_lightning.errors import InputError
from nrgl_lightning.io.read.ids import MAX_NAMED, NO_NODE, find_nodes
from nrgl_lightning.io.read.sheet import Sheet
from nrgl_lightning.io.table_options import TableOptions
from nrgl_lightning.io.tables.folders import locate
from nrgl_lightning.io.tables.frames import NamedColumns
from nrgl_lightning.io.tables.spelling import UNNAMED, listing, quote
from nrgl_lightning.io.tables.workspace import workspace

ID, SCORE = "id", "score"


def read_scores(source: Any, dataset: Dataset, nodes: np.ndarray, options: TableOptions) -> tuple[str, np.ndarray]:
    """What to call the table, and its score for each of `nodes`. It may have further rows, but lacks none.

    Its ids stand under `id` or under the data's own name for them. Its scores stand under `score`, or in its only
    other column.
    """
    graph, id_column = dataset.rows, dataset.schema.id
    ids = graph.ids[nodes]
    if isinstance(source, Mapping):
        source = NamedColumns("the scores", {name: np.array(list(map(str, values))) for name, values in source.items()})
    with workspace(options.encoding) as space:
        table = space.load(locate(source).nodes, "scores", [id_column or ID, ID, SCORE])
        sheet = Sheet(table, options)
        id_cells = sheet.find(id_column) or table.require(ID, "Call the column of ids that.")
        others = [cells for cells in table.columns if cells is not id_cells and not UNNAMED.fullmatch(cells.name)]
        cells = others[0] if len(others) == 1 else table.require(SCORE, "Call the column of scores that.")
        _, values = sheet.values(cells, Column(cells.name), "Give each row a number, higher for riskier.")
        if not graph.has_ids:
            is_beyond = find_nodes(sheet, id_cells, graph.ids) == NO_NODE
            id_cells.refuse(is_beyond, "is no row's number. The data has no ids, so number its rows from 0.")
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
    return table.origin, scores
