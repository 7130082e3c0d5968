"""A relation between the rows that share a value, such as a device or a card."""

import numpy as np

from nrgl_lightning.data.adjacency import Adjacency
from nrgl_lightning.data.tables.table import TableColumn


def link_rows(cells: TableColumn, ids: TableColumn, max_links: int, time: np.ndarray | None) -> Adjacency:
    """Seat the rows that share a value in a ring, and link each to the `max_links` nearest.

    A group of up to `max_links + 1` rows is a clique. Seats follow a hash of the value and the id, so they
    depend neither on row order nor on how ids sort, and two columns give a row different neighbours.

    With `time`, rows are seated in its order and the ring stays open, so that no row has a say in the links
    among earlier ones.
    """
    rows, size, seat = _rings(cells, ids)
    if time is None:
        reach = np.where(size <= max_links + 1, size // 2, max_links // 2)
    else:
        rows = rows[np.lexsort((time[rows], np.cumsum(seat == 0)))]
        reach = np.minimum(size - 1 - seat, max_links // 2)
    sources, targets = [rows[:0]], [rows[:0]]
    for step in range(1, reach.max(initial=0) + 1):
        here = np.flatnonzero(reach >= step)
        wraps = seat[here] + step >= size[here]
        sources.append(rows[here])
        targets.append(rows[here + step - wraps * size[here]])
    table = cells.table
    return Adjacency.from_edges(np.concatenate(sources), np.concatenate(targets), table.num_rows, table.origin)


def _rings(cells: TableColumn, ids: TableColumn) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows that have a value, ring after ring, each with its ring's size and its seat there."""
    query = (
        "SELECT node, dense_rank() OVER (ORDER BY value) AS ring FROM ("
        f"SELECT rowid::INTEGER AS node, nfc_normalize({cells.text}) AS value, {ids.text} AS id "
        f"FROM {cells.table.sql} WHERE {cells.filled}) ORDER BY ring, md5(value || ':' || id)"
    )
    seated = cells.table.database.execute(query).fetchnumpy()
    ring = np.asarray(seated["ring"])
    sizes = np.bincount(ring)
    starts = np.cumsum(sizes) - sizes
    return np.asarray(seated["node"]), sizes[ring], np.arange(len(ring)) - starts[ring]
