"""The base class of feature encoders, and the paper's encoder."""

import numpy as np
import torch
from torch import Tensor

from nrgl_lightning.data.graph import Graph
from nrgl_lightning.features.feature import FeatureGroup
from nrgl_lightning.features.numeric import numeric_columns, unit_of
from nrgl_lightning.nn.component import Component

Statistics = dict[str, Tensor]


class Encoder(Component):
    """Turns a graph's columns into vectors.

    `measure` runs once, on the training graph. Its result is stored in the checkpoint, and is all that
    `build` gets, both then and after loading. `numeric_columns` gives a graph's own and derived features.
    """

    width: int  # of `forward`'s result
    light_width: int  # of `light`'s result
    fold_index: Tensor | None = None  # for `measure`: the fold that holds out each label, if there are several

    def feature_groups(self, graph: Graph) -> list[FeatureGroup]:
        """Features that it needs beside those of `--model.features`. Every member gets them."""
        return []

    def measure(self, graph: Graph, nodes: Tensor, labels: Tensor) -> Statistics:
        """Whatever must be fitted, from the graph and its training `nodes` with their given `labels`."""
        raise NotImplementedError

    def build(self, statistics: Statistics, members: int, width: int) -> None:
        """Make the layers, and set `width` and `light_width`. The network would like `members` × `width`."""
        raise NotImplementedError

    def prepare(self, graph: Graph) -> Tensor:
        """One row per node, computed once per graph. It must not depend on learned weights."""
        raise NotImplementedError

    def freeze(self) -> None:
        """Hear that the weights will change only by `load_state_dict`, so that work on them alone may be kept."""

    def coarsen(self) -> None:
        """Round any large weights to half precision, so that checkpoints are smaller. This runs on a scoring copy."""

    def light(self, x: Tensor) -> Tensor:
        """Cheap float features from prepared rows. This runs on every sampled neighbour."""
        return x

    def forward(self, x: Tensor) -> Tensor:
        """The full encoding of prepared rows. This runs on the seeds alone."""
        return self.light(x)


class StandardEncoder(Encoder):
    """Standard scores, and an indicator for each column that has empty cells."""

    def __init__(self, scale: float = 1.0, clip: float = 10.0) -> None:
        """
        Args:
            scale: A factor on all features. The paper's learning rate suits features that lie between 0 and 1.
            clip: The most standard deviations that a value may lie from its column's mean.
        """
        super().__init__()
        self.scale = scale
        self.clip = clip

    def measure(self, graph: Graph, nodes: Tensor, labels: Tensor) -> Statistics:
        rows = []
        for values in numeric_columns(graph):
            known = values[~np.isnan(values)]
            unit = unit_of(known)  # squares of huge values would overflow
            scaled = known / unit if len(known) else np.zeros(1)
            rows.append((scaled.mean() * unit, scaled.std() * unit or np.inf, len(known) < len(values)))
        mean, spread, gaps = torch.tensor(np.array(rows, np.float64).reshape(-1, 3)).T
        return {"mean": mean, "spread": spread, "gaps": gaps.bool()}

    def build(self, statistics: Statistics, members: int, width: int) -> None:
        self.mean = statistics["mean"].tolist()
        self.spread = statistics["spread"].tolist()
        self.gaps = statistics["gaps"].tolist()
        self.light_width = max(len(self.mean) + sum(self.gaps), 1)
        self.width = self.light_width

    def prepare(self, graph: Graph) -> Tensor:
        x = np.ones((graph.num_nodes, self.light_width), np.float32)
        indicator = iter(range(len(self.mean), self.light_width))
        for index, values in enumerate(numeric_columns(graph)):
            x[:, index] = np.nan_to_num(((values - self.mean[index]) / self.spread[index]).clip(-self.clip, self.clip))
            if self.gaps[index]:
                x[:, next(indicator)] = np.isnan(values)
        return torch.from_numpy(x).mul_(self.scale)
