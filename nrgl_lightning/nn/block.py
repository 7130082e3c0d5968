"""The graph operations that a network is written in, so that it runs on a batch and on a whole graph alike."""

from collections.abc import Callable
from typing import Protocol

from torch import Tensor

RowWise = Callable[[Tensor], Tensor]


class Block(Protocol):
    """Some seed nodes, and the nodes around them.

    A node tensor "within h hops" has a row for at least every node that near to the seeds. The one within
    fewer hops is a prefix of it. An edge tensor within h hops has a value for every edge of those nodes,
    and is a prefix likewise.
    """

    @property
    def seed_degree(self) -> Tensor:
        """The seeds' numbers of neighbours [seeds, relations]."""

    def map_seeds(self, function: Callable[..., Tensor], *extras: Tensor) -> Tensor:
        """Apply `function` to the seeds' prepared features, and to the same rows of any `extras`."""

    def map_nodes(self, function: RowWise, hops: int) -> Tensor:
        """Apply `function` to the prepared features of the nodes within `hops`."""

    def recall(self, function: RowWise) -> Tensor:
        """Like `map_nodes`, for a function too costly for a batch: that gets the last exact pass's values."""

    def seeds(self, h: Tensor) -> Tensor:
        """The seeds' rows of a node tensor."""

    def dot(self, left: Tensor, right: Tensor, gain: Tensor, hops: int) -> Tensor:
        """Σ_k gain[r, k] × left[i, k] × right[j, k] for each edge (i, j) of relation r, i within `hops`."""

    def add(self, h: Tensor, hops: int) -> Tensor:
        """h[i] + h[j] for each edge (i, j), i within `hops`, where `h` has one number per node."""

    def sum(self, weight: Tensor, h: Tensor, hops: int) -> Tensor:
        """Σ_j weight_ij × h[j] over the neighbours j of each node i within `hops`: [nodes, relations, width]."""

    def degree(self, weight: Tensor, hops: int) -> Tensor:
        """Σ_j weight_ij for each node i within `hops`: [nodes, relations]."""
