"""Wrong labels injected for experiments."""

from dataclasses import replace
from typing import Literal

import torch
from torch import Tensor

from nrgl_lightning.data.graph import ANOMALY, NORMAL
from nrgl_lightning.data.splits import Split
from nrgl_lightning.utils.seeding import stream

NoiseKind = Literal["uniform", "missed", "instance"]


def corrupt(part: Split, rate: float, kind: NoiseKind, seed: int, name: str) -> Split:
    """Flip some of the unverified labels of the part called `name`."""
    x = torch.from_numpy(part.graph.x)[part.nodes]
    direction = torch.randn(x.shape[1], generator=stream(seed, "direction"))
    chance = flip_probability(part.labels, x, rate, kind, direction)
    flipped = torch.rand(len(part), dtype=torch.float64, generator=stream(seed, "noise", name)) < chance
    return replace(part, labels=part.labels ^ (flipped & ~part.verified))


def flip_probability(labels: Tensor, x: Tensor, rate: float, kind: NoiseKind, direction: Tensor) -> Tensor:
    """Each label's chance of being flipped, for `labels` [n] and their nodes' features `x` [n, F].

    - `uniform`: `rate` for all.
    - `missed`: `rate` for anomalies, 0 for normal nodes.
    - `instance`: from 0 to 2 × `rate` within each class, by rank along `direction` [F] in feature space.
    """
    if kind == "uniform":
        return torch.full((len(labels),), rate, dtype=torch.float64)
    if kind == "missed":
        return rate * (labels == ANOMALY).double()
    position = _ranks(x.double().nan_to_num().T.contiguous()).T @ direction.double()
    probability = torch.zeros(len(labels), dtype=torch.float64)
    for label in (NORMAL, ANOMALY):
        probability[labels == label] = 2 * rate * _ranks(position[labels == label])
    return probability


def _ranks(values: Tensor) -> Tensor:
    """Mid-ranks in (0, 1) along the last dimension."""
    ordered = values.sort().values
    below, up_to = torch.searchsorted(ordered, values), torch.searchsorted(ordered, values, right=True)
    return (below + up_to).double() / (2 * values.shape[-1])
