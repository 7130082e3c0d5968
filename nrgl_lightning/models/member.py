"""What an ensemble asks of a member."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Self

import torch
from torch import Tensor

from nrgl_lightning.data.graph import Graph
from nrgl_lightning.labels.folds import Folds
from nrgl_lightning.sampling.full_graph import ALONE, ProcessGroup


class Member(ABC):
    """One kind of model, fitted once per fold. Every `graph` here has been through the feature pipeline.

    To add a member, subclass this, and return it from `fit_members` in a subclass of `NRGL`.
    """

    @abstractmethod
    def fold_logits(self, graph: Graph, nodes: Tensor, ranks: ProcessGroup = ALONE) -> Tensor:
        """Each fold's logit for `nodes`, on the CPU: [n, folds]. The `ranks` may share the work."""

    @abstractmethod
    def contributions(self, graph: Graph, nodes: Tensor, typical: Sequence[float]) -> Tensor:
        """What each feature adds to the mean logit of `nodes`, against its `typical` value: [n, features]."""

    @abstractmethod
    def state(self) -> dict[str, Any]:
        """All that was fitted, as tensors and plain values."""

    @classmethod
    @abstractmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """The inverse of `state`."""

    def to(self, device: torch.device) -> None:  # noqa: B027
        """Score on `device` from now on, if the member can."""

    def out_of_fold(self, graphs: Sequence[Graph], folds: Folds, ranks: ProcessGroup = ALONE) -> Tensor:
        """The out-of-fold logits of `folds.known`, given the transformed graph of each of `folds.splits()`."""
        pairs = zip(graphs, folds.splits(), strict=True)
        return folds.out_of_fold(torch.cat([self.fold_logits(graph, part.nodes, ranks) for graph, part in pairs]))
