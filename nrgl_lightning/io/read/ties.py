"""The order of a log's rows with equal times, which decides who is read where only some fit in `max_links`."""

from collections.abc import Iterable, Mapping, Sequence
from hashlib import md5

import numpy as np

from nrgl_lightning.data.columns import Column
from nrgl_lightning.data.content import feature_hash, mix, mixed, text_hash
from nrgl_lightning.data.graph import NO_ENTITY, Graph
from nrgl_lightning.utils.compiled import compiled


def graph_ties(graph: Graph, has_ids: bool) -> np.ndarray:
    """Uint64 [N, 4], by which `Stack.time_order` sorts the rows of one time. The graph must be as it was read.

    They are hashes of the rounded features, the `link_by` values, the exact features and the id. So ids only order
    rows that are otherwise equal, and labels and related tables never count.
    """
    links = np.zeros(graph.num_nodes, np.uint64)
    for name, codes in graph.entities.items():
        used, places = np.unique(np.append(NO_ENTITY, codes), return_inverse=True)
        links += value_hashes(name, graph.entity_keys[name][used[1:]])[places[1:] + NO_ENTITY]
    ids = _md5(graph.ids.tolist()) if has_ids else np.zeros(graph.num_nodes, np.uint64)
    columns = _own(graph.columns)
    x = graph.x[:, : len(columns)]
    return np.column_stack([feature_hash(x, columns), links, feature_hash(x, columns, exact=True), ids])


def value_hashes(name: str, keys: np.ndarray) -> np.ndarray:
    """A uint64 for each key of the `link_by` column `name`, and a last one for NO_ENTITY."""
    return mix(_md5([*keys.tolist(), None]) ^ text_hash(name))


class RowTies:
    """`graph_ties` for one row at a time, over all of its columns at once.

    Args:
        columns: The features.
        link_by: The names of the entities.
    """

    def __init__(self, columns: Sequence[Column], link_by: Sequence[str]) -> None:
        columns = _own(columns)
        self.places = {column.name: place for place, column in enumerate(columns)}
        self.column_hashes = np.array([text_hash(column.name) for column in columns], np.uint64)
        self.link_hashes = np.array(list(map(text_hash, link_by)), np.uint64)

    def of(self, x: np.ndarray, words: Mapping[str, str], keys: Iterable[bytes | None], id: bytes | None) -> np.ndarray:
        """Uint64 [4], from a row's features [F], the text of its categories, its entities' keys and its id."""
        x = x[: len(self.places)]
        with np.errstate(over="ignore"):
            bits = (np.array([x.astype(np.float32), x]) + 0.0).view(np.uint64)  # as by `float_bits`, if filled
        for name in words.keys() & self.places.keys():
            bits[:, self.places[name]] = text_hash(words[name])
        return _summed(bits ^ self.column_hashes, x, _md5([*keys, id]), self.link_hashes)


@compiled
def _summed(cells: np.ndarray, x: np.ndarray, digests: np.ndarray, link_hashes: np.ndarray) -> np.ndarray:
    """The four ties, from a row's rounded and exact `cells` [2, F], and the `digests` of its keys and its id."""
    ties = np.zeros(4, np.uint64)
    for column in range(len(x)):
        if not np.isnan(x[column]):
            ties[0] += mixed(cells[0, column])
            ties[2] += mixed(cells[1, column])
    for column in range(len(link_hashes)):
        ties[1] += mixed(digests[column] ^ link_hashes[column])
    ties[3] = digests[-1]
    return ties


def _own(columns: Sequence[Column]) -> list[Column]:
    """The main table's own columns, which come first."""
    return [column for column in columns if column.table is None]


def _md5(values: Iterable[bytes | None]) -> np.ndarray:
    """The first 64 bits of each value's MD5, or 0 for None."""
    digests = (bytes(8) if value is None else md5(value, usedforsecurity=False).digest()[:8] for value in values)
    return np.frombuffer(b"".join(digests), ">u8").astype(np.uint64)
