"""Exact nearest neighbours by dot product, a chunk of nodes at a time."""

from math import ceil

import numpy as np
from scipy.sparse import csr_array
from torch import Tensor

CHUNK_ENTRIES = 2**22  # similarities held at once
GROUP_SIZE = 8


def nearest_links(z: Tensor, nodes: Tensor, pool: Tensor, count: int) -> csr_array:
    """Row i, for i in `nodes`, marks the `count` other nodes j of `pool` with the largest z_i · z_j."""
    if not (count and len(nodes) and len(pool)):
        return csr_array((len(z), len(z)), dtype=np.float32)
    width = GROUP_SIZE * max(ceil(len(pool) / GROUP_SIZE), count)
    padded = np.pad(pool.numpy(), (0, width - len(pool)), constant_values=-1)
    candidates = z[padded].T.contiguous().numpy()
    place = np.full(len(z), -1)
    place[pool.numpy()] = np.arange(len(pool))
    nearest = []
    for chunk in nodes.split(max(CHUNK_ENTRIES // width, 1)):
        scores, own = z[chunk].numpy() @ candidates, place[chunk.numpy()]
        scores[:, len(pool) :] = scores[own >= 0, own[own >= 0]] = -np.inf
        nearest.append(padded[_largest(scores, count)])
    rows, columns = nodes.numpy().repeat(count), np.concatenate(nearest, axis=None)
    ends = np.stack([rows, columns], dtype=np.int32)[:, (columns >= 0) & (columns != rows)]
    return csr_array((np.ones(ends.shape[1], np.float32), tuple(ends)), shape=(len(z), len(z)))


def _largest(scores: np.ndarray, count: int) -> np.ndarray:
    """The columns of each row's `count` largest scores, which lie in the groups with the largest maxima."""
    maxima = scores.reshape(len(scores), GROUP_SIZE, -1).max(1)
    groups = maxima.argpartition(-count)[:, -count:]
    columns = np.hstack([groups + member * maxima.shape[1] for member in range(GROUP_SIZE)])
    best = np.take_along_axis(scores, columns, 1).argpartition(-count)[:, -count:]
    return np.take_along_axis(columns, best, 1)
