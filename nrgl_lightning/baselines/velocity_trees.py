"""The peer on event logs, as a benchmark method."""

from dataclasses import dataclass, field

import numpy as np
import torch

from nrgl_lightning.baselines.method import Method, Outcome
from nrgl_lightning.baselines.velocity import fit_velocity_trees, velocity_table
from nrgl_lightning.data.clock import parse_delay
from nrgl_lightning.data.inputs import Inputs
from nrgl_lightning.datamodule import GraphDataModule
from nrgl_lightning.errors import InputError
from nrgl_lightning.features.numeric import numeric_matrix

DEFAULT_WINDOWS = ("1d", "7d", "30d")


@dataclass
class VelocityTrees(Method):
    """XGBoost on the raw columns and on counts, amounts and known frauds over windows, as a fraud team builds it.

    It learns from the training and validation labels, so its validation scores are not held out.

    Args:
        windows: For each first `link_by` column, the three windows of its log. Default: 1, 7 and 30 days.
        models: How many seeds are averaged.
    """

    windows: dict[str, list[str | int]] = field(default_factory=dict)
    models: int = 3

    def fit(self, data: GraphDataModule) -> Outcome:
        graph = data.graph
        if graph.log is None or not graph.entities:
            raise InputError(f"{graph.origin}: is no log, which velocity trees need. Give it times and link_by.")
        windows = self.windows.get(next(iter(graph.entities)), DEFAULT_WINDOWS)
        raw = numeric_matrix(Inputs.of(data.parts["val"].graph).conform(graph), np.arange(graph.num_nodes))
        table = np.hstack([raw, velocity_table(graph, [parse_delay(window, graph.log.clock) for window in windows])])
        nodes = data.known.nodes.numpy()
        seeds = [self.models * data.seed + model for model in range(self.models)]
        labels = data.known.labels.numpy()
        scores = fit_velocity_trees(table, nodes, labels, graph.log.ticks[nodes], seeds, torch.get_num_threads())
        return Outcome(torch.from_numpy(scores)[data.nodes["val"]], torch.from_numpy(scores))
