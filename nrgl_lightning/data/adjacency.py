"""One relation's edges, as CSR arrays."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.sparse import coo_array, csr_array

from nrgl_lightning.errors import InputError

CHUNK_EDGES = 1 << 20


@dataclass(frozen=True)
class Adjacency:
    """An undirected graph without self-loops or repeats, each edge stored in both directions.

    Node i's neighbours are `indices[indptr[i]:indptr[i + 1]]`, in rising order.
    """

    indptr: np.ndarray  # int64 [N + 1]
    indices: np.ndarray  # int32 [2E]

    @classmethod
    def from_edges(cls, source: np.ndarray, target: np.ndarray, num_nodes: int, origin: str) -> "Adjacency":
        """Build from node numbers in any direction and multiplicity. `origin` names the input in errors."""
        for ends in (source, target):
            if ends.size and not np.issubdtype(ends.dtype, np.integer):
                raise InputError(f"{origin}: edges hold {ends.dtype} values. Store node numbers as integers.")
            outside = np.flatnonzero((ends < 0) | (ends >= num_nodes))
            if outside.size:
                raise InputError(
                    f"{origin}: edge {outside[0]} names node {ends[outside[0]]}, but nodes are numbered "
                    f"0 to {num_nodes - 1}. Fix or remove that edge."
                )
        keep = source != target
        pairs = (source[keep].astype(np.int32), target[keep].astype(np.int32))
        one_way = coo_array((np.ones(len(pairs[0]), bool), pairs), shape=(num_nodes, num_nodes)).tocsr()
        return cls._from_matrix(one_way + one_way.T)

    @classmethod
    def union(cls, parts: Iterable["Adjacency"], num_nodes: int) -> "Adjacency":
        """The edges that are in any of `parts`."""
        empty = csr_array((num_nodes, num_nodes), dtype=bool)
        return cls._from_matrix(sum((part.matrix() for part in parts), empty))

    @classmethod
    def _from_matrix(cls, matrix: csr_array) -> "Adjacency":
        matrix.sort_indices()
        return cls(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False))

    @property
    def degree(self) -> np.ndarray:
        return np.diff(self.indptr)

    @property
    def num_edges(self) -> int:
        return len(self.indices) // 2

    def of(self, node: int) -> np.ndarray:
        """One node's neighbours."""
        return self.indices[self.indptr[node] : self.indptr[node + 1]]

    def matrix(self) -> csr_array:
        """The boolean N × N sparse matrix."""
        size = len(self.indptr) - 1
        indptr = self.indptr.astype(np.int32) if len(self.indices) < 2**31 else self.indptr
        return csr_array((np.ones(len(self.indices), bool), self.indices, indptr), shape=(size, size))

    def subgraph(self, nodes: np.ndarray) -> "Adjacency":
        """The edges among `nodes`, which are renumbered in the order given."""
        return self._from_matrix(self.matrix()[nodes][:, nodes])

    def chunks(self) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
        """Runs of whole rows with about CHUNK_EDGES edges, each as (rows, int32 indptr from 0, indices)."""
        cuts = np.searchsorted(self.indptr, np.arange(0, len(self.indices), CHUNK_EDGES))
        for first, last in pairwise(np.unique([0, *cuts, len(self.indptr) - 1]).tolist()):
            indptr = self.indptr[first : last + 1]
            yield (slice(first, last), (indptr - indptr[0]).astype(np.int32), self.indices[indptr[0] : indptr[-1]])

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Each node's mean of its neighbours' float64 `values` [N, k], over those that are not NaN, else NaN."""
        known = ~np.isnan(values)
        gaps = ~known.all(0)
        count = np.repeat(self.degree[:, None].astype(np.float64), values.shape[1], axis=1)
        if gaps.any():
            count[:, gaps] = self._sum(known[:, gaps].astype(np.float64))
            values = np.where(known, values, 0)
        with np.errstate(invalid="ignore"):
            return np.divide(self._sum(values), count, out=count)

    def _sum(self, values: np.ndarray) -> np.ndarray:
        values = np.ascontiguousarray(values)
        total = np.empty_like(values)
        for rows, indptr, indices in self.chunks():
            matrix = csr_array((np.ones(len(indices)), indices, indptr), shape=(len(indptr) - 1, len(values)))
            total[rows] = matrix @ values
        return total
