"""What a model keeps of the reviews that it learned from. It holds no row."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
import torch

from nrgl_lightning.data.graph import ANOMALY
from nrgl_lightning.data.reviews import Reviews
from nrgl_lightning.data.splits import Split
from nrgl_lightning.features.numeric import feature_of_columns, numeric_matrix
from nrgl_lightning.features.pipeline import FeaturePipeline
from nrgl_lightning.labels.dependence import Dependence
from nrgl_lightning.labels.folds import Folds
from nrgl_lightning.labels.reviews import ReviewedNoise


@dataclass(frozen=True)
class ReviewFindings:
    """What an answered queue showed.

    Args:
        count: How many reviews were learned from.
        dependence: Whether errors depend on the features. None if the reviews could not test that.
        by_features: Each row's rates, if those corrected the labels.
    """

    count: int
    dependence: Dependence | None
    by_features: ReviewedNoise | None

    def state(self) -> dict[str, Any]:
        """The findings as plain values."""
        return asdict(self)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """The inverse of `state`."""
        dependence = state["dependence"] and Dependence(**state["dependence"])
        by_features = state["by_features"] and ReviewedNoise.from_state(state["by_features"])
        return cls(state["count"], dependence, by_features)


def noise_inputs(pipeline: FeaturePipeline, folds: Folds) -> tuple[np.ndarray, list[str]]:
    """What the noise of `folds.known` may depend on, as a matrix and its columns' names."""
    graphs = [pipeline.transform(part.graph) for part in folds.splits()]
    pairs = zip(graphs, folds.splits(), strict=True)
    x = np.concatenate([numeric_matrix(graph, part.nodes.numpy()) for graph, part in pairs])
    names = [pipeline.features[index].name for index in feature_of_columns(graphs[0])]
    if folds.known.maturity is None:
        return x, names
    return np.column_stack([x, folds.known.maturity.float().numpy()]), [*names, "the row's age"]


def with_answers(labels: Split, reviews: Reviews) -> Split:
    """`labels` with each reviewed row's answer as its target. A verified label stays its own target."""
    unknown = torch.full((len(labels),), torch.nan, dtype=torch.float64)
    posterior = torch.where(labels.verified, labels.labels, unknown if labels.posterior is None else labels.posterior)
    is_reported = labels.labels == ANOMALY
    if labels.graph.confirmed_only and reviews.answers[is_reported[reviews.nodes].numpy()].all():
        posterior[is_reported & ~posterior.isnan()] = 1  # confirmed frauds stand until an answer contradicts one
    posterior[reviews.nodes] = torch.from_numpy(reviews.answers).double()
    return replace(labels, posterior=posterior)
