"""The input of the graph baselines, which expect complete numeric features of similar scale."""

import numpy as np
import torch
from torch import Tensor

from nrgl_lightning.data.graph import Column, Graph
from nrgl_lightning.data.schema import Schema

MAX_DEVIATIONS = 10


def standardised(graph: Graph, reference: Graph) -> Tensor:
    """Float32 features [N, width] of `graph`, by the means, spreads and categories of `reference`."""
    schema = Schema.of(reference)
    x, seen = schema.conform(graph).x, schema.conform(reference).x
    blocks = [_encode(column, x[:, index], seen[:, index]) for index, column in enumerate(schema.columns)]
    return torch.from_numpy(np.column_stack(blocks or [np.ones(graph.num_nodes)])).float()


def _encode(column: Column, values: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """One-hot categories, or standard scores with a flag for empty cells if the reference has any."""
    if column.kind == "category":
        return values[:, None] == np.arange(len(column.categories) + 1)
    known = seen[~np.isnan(seen)].astype(np.float64)
    scores = np.zeros(len(values))
    if len(known) and np.ptp(known):
        scores = np.nan_to_num((values - known.mean()) / known.std()).clip(-MAX_DEVIATIONS, MAX_DEVIATIONS)
    return scores if len(known) == len(seen) else np.column_stack([scores, np.isnan(values)])
