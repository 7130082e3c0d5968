"""Exact nearest neighbours by dot product, a chunk of nodes at a time."""

from math import ceil

import numpy as np
import torch
import torch.nn.functional as F
from scipy.sparse import csr_array
from torch import Tensor

CHUNK_ENTRIES = 2**23  # similarities held at once
GROUP_SIZE = 8


def nearest_links(z: Tensor, nodes: Tensor, pool: Tensor, count: int) -> csr_array:
    """Row i, for i in `nodes`, marks the `count` other nodes j of `pool` with the largest z_i · z_j."""
    if not (count and len(nodes) and len(pool)):
        return csr_array((len(z), len(z)), dtype=np.float32)
    width = GROUP_SIZE * max(ceil((len(pool) + 1) / GROUP_SIZE), count)
    padded = F.pad(pool, (0, width - len(pool)), value=-1)
    candidates = z[padded].T.contiguous()
    place = pool.new_full((len(z),), len(pool))  # a node outside the pool has its place in the padding
    place[pool] = torch.arange(len(pool), device=z.device)
    nearest = []
    for chunk in nodes.split(max(CHUNK_ENTRIES // width, 1)):
        scores = (z[chunk] @ candidates).scatter_(1, place[chunk, None], -torch.inf)
        scores[:, len(pool) :] = -torch.inf
        nearest.append(padded[_largest(scores, count)])
    rows = nodes.repeat_interleave(count)
    columns = torch.cat(nearest).flatten()
    ends = torch.stack([rows, columns])[:, (columns >= 0) & (columns != rows)].int().cpu().numpy()
    return csr_array((np.ones(ends.shape[1], np.float32), tuple(ends)), shape=(len(z), len(z)))


def _largest(scores: Tensor, count: int) -> Tensor:
    """The columns of each row's `count` largest scores, which lie in the groups with the largest maxima."""
    maxima = scores.view(len(scores), GROUP_SIZE, -1).amax(1)
    groups = maxima.topk(count, sorted=False).indices
    columns = torch.cat([groups + member * maxima.shape[1] for member in range(GROUP_SIZE)], 1)
    return columns.gather(1, scores.gather(1, columns).topk(count, sorted=False).indices)
