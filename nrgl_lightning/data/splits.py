"""The labelled nodes of one stage, with the graph that the stage may see."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from nrgl_lightning.data.graph import ANOMALY, NORMAL, Graph
from nrgl_lightning.errors import InputError, option

FEW_ANOMALIES = 10  # a figure from fewer is mostly chance, and is never shown without their count
LEAST_VARIANCE = 1e-12  # of a label, so that a part with one class has a scale for its weights too


@dataclass(frozen=True, eq=False)
class Split:
    """The training, validation or test nodes."""

    graph: Graph  # holds no labels; under a temporal split, no later node either
    nodes: Tensor  # int64 [n], numbered in `graph`
    labels: Tensor  # int64 [n], as given: with any injected noise
    verified: Tensor  # bool [n]
    maturity: Tensor | None = None  # float64 [n]: the chance that a report, if one ever comes, has come by now
    posterior: Tensor | None = None  # float64 [n]: the chance of being an anomaly, where reviews tell; else NaN

    def __len__(self) -> int:
        return len(self.nodes)

    def __add__(self, other: "Split") -> "Split":
        """The nodes of two parts of the same graph."""
        joined: dict[str, Any] = {
            name: torch.cat([values, getattr(other, name)]) for name, values in self._per_row().items()
        }
        return replace(self, **joined)

    def take(self, rows: Tensor | slice) -> "Split":
        """Some of the nodes, by their places in this split."""
        taken: dict[str, Any] = {name: values[rows] for name, values in self._per_row().items()}
        return replace(self, **taken)

    @property
    def targets(self) -> Tensor:
        """What a model learns from, in [0, 1]: the given labels, or what reviews make of them."""
        return self.labels.double() if self.posterior is None else self.posterior.where(self.corrected, self.labels)

    @property
    def corrected(self) -> Tensor:
        """Bool [n]: where reviews have put a target in place of the label."""
        return torch.zeros_like(self.verified) if self.posterior is None else ~self.posterior.isnan()

    @property
    def times(self) -> np.ndarray:
        assert self.graph.time is not None
        return self.graph.time[self.nodes.numpy()]

    @property
    def weights(self) -> Tensor | None:
        """Float64 [n]: how many rows each stands for. None if each stands for itself alone."""
        if self.graph.weights is None:
            return None
        weights = torch.from_numpy(self.graph.weights[self.nodes.numpy()])
        return None if (weights == 1).all() else weights

    @property
    def fit_weights(self) -> Tensor | None:
        """The `weights` on the scale at which a likelihood counts them. None if they are all equal.

        On this scale, the weighted share of anomalies is as certain as if the weights were counts of real rows
        (Rao and Scott's correction). Priors and penalties then keep their strength, whatever the weights' unit.
        """
        weights = self.weights
        if weights is None or (weights == weights[0]).all():
            return None
        weights = weights / weights.max()
        variance = weights * ((self.labels.double() - self.mean(self.labels)) ** 2 + LEAST_VARIANCE)
        return weights * (variance.sum() / (weights @ variance))

    @property
    def num_stood_for(self) -> float:
        """How many rows these stand for."""
        return self.total(torch.ones(len(self)))

    def total(self, values: Tensor) -> float:
        """The sum of `values` [n] over all the rows that these stand for."""
        weights = self.weights
        return float(values.double().sum() if weights is None else weights @ values.double())

    def mean(self, values: Tensor, among: Tensor | None = None) -> float:
        """The mean of `values` [n] over all the rows that these stand for, or those in the mask `among` do."""
        if among is not None:
            return self.take(among).mean(values[among])
        weights = self.weights
        return float(values.double().mean() if weights is None else weights @ values.double() / weights.sum())

    def within(self, graph: Graph, kept: np.ndarray) -> "Split":
        """The same nodes in `graph`, which consists of the nodes `kept` of this split's graph, in rising order."""
        return replace(self, graph=graph, nodes=torch.searchsorted(torch.from_numpy(kept), self.nodes))

    def require_both_classes(self, name: str) -> None:
        """Refuse a split, called `name`, on which nothing can be learned or measured."""
        has_times = self.graph.log is not None and self.graph.log.reports is not None and name != "test"
        late = " Labels that came only after the test period began do not count." if has_times else ""
        together = "" if self.graph.persons is None else " A random split keeps each person's rows in one part."
        for label, word in ((ANOMALY, "anomalies"), (NORMAL, "normal nodes")):
            if not (self.labels == label).any():
                raise InputError(
                    f"{self.graph.origin}: the {name} split has no {word} among its {len(self)} labelled "
                    f"nodes.{late}{together} Label more nodes, or change the split ({option('data.split')}, "
                    f"{option('data.fractions')})."
                )

    def _per_row(self) -> dict[str, Tensor]:
        return {name: values for name, values in vars(self).items() if isinstance(values, Tensor)}
