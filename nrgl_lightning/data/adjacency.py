"""One relation's edges, as CSR arrays."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.sparse import coo_array, csr_array

from nrgl_lightning.errors import InputError
from nrgl_lightning.utils.arrays import ranges
from nrgl_lightning.utils.compiled import compiled

CHUNK_EDGES = 1 << 20  # bounds the memory that one sparse product takes


@dataclass(frozen=True)
class Adjacency:
    """A graph without self-loops or repeated edges.

    Node i reads the nodes `indices[indptr[i]:indptr[i + 1]]`, which are in rising order. An undirected graph
    stores each edge in both directions. In a directed graph, a node need not be read by the nodes that it reads.
    """

    indptr: np.ndarray  # int64 [N + 1]
    indices: np.ndarray  # int32 [2E], or [E] if directed
    directed: bool = False

    @classmethod
    def from_edges(
        cls, source: np.ndarray, target: np.ndarray, num_nodes: int, origin: str, directed: bool = False
    ) -> "Adjacency":
        """Build the graph from node numbers, which may repeat.

        Args:
            source: One end of each edge. In a directed graph, this is the node that reads.
            target: The other end.
            num_nodes: The number of nodes.
            origin: The input's name in messages.
            directed: Whether each edge holds in one direction only.
        """
        _check_ends(source, num_nodes, origin)
        _check_ends(target, num_nodes, origin)
        keep = source != target
        pairs = (source[keep].astype(np.int32), target[keep].astype(np.int32))
        one_way = coo_array((np.ones(len(pairs[0]), bool), pairs), shape=(num_nodes, num_nodes)).tocsr()
        return cls._from_matrix(one_way if directed else one_way + one_way.T, directed)

    @classmethod
    def empty(cls, num_nodes: int, directed: bool = False) -> "Adjacency":
        """The graph with no edges."""
        return cls(np.zeros(num_nodes + 1, np.int64), np.zeros(0, np.int32), directed)

    @classmethod
    def union(cls, parts: Iterable["Adjacency"], num_nodes: int) -> "Adjacency":
        """The edges that are in any of `parts`. The union is directed if any part is."""
        matrix = csr_array((num_nodes, num_nodes), dtype=bool)
        directed = False
        for part in parts:
            matrix = matrix + part.matrix()
            directed |= part.directed
        return cls._from_matrix(matrix, directed)

    @classmethod
    def _from_matrix(cls, matrix: csr_array, directed: bool) -> "Adjacency":
        matrix.sort_indices()
        return cls(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False), directed)

    @property
    def degree(self) -> np.ndarray:
        """How many nodes each node reads."""
        return np.diff(self.indptr)

    @property
    def num_edges(self) -> int:
        return len(self.indices) if self.directed else len(self.indices) // 2

    def fits(self, num_nodes: int) -> bool:
        """Whether the arrays stay within their bounds, which the sparse products do not check."""
        spans = len(self.indptr) == num_nodes + 1 and self.indptr[0] == 0 and self.indptr[-1] == len(self.indices)
        inside = self.indices.min(initial=0) >= 0 and self.indices.max(initial=0) < num_nodes
        return bool(spans and inside and (self.degree >= 0).all())

    def of(self, node: int) -> np.ndarray:
        """The neighbours that one node reads."""
        return self.indices[self.indptr[node] : self.indptr[node + 1]]

    def read_by(self, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The neighbours of each of `nodes`, one list after another, and the lists' lengths."""
        starts = self.indptr[nodes]
        counts = self.indptr[nodes + 1] - starts
        return self.indices[ranges(starts, counts)], counts

    def matrix(self) -> csr_array:
        """The boolean N × N sparse matrix, whose row i marks the nodes that node i reads."""
        size = len(self.indptr) - 1
        fits_int32 = len(self.indices) <= np.iinfo(np.int32).max
        indptr = self.indptr.astype(np.int32) if fits_int32 else self.indptr
        return csr_array((np.ones(len(self.indices), bool), self.indices, indptr), shape=(size, size))

    def subgraph(self, nodes: np.ndarray) -> "Adjacency":
        """The edges among `nodes`, which are renumbered in the order given."""
        if not len(self.indices):
            return self.empty(len(nodes), self.directed)
        return self._from_matrix(self.matrix()[nodes][:, nodes], self.directed)

    def chunks(self) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
        """Runs of whole rows with about CHUNK_EDGES edges, each as (rows, int32 indptr from 0, indices)."""
        cuts = np.searchsorted(self.indptr, np.arange(0, len(self.indices), CHUNK_EDGES))
        bounds = np.unique([0, *cuts, len(self.indptr) - 1]).tolist()
        for first, last in pairwise(bounds):
            indptr = self.indptr[first : last + 1]
            indices = self.indices[indptr[0] : indptr[-1]]
            yield slice(first, last), (indptr - indptr[0]).astype(np.int32), indices

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Each node's mean of its neighbours' `values` [N, k]. NaN is skipped, and a mean of none is NaN.

        The sums are in float64, and the result has the type of `values`.
        """
        values = np.ascontiguousarray(values)
        means = np.empty_like(values)
        _fill_means(self.indptr, self.indices, values, means)
        return means


@compiled
def _fill_means(indptr: np.ndarray, indices: np.ndarray, values: np.ndarray, means: np.ndarray) -> None:
    width = values.shape[1]
    total = np.empty(width)
    for node in range(len(means)):
        first = indptr[node]
        end = indptr[node + 1]
        total[:] = 0
        for edge in range(first, end):
            neighbour = np.uint32(indices[edge])
            for column in range(width):
                total[column] += values[neighbour, column]
        for column in range(width):
            count = end - first
            if np.isnan(total[column]):  # looking for gaps in the loop above would halve its speed
                total[column] = 0
                for edge in range(first, end):
                    value = values[indices[edge], column]
                    count -= np.isnan(value)
                    total[column] += 0 if np.isnan(value) else value
            means[node, column] = total[column] / count


def _check_ends(ends: np.ndarray, num_nodes: int, origin: str) -> None:
    if ends.size and not np.issubdtype(ends.dtype, np.integer):
        raise InputError(f"{origin}: edges hold {ends.dtype} values. Store node numbers as integers.")
    outside = np.flatnonzero((ends < 0) | (ends >= num_nodes))
    if outside.size:
        raise InputError(
            f"{origin}: edge {outside[0]} names node {ends[outside[0]]}, but nodes are numbered "
            f"0 to {num_nodes - 1}. Fix or remove that edge."
        )
