"""Small parts that several graph baselines use."""

from math import comb

import numpy as np
import torch
from numpy.polynomial.polynomial import polyfromroots
from torch import Tensor, nn

from nrgl_lightning.baselines.sparse import Operator


def glorot(inputs: int, outputs: int, bias: bool = True) -> nn.Linear:
    """A linear layer that starts as a graph convolution's does: Glorot weights and a zero bias."""
    layer = nn.Linear(inputs, outputs, bias)
    nn.init.xavier_uniform_(layer.weight)
    if bias:
        nn.init.zeros_(layer.bias)
    return layer


def bernstein(order: int) -> Tensor:
    """Row k holds C(order, k) S^k (I − S)^(order − k) as coefficients of Â^0, Â^1, …, for S = (I − Â) / 2."""
    rows = [(-1) ** k * comb(order, k) * polyfromroots([1] * k + [-1] * (order - k)) for k in range(order + 1)]
    return torch.from_numpy(np.array(rows) / 2**order).float()


def polynomial_filters(coefficients: Tensor, operator: Operator, h: Tensor, nodes: Tensor) -> Tensor:
    """Σ_k coefficients[f, k] Â^k h for each filter f, at `nodes`: [filters, n, d]."""
    powers = [h]
    while len(powers) < coefficients.shape[1]:
        powers.append(operator(powers[-1]))
    return torch.tensordot(coefficients, torch.stack([power.index_select(0, nodes) for power in powers]), 1)
