"""Earlier rows as context: loading them, and joining them to the node table so that each row counts once."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from nrgl_lightning.data.events import NEVER
from nrgl_lightning.data.graph import NORMAL, UNLABELLED
from nrgl_lightning.errors import Problems
from nrgl_lightning.io.read.codebook import NO_CODE
from nrgl_lightning.io.read.links import changes, run_starts
from nrgl_lightning.io.read.stack import Stack
from nrgl_lightning.io.table_options import TableOptions
from nrgl_lightning.io.tables.folders import locate
from nrgl_lightning.io.tables.spelling import fold_name
from nrgl_lightning.io.tables.table import Table
from nrgl_lightning.io.tables.workspace import Workspace

NO_HISTORY = "none"


def history_sources(history: Any) -> list[Any]:
    """The sources that a `history` option names. None and `none` name none."""
    sources = list(history) if isinstance(history, list | tuple) else [history]
    return [source for source in sources if source is not None and not _is_none(source)]


def _is_none(source: Any) -> bool:
    return isinstance(source, str) and source.lower() == NO_HISTORY


@dataclass
class HistoryTables:
    """The tables of a history."""

    nodes: list[Table] = field(default_factory=list)
    edges: list[tuple[Table, int]] = field(default_factory=list)  # each with the number of node tables before it
    notes: list[str] = field(default_factory=list)


def load_history(
    space: Workspace, history: Any, main: Table, needed: Collection[str], options: TableOptions, problems: Problems
) -> HistoryTables:
    """Load each source of `history` as a node or an edge table. `needed` are the columns read from `main`."""
    tables = HistoryTables()
    for number, source in enumerate(history_sources(history), 1):
        with problems.collect():
            located = locate(source)
            tables.notes += located.unread_note("data.history")
            name = "history" if number == 1 else f"history {number}"
            table = space.load(located.nodes, name, [*options.node_keys(), *needed], options.ends)
            if _holds_edges(table, main, needed, options):
                tables.edges.append((table, len(tables.nodes)))
            elif table.num_rows:
                tables.nodes.append(table)
            if located.edges is not None:
                tables.edges.append((space.load(located.edges, name, ends=options.ends), len(tables.nodes)))
    return tables


def _holds_edges(table: Table, main: Table, needed: Collection[str], options: TableOptions) -> bool:
    """Whether a table has the source and the target column, and not the node table's columns."""
    ends = set(map(fold_name, options.ends))
    if not ends <= table.by_name.keys():
        return False
    if not ends <= main.by_name.keys():
        return True
    others = set(map(fold_name, needed)) - ends
    return 2 * len(others & table.by_name.keys()) < len(others)


@dataclass(frozen=True)
class Joined:
    """Which rows of a `Stack` are the nodes of the graph."""

    rows: np.ndarray  # each node's row. The node table's rows come first.
    node: np.ndarray  # each row's node

    def order(self, rows: np.ndarray) -> np.ndarray:
        """An order of all rows, as an order of the nodes."""
        return self.node[rows[self.rows[self.node[rows]] == rows]]


def join(stack: Stack, id_codes: np.ndarray | None) -> Joined:
    """Find the rows that stand in several tables. The node table's version counts, or else the last listed one."""
    everything = np.arange(len(stack.part))
    if len(stack.parts) == 1:
        return Joined(everything, everything)
    keys = [stack.ticks] if stack.has_times else []
    if stack.has_ids and id_codes is not None:
        keys.append(id_codes)
    else:
        # Equal rows within one table are different events. The second of them matches the second in another table.
        keys += [stack.feature_hash, stack.link_hash]
        keys.append(occurrence([*keys, stack.part]))
    winner = first_of_group(keys, _precedence(stack))
    kept = winner == everything
    return Joined(np.flatnonzero(kept), (np.cumsum(kept) - 1)[winner])


def joined_labels(stack: Stack, joined: Joined) -> tuple[np.ndarray, np.ndarray | None]:
    """Each node's label, from the foremost of its rows that has one, and whether that label is verified."""
    if len(stack.parts) == 1:
        return stack.main.labels, stack.main.verified
    blank = stack.gather("unreported", False)
    given = np.where(blank, UNLABELLED, stack.gather("labels", UNLABELLED))
    rows = _precedence(stack)
    rows = rows[given[rows] != UNLABELLED]
    nodes, first = np.unique(joined.node[rows], return_index=True)
    labels = np.full(len(joined.rows), UNLABELLED, np.int8)
    labels[joined.node[blank]] = NORMAL
    labels[nodes] = given[rows[first]]
    if all(part.verified is None for part in stack.parts):
        return labels, None
    verified = np.zeros(len(labels), bool)
    given[blank] = NORMAL
    verified[joined.node[stack.gather("verified", False) & (given == labels[joined.node])]] = True
    return labels, verified


def joined_label_ticks(stack: Stack, joined: Joined, labels: np.ndarray) -> np.ndarray:
    """The time of each node's label, from the foremost of its rows that has that label and a time for it; or NEVER."""
    ticks = stack.gather("label_ticks", NEVER)
    rows = _precedence(stack)
    fits = (ticks != NEVER) & (stack.gather("labels", UNLABELLED) == labels[joined.node])
    rows = rows[fits[rows]]
    nodes, first = np.unique(joined.node[rows], return_index=True)
    known = np.full(len(labels), NEVER)
    known[nodes] = ticks[rows[first]]
    return known


def joined_ids(stack: Stack, joined: Joined) -> np.ndarray:
    """Each node's id. A row of history whose id is missing or already taken is named after its place."""
    if len(stack.parts) == 1:
        return stack.main.ids
    ids = stack.gather("ids", 0)[joined.rows]
    part = stack.part[joined.rows]
    has_id = np.array(["id" in rows.roles.found for rows in stack.parts])
    keeps_id = np.zeros(len(ids), bool)
    keeps_id[np.unique(ids, return_index=True)[1]] = True
    renamed = np.flatnonzero((part > 0) & ~(keeps_id & has_id[part]))
    if not len(renamed):
        return ids
    places = (renamed - stack.main.num_rows).astype(bytes)
    names = np.strings.add(np.strings.add(ids[renamed], b" (history row "), np.strings.add(places, b")"))
    ids = ids.astype(f"S{max(ids.itemsize, np.strings.str_len(names).max())}")
    ids[renamed] = names
    return ids


def nodes_by_id(stack: Stack, joined: Joined, id_codes: np.ndarray, part: int) -> np.ndarray:
    """The node that each id's code stands for, in an edge table that belongs to the node table number `part`.

    A reused id stands for its row in that table, or else in the foremost table. Within a table, the latest row wins.
    """
    rows = _precedence(stack)
    rows = rows[id_codes[rows] != NO_CODE]
    rows = rows[np.argsort(stack.part[rows] != part, kind="stable")]
    first = np.unique(id_codes[rows], return_index=True)[1]
    return joined.node[rows[first]].astype(np.int32)


def history_note(stack: Stack, joined: Joined) -> str:
    added = len(joined.rows) - stack.main.num_rows
    repeated = len(stack.part) - len(joined.rows)
    note = f"History: {added:,} rows from {len(stack.parts) - 1} table(s) are context, and are not scored."
    return f"{note} {repeated:,} more stood in two tables, and count once." if repeated else note


def _precedence(stack: Stack) -> np.ndarray:
    """All rows: the node table's, and then those of the history, from its last table and its latest time."""
    if len(stack.parts) == 1:
        return np.arange(len(stack.part))
    latest_first = np.where(stack.ticks == NEVER, NEVER, -stack.ticks)
    return np.lexsort((latest_first, -stack.part, stack.part > 0))


def _grouped(keys: Sequence[np.ndarray], order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows of `order` with equal `keys` brought together, and for each place the place where its group starts."""
    rows = order[np.lexsort([key[order] for key in keys])]
    is_start = np.zeros(len(rows), bool)
    for key in keys:
        is_start |= changes(key[rows])
    return rows, run_starts(is_start)


def first_of_group(keys: Sequence[np.ndarray], order: np.ndarray) -> np.ndarray:
    """For each row, the first row in `order` that has the same `keys`."""
    rows, starts = _grouped(keys, order)
    first = np.empty_like(rows)
    first[rows] = rows[starts]
    return first


def occurrence(keys: Sequence[np.ndarray]) -> np.ndarray:
    """For each row, how many rows above it have the same `keys`."""
    places = np.arange(len(keys[0]))
    rows, starts = _grouped(keys, places)
    counts = np.empty_like(rows)
    counts[rows] = places - starts
    return counts
