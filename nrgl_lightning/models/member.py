"""What an ensemble asks of a member, and what it gives one to learn from."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import Tensor

from nrgl_lightning.features.pipeline import FeaturePipeline
from nrgl_lightning.features.table import FeatureTable
from nrgl_lightning.labels.folds import Folds
from nrgl_lightning.labels.noise import NoiseModel
from nrgl_lightning.utils.configured import Configured
from nrgl_lightning.utils.process_group import ALONE, ProcessGroup

REFIT_MODELS = 2  # each learns from all labels, so that more would add time and little else


@dataclass(frozen=True)
class Training:
    """What a member learns from.

    Args:
        pipeline: The features.
        folds: The labels. Fold k's model learns from the rows of `folds.fit_split` that `folds.train_mask[:, k]` marks.
        noise_model: The class of flip rates to allow for, or None to take the labels as they are.
        seed: For any randomness.
        earlier: In a refit, the member of the same name that the backtest fitted.
        ranks: The processes that fit the member together, if it `shares_fit`.
    """

    pipeline: FeaturePipeline
    folds: Folds
    noise_model: type[NoiseModel] | None
    seed: int
    earlier: "Member | None" = None
    ranks: ProcessGroup = ALONE

    @property
    def table(self) -> FeatureTable:
        """The features of the graph that `folds.fit_split.nodes` are numbered in."""
        return self.pipeline.transform(self.folds.fit_split.graph)


class Member(Configured, ABC):
    """One kind of model, fitted once per fold.

    To add one, subclass this, and name it in `--model.members`. Its constructor takes plain values.
    """

    reads_links: ClassVar[bool] = True  # if not, a log that is larger than memory can be streamed
    shares_fit: ClassVar[bool] = False  # if so, `fit` runs on all ranks, and the first rank's result counts

    def fit(self, training: Training) -> None:
        """Learn a model for each fold."""
        raise NotImplementedError

    @abstractmethod
    def fold_logits(self, table: FeatureTable, nodes: Tensor, ranks: ProcessGroup = ALONE) -> Tensor:
        """Each fold's logit for `nodes`, on the CPU: [n, folds]. The `ranks` may share the work."""

    def contributions(self, table: FeatureTable, nodes: Tensor, typical: Sequence[float]) -> Tensor:
        """What each feature adds to the mean logit of `nodes`: [n, features].

        By default, that is the fall in the logit when the feature gets its `typical` value in a row without links.
        """
        rows = replace(table, relations={}, transfers=None).subgraph(nodes.numpy())
        every = torch.arange(len(nodes))
        logits = self.fold_logits(rows, every).mean(1)
        falls = []
        for index, value in enumerate(typical):
            values = rows.values(every.numpy()).astype(np.float64)
            values[:, index] = value
            x, derived = np.hsplit(values, [len(rows.columns)])
            falls.append(
                logits - self.fold_logits(replace(rows, x=x, derived=derived.astype(np.float32)), every).mean(1)
            )
        return torch.stack(falls, 1)

    @abstractmethod
    def state(self) -> dict[str, Any]:
        """All that was fitted, as tensors and plain values."""

    @classmethod
    @abstractmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """The inverse of `state`."""

    def to(self, device: torch.device) -> None:
        """Score on `device` from now on, if the member can."""

    def out_of_fold(self, tables: Sequence[FeatureTable], folds: Folds, ranks: ProcessGroup = ALONE) -> Tensor:
        """The out-of-fold logits of `folds.known`, given the table of each of `folds.splits()`."""
        pairs = zip(tables, folds.splits(), strict=True)
        return folds.out_of_fold(torch.cat([self.fold_logits(table, part.nodes, ranks) for table, part in pairs]))
