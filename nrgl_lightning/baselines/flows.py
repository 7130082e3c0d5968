"""The columns that a fraud team would make from its transfers, for the peer "trees on flows".

They are written in SQL, and share no code with the model's own `features/flows.py`.
"""

import numpy as np

from nrgl_lightning.data.adjacency import Adjacency
from nrgl_lightning.data.events import NEVER
from nrgl_lightning.data.graph import Graph

_QUERY = f"""
WITH timed AS (SELECT * REPLACE (nullif(ticks, {NEVER}) AS ticks, nullif(amount, 'nan') AS amount) FROM transfers),
sides AS (
    SELECT source AS node, target AS partner, 'out' AS side, ticks, amount FROM timed
    UNION ALL SELECT target, source, 'in', ticks, amount FROM timed
),
flows AS (
    SELECT node, side, count(*) AS transfers, count(DISTINCT partner) AS partners,
        fsum(amount ORDER BY amount) AS total, median(amount) AS middle, min(amount) AS least, max(amount) AS most,
        min(ticks) AS start, max(ticks) AS stop
    FROM sides GROUP BY node, side
)
SELECT
    coalesce(i.transfers, 0), coalesce(i.partners, 0), i.total, i.middle, i.least, i.most, (i.stop - i.start) / $unit,
    coalesce(o.transfers, 0), coalesce(o.partners, 0), o.total, o.middle, o.least, o.most, (o.stop - o.start) / $unit,
    (o.start - i.start) / $unit, (o.stop - i.stop) / $unit
FROM range($num_nodes) AS nodes(node)
LEFT JOIN (FROM flows WHERE side = 'in') AS i ON i.node = nodes.node
LEFT JOIN (FROM flows WHERE side = 'out') AS o ON o.node = nodes.node
ORDER BY nodes.node
"""


def flow_table(graph: Graph) -> np.ndarray:
    """Float32 [N, 48], or [N, 0] for a graph without transfers. NaN is unknown.

    For what a node received and then for what it sent: the count, the partners, the sum, the median, the smallest and
    the largest amount, and the active span. Then the lags from its first receipt to its first sending, and from its
    last to its last. These 16 columns are followed by their means over its payers, and over its payees.
    """
    import duckdb

    transfers = graph.transfers
    if transfers is None:
        return np.empty((graph.num_nodes, 0), np.float32)
    rows = {
        "source": transfers.source,
        "target": transfers.target,
        "ticks": np.full(len(transfers), NEVER) if transfers.ticks is None else transfers.ticks,
        "amount": np.full(len(transfers), np.nan) if transfers.amount is None else transfers.amount,
    }
    unit = transfers.rules.clock.ticks_per_unit if transfers.rules.clock else 1
    with duckdb.connect() as database:
        database.execute("SET enable_progress_bar = false")
        database.register("transfers", rows)
        columns = database.execute(_QUERY, {"unit": unit, "num_nodes": graph.num_nodes}).fetchnumpy()
    own = np.column_stack([np.ma.filled(values.astype(np.float64), np.nan) for values in columns.values()])
    payers = Adjacency.from_edges(transfers.target, transfers.source, graph.num_nodes, graph.origin, directed=True)
    payees = Adjacency.from_edges(transfers.source, transfers.target, graph.num_nodes, graph.origin, directed=True)
    return np.hstack([own, payers.mean(own), payees.mean(own)], dtype=np.float32)
