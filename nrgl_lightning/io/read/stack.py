"""The rows of the node table and of its history, one table below the other."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nrgl_lightning.data.columns import Column
from nrgl_lightning.data.content import feature_hash, mix
from nrgl_lightning.data.events import NEVER
from nrgl_lightning.io.read.codebook import Codebook
from nrgl_lightning.io.read.nodes import NodeRows
from nrgl_lightning.io.read.ties import value_hashes
from nrgl_lightning.io.tables.table import TableColumn


@dataclass(frozen=True, eq=False)
class _Link:
    """One `link_by` column of all tables."""

    codes: np.ndarray  # each row's
    keys: np.ndarray  # each code's


class Stack:
    """Each array here has a value for every row of every table. The node table comes first.

    A row that stands in two tables is here twice.
    """

    def __init__(self, parts: Sequence[NodeRows]) -> None:
        self.parts = parts
        self.main = parts[0]
        self.part = np.repeat(np.arange(len(parts), dtype=np.int32), [rows.num_rows for rows in parts])
        self.has_ids = all("id" in rows.roles.found for rows in parts)
        self.has_times = all(rows.time is not None for rows in parts)
        self.columns, self.x = _features(parts)

    def gather(self, name: str, empty: float) -> np.ndarray:
        """A field of `NodeRows`, with `empty` in the rows of a table that lacks it."""
        arrays = []
        for rows in self.parts:
            values = getattr(rows, name)
            arrays.append(np.full(rows.num_rows, empty) if values is None else values)
        return np.concatenate(arrays)

    @cached_property
    def time(self) -> np.ndarray:
        return self.gather("time", np.nan)

    @cached_property
    def ticks(self) -> np.ndarray:
        return self.gather("ticks", NEVER)

    @cached_property
    def feature_hash(self) -> np.ndarray:
        return feature_hash(self.x, self.columns)

    @cached_property
    def link_hash(self) -> np.ndarray:
        """A hash of all `link_by` values of each row."""
        return sum(self._value_hashes.values(), np.zeros(len(self.part), np.uint64))

    @cached_property
    def entities(self) -> dict[str, np.ndarray]:
        return {name: link.codes for name, link in self._links.items()}

    @cached_property
    def entity_keys(self) -> dict[str, np.ndarray]:
        return {name: link.keys for name, link in self._links.items()}

    @cached_property
    def time_order(self) -> np.ndarray:
        """The rows sorted by time, then by the hashes that `ties.graph_ties` describes."""
        keys = [self.ticks, self.feature_hash, self.link_hash, feature_hash(self.x, self.columns, exact=True)]
        if self.has_ids:
            ids = [rows.roles.found["id"] for rows in self.parts]
            keys.append(np.concatenate([_md5(cells, cells.text) for cells in ids]))
        return np.lexsort(keys[::-1])

    def ring_order(self, name: str) -> np.ndarray:
        """The rows sorted by a hash of their `link_by` value and their id, or their content if they have no ids.

        The order thus depends neither on the rows' places nor on how ids sort, and differs from column to column.
        """
        if not self.has_ids:
            seats = mix(mix(self.feature_hash + self.link_hash) ^ self._value_hashes[name])
            return np.lexsort((feature_hash(self.x, self.columns, exact=True), seats))
        hashes = []
        for rows in self.parts:
            cells = rows.roles.links[name]
            hashes.append(_md5(cells, f"nfc_normalize({cells.text}) || ':' || {rows.roles.found['id'].text}"))
        return np.lexsort((self.ticks, np.concatenate(hashes)))

    @cached_property
    def _value_hashes(self) -> dict[str, np.ndarray]:
        return {name: value_hashes(name, link.keys)[link.codes] for name, link in self._links.items()}

    @cached_property
    def _links(self) -> dict[str, _Link]:
        """Each `link_by` column. The two parties share their codes."""
        names = list(self.main.roles.links)
        parties = list(self.main.options.parties)
        groups = [[name] for name in names if name not in parties] + ([parties] if parties else [])
        links = {}
        for group in groups:
            codebook = Codebook([rows.roles.links[name] for name in group for rows in self.parts], links=True)
            keys = codebook.entity_keys()
            for name in group:
                columns = [rows.roles.links[name] for rows in self.parts]
                codes = np.concatenate(list(map(codebook.codes, columns)))
                links[name] = _Link(codes, keys)
        return {name: links[name] for name in names}


def _md5(cells: TableColumn, text: str) -> np.ndarray:
    """The first 64 bits of the MD5 of some SQL text in each row, or 0 for NULL."""
    return cells.fetch(f"coalesce(('0x' || left(md5({text}), 16))::UBIGINT, 0)")


def _features(parts: Sequence[NodeRows]) -> tuple[tuple[Column, ...], np.ndarray]:
    """The features of all tables, with the categories coded as in one table."""
    columns = list(parts[0].columns or ())
    if len(parts) == 1:
        return tuple(columns), parts[0].x
    x = np.concatenate([rows.x for rows in parts])
    blocks = np.split(x, np.cumsum([rows.num_rows for rows in parts[:-1]]))
    for index, column in enumerate(columns):
        if column.kind != "category":
            continue
        own = [(rows.columns or ())[index].categories for rows in parts]
        categories = tuple(sorted(set().union(*own)))
        code_of = {category: code for code, category in enumerate(categories)}
        for block, names in zip(blocks, own, strict=True):
            new_codes = np.array([*(code_of[name] for name in names), np.nan])
            block[:, index] = new_codes[np.nan_to_num(block[:, index], nan=-1).astype(int)]
        columns[index] = replace(column, categories=categories)
    return tuple(columns), x
