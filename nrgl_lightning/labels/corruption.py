"""Wrong labels injected for experiments."""

from dataclasses import replace
from typing import Literal

import numpy as np
import scipy
import torch
from scipy.special import logit
from torch import Tensor

from nrgl_lightning.data.graph import ANOMALY, NORMAL, Graph
from nrgl_lightning.data.splits import Split
from nrgl_lightning.errors import InputError, option
from nrgl_lightning.utils.seeding import stream

NoiseKind = Literal["uniform", "missed", "instance", "selected"]

# The rise in the log-odds of a report, from the column's lowest value to its highest. Where half of the anomalies
# are missed, the chance of a report runs from 2% to 98%.
SELECTION_SLOPE = 8.0


def corrupt(part: Split, rate: float, kind: NoiseKind, seed: int, name: str) -> Split:
    """Flip some of the unverified labels of the part called `name`."""
    x = torch.from_numpy(part.graph.x)[part.nodes]
    if kind == "selected":
        direction = _one_column(part.graph, seed)
    else:
        direction = torch.randn(x.shape[1], generator=stream(seed, "direction"))
    chance = flip_probability(part.labels, x, rate, kind, direction)
    flipped = torch.rand(len(part), dtype=torch.float64, generator=stream(seed, "noise", name)) < chance
    return replace(part, labels=part.labels ^ (flipped & ~part.verified))


def flip_probability(labels: Tensor, x: Tensor, rate: float, kind: NoiseKind, direction: Tensor) -> Tensor:
    """Each label's chance of being flipped, for `labels` [n] and their nodes' features `x` [n, F].

    - `uniform`: `rate` for all.
    - `missed`: `rate` for anomalies, 0 for normal nodes.
    - `instance`: from 0 to 2 × `rate` within each class, by rank along `direction` [F] in feature space.
    - `selected`: 0 for normal nodes. For anomalies it falls with the rank along `direction`, and its mean is `rate`.
    """
    if kind == "uniform":
        return torch.full((len(labels),), rate, dtype=torch.float64)
    if kind == "missed":
        return rate * (labels == ANOMALY).double()
    position = _ranks(x.double().nan_to_num().T.contiguous()).T @ direction.double()
    probability = torch.zeros(len(labels), dtype=torch.float64)
    if kind == "selected":
        probability[labels == ANOMALY] = _unreported(_ranks(position[labels == ANOMALY]), rate)
        return probability
    for label in (NORMAL, ANOMALY):
        probability[labels == label] = 2 * rate * _ranks(position[labels == label])
    return probability


def _one_column(graph: Graph, seed: int) -> Tensor:
    """The direction [F] of one column of numbers that varies. All parts of the graph get the same one."""
    varies = np.fmin.reduce(graph.x, axis=0) < np.fmax.reduce(graph.x, axis=0)
    candidates = [index for index, column in enumerate(graph.columns) if column.kind == "number" and varies[index]]
    if not candidates:
        raise InputError(
            f"{graph.origin}: has no column of numbers that varies, which {option('data.noise_kind', 'selected')} "
            "needs. Choose another kind."
        )
    direction = torch.zeros(len(graph.columns))
    direction[candidates[int(torch.randint(len(candidates), (), generator=stream(seed, "column")))]] = 1
    return direction


def _unreported(ranks: Tensor, rate: float) -> Tensor:
    """sigmoid(shift − SELECTION_SLOPE × rank), with the shift that makes the mean `rate`."""
    if rate == 0 or not len(ranks):
        return torch.zeros_like(ranks)

    def chances(shift: float) -> Tensor:
        return torch.sigmoid(shift - SELECTION_SLOPE * ranks)

    def excess(shift: float) -> float:
        return float(chances(shift).mean()) - rate

    return chances(scipy.optimize.brentq(excess, logit(rate), logit(rate) + SELECTION_SLOPE))


def _ranks(values: Tensor) -> Tensor:
    """Mid-ranks in (0, 1) along the last dimension."""
    ordered = values.sort().values
    below = torch.searchsorted(ordered, values)
    up_to = torch.searchsorted(ordered, values, right=True)
    return (below + up_to).double() / (2 * values.shape[-1])
