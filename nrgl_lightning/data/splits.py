"""The labelled nodes of one stage, with the graph that the stage may see."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from nrgl_lightning.data.graph import ANOMALY, NORMAL, Graph
from nrgl_lightning.errors import InputError


@dataclass(frozen=True, eq=False)
class Split:
    """The training, validation or test nodes."""

    graph: Graph  # holds no labels; under a temporal split, no later node either
    nodes: Tensor  # int64 [n], numbered in `graph`
    labels: Tensor  # int64 [n], as given: with any injected noise
    verified: Tensor  # bool [n]

    def __len__(self) -> int:
        return len(self.nodes)

    def __add__(self, other: "Split") -> "Split":
        """The nodes of two parts of the same graph."""
        joined = (torch.cat([getattr(self, name), getattr(other, name)]) for name in ("nodes", "labels", "verified"))
        return Split(self.graph, *joined)

    def take(self, rows: Tensor) -> "Split":
        return Split(self.graph, self.nodes[rows], self.labels[rows], self.verified[rows])

    @property
    def times(self) -> np.ndarray:
        assert self.graph.time is not None
        return self.graph.time[self.nodes.numpy()]

    def until_its_last_node(self) -> "Split":
        """The same nodes, in a graph of only those that are known to be no later than the last of them."""
        visible = np.flatnonzero(self.graph.time <= self.times.max())
        nodes = torch.searchsorted(torch.from_numpy(visible), self.nodes)
        return Split(self.graph.subgraph(visible), nodes, self.labels, self.verified)

    def require_both_classes(self, name: str) -> None:
        for label, word in ((ANOMALY, "anomalies"), (NORMAL, "normal nodes")):
            if not (self.labels == label).any():
                raise InputError(
                    f"{self.graph.origin}: the {name} split has no {word} among its {len(self)} labelled nodes. "
                    "Label more nodes, or change the split (--data.split, --data.fractions)."
                )
