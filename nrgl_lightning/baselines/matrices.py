"""A graph's fixed matrices, made once with SciPy."""

import numpy as np
from scipy.sparse import csr_array, eye_array

from nrgl_lightning.data.graph import Graph


def adjacency(graph: Graph) -> csr_array:
    """The 0/1 matrix of all relations together, without self-loops."""
    return graph.all_edges().matrix().astype(np.float32)


def with_loops(matrix: csr_array) -> csr_array:
    return matrix + eye_array(matrix.shape[0], dtype=np.float32, format="csr")


def row_normalised(matrix: csr_array) -> csr_array:
    """D^-1 A, which averages neighbours. Empty rows stay empty."""
    return matrix.multiply(1 / _degree(matrix)[:, None]).tocsr()


def normalised(matrix: csr_array) -> csr_array:
    """D^-1/2 A D^-1/2. Empty rows stay empty."""
    scale = _degree(matrix) ** -0.5
    return matrix.multiply(scale[:, None]).multiply(scale).tocsr()


def _degree(matrix: csr_array) -> np.ndarray:
    return np.maximum(matrix.sum(axis=1), 1)
