"""The node table and its history as one table, in which each row counts once."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from nrgl_lightning.data.columns import Column
from nrgl_lightning.data.content import feature_hash, id_hash, mix
from nrgl_lightning.data.events import NEVER
from nrgl_lightning.data.graph import NORMAL
from nrgl_lightning.data.schema import Schema
from nrgl_lightning.errors import option
from nrgl_lightning.io.read.codebook import NO_CODE, Codebook
from nrgl_lightning.io.read.labels import ABSENT
from nrgl_lightning.io.read.nodes import NodeRows
from nrgl_lightning.io.read.queries import first_of_group, occurrence, sorted_by
from nrgl_lightning.io.read.ties import value_hashes
from nrgl_lightning.io.tables.table import TableColumn


class Stack:
    """The rows of all node tables, one table below the other, and the nodes that they make.

    A row that stands in several tables is one node. The node table's version counts, or else the last listed one.

    Args:
        parts: The node table, and then those of its history.
        schema: What they were read by.
        id_codes: The code of each row's id, if there are several tables or any edges, and the node table has ids.

    Attributes:
        rows: Each node's row. The node table's rows come first.
        node: Each row's node.
    """

    def __init__(self, parts: Sequence[NodeRows], schema: Schema, id_codes: np.ndarray | None) -> None:
        self.parts = parts
        self.schema = schema
        self.id_codes = id_codes
        self.database = parts[0].sheet.table.database
        self.part = np.repeat(np.arange(len(parts), dtype=np.int32), [rows.num_rows for rows in parts])
        self.has_ids = all(rows.id_cells for rows in parts)
        self.columns, self.x = _features(parts)
        self.ticks = self.gather("ticks", NEVER)
        self.precedence = np.where(self.part == 0, 0, len(parts) - self.part)  # the least comes first
        self.rows = self.node = np.arange(len(self.part))
        if len(parts) > 1:
            winner = self._winners()
            is_node = winner == self.rows
            self.rows, self.node = np.flatnonzero(is_node), (np.cumsum(is_node) - 1)[winner]

    def gather(self, name: str, empty: float) -> np.ndarray:
        """A field of `NodeRows` for every row, with `empty` in the rows of a table that lacks it."""
        arrays = [getattr(rows, name) for rows in self.parts]
        sizes = [rows.num_rows for rows in self.parts]
        return np.concatenate([np.full(n, empty) if own is None else own for own, n in zip(arrays, sizes, strict=True)])

    def of_nodes(self, values: np.ndarray) -> np.ndarray:
        """Each node's value, given each row's."""
        return values if len(self.rows) == len(values) else values[self.rows]

    def labels(self) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """Each node's cell of the label column, that label's own time, and whether it is verified.

        They come from the foremost of its rows that has them, so a blank never erases a label.
        """
        labels = np.concatenate([rows.labels.labels for rows in self.parts])
        ticks = np.concatenate([rows.labels.ticks for rows in self.parts])
        verified = None if all(rows.verified is None for rows in self.parts) else self.gather("verified", False)
        if len(self.rows) == len(labels):
            return labels, ticks, verified
        says_less = (labels < NORMAL).astype(np.int8) + (labels == ABSENT)
        chosen = labels[first_of_group(self.database, [self.node], [says_less, self.precedence])]
        agrees = labels == chosen
        dated = first_of_group(self.database, [self.node], [~agrees, ticks == NEVER, self.precedence])
        if verified is not None:
            verified = np.bincount(self.node, verified & agrees) > 0
        return chosen[self.rows], ticks[dated[self.rows]], verified

    def ids(self) -> np.ndarray:
        """Each node's id. A row of history whose id is missing or already taken is named after its place."""
        ids = self.of_nodes(self.gather("ids", 0))
        if len(self.parts) == 1:
            return ids
        codes = np.full(len(ids), NO_CODE) if self.id_codes is None else self.id_codes[self.rows]
        is_taken = np.ones(len(ids), bool)
        is_taken[np.unique(codes, return_index=True)[1]] = False
        renamed = np.flatnonzero((self.part[self.rows] > 0) & (is_taken | (codes == NO_CODE)))
        if not len(renamed):
            return ids
        places = (renamed - self.parts[0].num_rows).astype(bytes)
        names = np.strings.add(np.strings.add(ids[renamed], b" (history row "), np.strings.add(places, b")"))
        ids = ids.astype(f"S{max(ids.itemsize, np.strings.str_len(names).max())}")
        ids[renamed] = names
        return ids

    def nodes_by_id(self, part: int) -> np.ndarray:
        """The node that each id's code stands for, in an edge table that belongs to the node table number `part`.

        A reused id stands for its row in that table, or else in the foremost table. Within a table, the latest wins.
        """
        assert self.id_codes is not None
        chosen = self.rows
        if len(self.parts) > 1:
            order = [self.part != part, self.precedence, np.where(self.ticks == NEVER, NEVER, -self.ticks)]
            chosen = first_of_group(self.database, [self.id_codes], order)
        has_id = self.id_codes != NO_CODE
        nodes = np.empty(self.id_codes.max() + 1, np.int32)
        nodes[self.id_codes[has_id]] = self.node[chosen[has_id]]
        return nodes

    @cached_property
    def entities(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """For each entity, every row's code and every code's key. The two parties share their codes."""
        names = self.schema.entities
        parties = list(self.schema.parties)
        found = {}
        for group in [[name] for name in names if name not in parties] + ([parties] if parties else []):
            codebook = Codebook([rows.entities[name] for name in group for rows in self.parts], links=True)
            keys = codebook.entity_keys()
            for name in group:
                found[name] = np.concatenate([codebook.codes(rows.entities[name]) for rows in self.parts]), keys
        return {name: found[name] for name in names}

    @cached_property
    def join_keys(self) -> dict[str, np.ndarray]:
        """Every row's key in each column that leads to a related table."""
        names = self.parts[0].join_keys
        return {name: np.concatenate([rows.join_keys[name].values for rows in self.parts]) for name in names}

    @cached_property
    def time_order(self) -> np.ndarray:
        """The nodes sorted by time, then by the hashes that `ties.graph_ties` describes."""
        keys = [self.ticks, self._feature_hash, self._link_hash, feature_hash(self.x, self.columns, exact=True)]
        if self.has_ids:
            keys.append(
                np.concatenate([_md5(rows.id_cells, rows.id_cells.text) for rows in self.parts if rows.id_cells])
            )
        return sorted_by(self.database, list(map(self.of_nodes, keys)))

    def ring_order(self, name: str) -> np.ndarray:
        """The nodes sorted by a hash of their entity and their id, or their content if they have no ids.

        The order thus depends neither on the rows' places nor on how ids sort, and differs from entity to entity.
        """
        if self.has_ids:
            pairs = [(rows.entities[name], rows.id_cells) for rows in self.parts if rows.id_cells]
            hashes = [_md5(ids, f"nfc_normalize({cells.text}) || ':' || {ids.text}") for cells, ids in pairs]
            keys = [np.concatenate(hashes), self.ticks]
        else:
            seats = mix(mix(self._feature_hash + self._link_hash) ^ self._value_hashes[name])
            keys = [seats, feature_hash(self.x, self.columns, exact=True)]
        return sorted_by(self.database, list(map(self.of_nodes, keys)))

    def _winners(self) -> np.ndarray:
        """For each row, the row that counts in its place. Rows match on their id or else their content, and time."""
        ids = self.id_codes if self.has_ids else None
        keys = [self._feature_hash, self._link_hash, *map(id_hash, self.join_keys.values())] if ids is None else [ids]
        has_times = all(rows.times for rows in self.parts)
        is_event = self.has_ids and not self.schema.reuses_ids
        if has_times and not is_event:
            keys.append(self.ticks)
        if ids is None:
            # Equal rows within one table are different events. The second of them matches the second in another table.
            keys.append(occurrence(self.database, [*keys, self.part]))
        winners = first_of_group(self.database, keys, [self.precedence])
        if is_event and has_times:
            self._require_one_time(winners)
        return winners

    def _require_one_time(self, winners: np.ndarray) -> None:
        differs = self.ticks != self.ticks[winners]
        if not differs.any():
            return
        starts = np.searchsorted(self.part, self.part)
        row = int(differs.argmax())
        other = int(winners[row])
        cells = self.parts[self.part[row]].id_cells
        table = self.parts[self.part[other]].sheet.table
        assert cells is not None
        raise cells.error(
            row - int(starts[row]),
            f"has another time in {table.where(other - int(starts[other]))}, but an id is one event "
            f"({differs.sum():,} rows are so). Remove the copies, or give both the same time. If ids start again in "
            f"each table, use {option('data.id_column', 'none')}.",
        )

    @cached_property
    def _feature_hash(self) -> np.ndarray:
        return feature_hash(self.x, self.columns)

    @cached_property
    def _link_hash(self) -> np.ndarray:
        """A hash of all entities of each row."""
        return sum(self._value_hashes.values(), np.zeros(len(self.part), np.uint64))

    @cached_property
    def _value_hashes(self) -> dict[str, np.ndarray]:
        return {name: value_hashes(name, keys)[codes] for name, (codes, keys) in self.entities.items()}


def _md5(cells: TableColumn, text: str) -> np.ndarray:
    """The first 64 bits of the MD5 of some SQL text in each row, or 0 for NULL."""
    return cells.fetch(f"coalesce(('0x' || left(md5({text}), 16))::UBIGINT, 0)")


def _features(parts: Sequence[NodeRows]) -> tuple[tuple[Column, ...], np.ndarray]:
    """The features of all tables, with the categories coded as in one table."""
    columns = list(parts[0].columns)
    if len(parts) == 1:
        return tuple(columns), parts[0].x
    x = np.concatenate([rows.x for rows in parts])
    blocks = np.split(x, np.cumsum([rows.num_rows for rows in parts[:-1]]))
    for index, column in enumerate(columns):
        if column.kind != "category":
            continue
        own = [rows.columns[index].categories for rows in parts]
        categories = tuple(sorted(set().union(*own)))
        code_of = {category: code for code, category in enumerate(categories)}
        for block, names in zip(blocks, own, strict=True):
            new_codes = np.array([*(code_of[name] for name in names), np.nan])
            block[:, index] = new_codes[np.nan_to_num(block[:, index], nan=-1).astype(int)]
        columns[index] = replace(column, categories=categories)
    return tuple(columns), x
