"""All tables that make one data set."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from nrgl_lightning.errors import InputError, Problems, option
from nrgl_lightning.io.locations import listed_sources
from nrgl_lightning.io.read.sheet import Sheet
from nrgl_lightning.io.related.entries import entries_of, sources_of
from nrgl_lightning.io.table_options import TableOptions
from nrgl_lightning.io.tables.folders import files_of, locate
from nrgl_lightning.io.tables.spelling import fold_name
from nrgl_lightning.io.tables.table import Table
from nrgl_lightning.io.tables.workspace import Workspace

STRETCHES = 50
LABEL_FILE_KEYS = ("id", "label", "label_time")


@dataclass
class Sheets:
    """The loaded tables.

    Args:
        nodes: The node table, and then those of its history.
        edges: Each edge table, with the place in `nodes` of the table that it belongs to.
        labels: The tables of label events.
        has_edges: Whether the node table was given an edge table, even one that could not be loaded.
        unread: A line on the other tables in the node table's folder, if there are any.
        notes: Lines for the summary.
        other_ids: For tables that join a state: gives those of some words that are ids there. Labels may come later.
        whole: The tables that these are `stretches` of.
    """

    nodes: list[Sheet] = field(default_factory=list)
    edges: list[tuple[Sheet, int]] = field(default_factory=list)
    labels: list[Sheet] = field(default_factory=list)
    has_edges: bool = False
    unread: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    other_ids: Callable[[Collection[str]], list[bytes]] | None = None
    whole: "Sheets | None" = None

    @property
    def main(self) -> Sheet:
        """The node table, whose rows are learned from or scored."""
        return self.nodes[0]

    @property
    def edge_sheets(self) -> list[Sheet]:
        """The edge tables."""
        return [sheet for sheet, _ in self.edges]

    @property
    def names_rows(self) -> bool:
        """Whether other tables name the rows by their ids."""
        by_id = [sheet.table.matrix_size is None for sheet in self.edge_sheets] or [self.has_edges]
        return bool(self.labels) or any(by_id)

    def stretches(self, size: int) -> "Sheets":
        """The tables with about `size` rows of each node table, in stretches from its first row to its last."""
        nodes = []
        for sheet in self.nodes:
            count = sheet.table.num_rows
            length = min(max(size // STRETCHES, 1), count)
            rows = np.unique(np.linspace(0, count - length, STRETCHES, dtype=int)[:, None] + np.arange(length))
            nodes.append(Sheet(sheet.table.take(rows), sheet.spelling))
        return replace(self, nodes=nodes, whole=self)

    def ids_among(self, words: Collection[str], id: str | None) -> list[bytes]:
        """The `words` that are in the column `id` of any node table, or are `other_ids`."""
        found = self.other_ids(words) if self.other_ids else []
        for sheet in (self.whole or self).nodes:
            if cells := sheet.find(id):
                query = f"SELECT DISTINCT {cells.text} FROM {sheet.table.sql} WHERE {cells.text} IN (SELECT unnest(?))"
                found += [word.encode() for (word,) in sheet.table.database.execute(query, [[*words, ""]]).fetchall()]
        return found

    def keep(self, id: str, rows: np.ndarray | None) -> None:
        """Count a row once if it has an `id` and stands in several parts of a table. Then keep only any `rows`."""
        for sheet in self.nodes:
            if fold_name(id) in sheet.table.by_name:
                sheet.table = sheet.without_repeats
        if rows is not None:
            self.main.table = self.main.table.take(rows)


def load_sheets(
    space: Workspace,
    sources: dict[str, Any],
    options: TableOptions,
    keys: Sequence[str],
    needed: Collection[str],
    problems: Problems,
) -> Sheets:
    """Load every table. What is wrong is added to `problems`, and stops the run if there is no node table.

    Args:
        space: Where to load them.
        sources: What the user gave as `source`, `edges`, `history`, `labels` and `related`.
        options: How their cells are spelled.
        keys: The names by which a node table's header is known.
        needed: The columns that every node table must have, if those are settled.
        problems: The problems so far.
    """
    label_tables = [locate(source).nodes for source in listed_sources(sources["labels"])]
    others = [*label_tables, *(locate(source).nodes for source in sources_of(entries_of(sources["related"])))]
    located = locate(sources["source"], sources["edges"], [path for one in others for path in files_of(one)])
    sheets = Sheets(has_edges=located.edges is not None, unread=located.unread_note("data.edges"))
    with problems.collect():
        table = space.load(located.nodes, "nodes", keys)
        if table.num_rows == 0:
            raise InputError(f"{table.origin}: has a header but no rows. Export it again.")
        sheets.nodes.append(Sheet(table, options))
    if located.edges is not None:
        with problems.collect():
            sheets.edges.append((Sheet(space.load(located.edges, "edges", ends=options.ends), options), 0))
    if not sheets.nodes:
        problems.stop()

    keys = [*keys, *sheets.main.table.by_name]
    for number, source in enumerate(listed_sources(sources["history"]), 1):
        with problems.collect():
            _add_history(sheets, space, source, "history" if number == 1 else f"history {number}", keys, needed)
    sheets.edges = [(sheet, min(part, len(sheets.nodes) - 1)) for sheet, part in sheets.edges]
    if sheets.has_edges and len(sheets.nodes) > 1 and len(sheets.edges) == 1:
        sheets.notes.append(f"The history has no edge table. If it has edges, add them to {option('data.history')}.")

    for number, source in enumerate(label_tables, 1):
        with problems.collect():
            name = "labels" if number == 1 else f"labels {number}"
            sheets.labels.append(Sheet(space.load(source, name, [*LABEL_FILE_KEYS, *keys]), options))
    return sheets


def _add_history(
    sheets: Sheets, space: Workspace, source: Any, name: str, keys: Sequence[str], needed: Collection[str]
) -> None:
    """Load one source of the history as a node table, an edge table or both. Edges belong to the last node table."""
    options = sheets.main.spelling
    located = locate(source)
    sheets.notes += located.unread_note("data.history")
    table = space.load(located.nodes, name, keys, options.ends)
    edges = [] if located.edges is None else [space.load(located.edges, name, ends=options.ends)]
    if _holds_edges(table, sheets.main.table, needed, options):
        edges.insert(0, table)
    elif table.num_rows:
        sheets.nodes.append(Sheet(table, options))
    sheets.edges += [(Sheet(table, options), max(len(sheets.nodes) - 1, 1)) for table in edges]


def _holds_edges(table: Table, main: Table, needed: Collection[str], options: TableOptions) -> bool:
    """Whether a table has the source and the target column, and not the node table's columns."""
    ends = set(map(fold_name, options.ends))
    if not ends <= table.by_name.keys():
        return False
    if not ends <= main.by_name.keys():
        return True
    others = set(map(fold_name, needed or main.by_name)) - ends
    return 2 * len(others & table.by_name.keys()) < len(others)
