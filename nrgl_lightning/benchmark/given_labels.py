"""Data whose wrong labels the run is not told of, beside the true ones that measure it."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from nrgl_lightning.data.assignment import FRACTIONS, stratified_split
from nrgl_lightning.data.graph import ANOMALY, UNLABELLED
from nrgl_lightning.datamodule import GraphDataModule
from nrgl_lightning.io.options import SourceOptions
from nrgl_lightning.utils.seeding import stream

UNEVEN = "uneven"  # a kind of noise that only benchmarks have, and of which no run is told


@dataclass(kw_only=True, eq=False, repr=False)
class GivenLabels(GraphDataModule):
    """The source holds the true labels, and `given_by_node` [N] those that training and validation get."""

    given_by_node: Tensor

    @classmethod
    def of(cls, data: GraphDataModule, given: Tensor, **changes: Any) -> Self:
        """The same graph and split as `data`, with other labels."""
        options = {field.name: getattr(data, field.name) for field in fields(GraphDataModule)}
        return cls(**{**options, **changes}, given_by_node=given)

    @classmethod
    def from_table(cls, truth_column: str, group_column: str, seed: int, **options: Any) -> Self:
        """Read a table that has both kinds of label. Rows that share `group_column` stay in one part."""
        dropped = options.pop("drop_columns", [])
        source = SourceOptions.among({**options, "cache": None, "link_by": [group_column]})
        given = replace(source, drop_columns=[*dropped, truth_column]).read().graph
        true = replace(source, drop_columns=[*dropped, "label"], label_column=truth_column).read().graph
        groups = torch.from_numpy(true.entities[group_column])
        fractions = options.get("fractions", FRACTIONS)
        split = stratified_split(torch.from_numpy(true.labels), fractions, stream(seed, "split"), groups)
        graph = replace(true, relations={}, entities={}, entity_keys={}, split=split.numpy().astype(np.int8))
        return cls(**{**options, "source": graph}, seed=seed, given_by_node=torch.from_numpy(given.labels).long())

    def settings(self) -> dict[str, Any]:
        return GraphDataModule(
            **{field.name: getattr(self, field.name) for field in fields(GraphDataModule)}
        ).settings()

    @cached_property
    def noisy_labels(self) -> Tensor:
        return self.given_by_node


class Untold(GraphDataModule):
    """Data whose injected noise is in the labels alone, as in a user's table.

    The kind may also be UNEVEN: false alarms at `noise_rate`, and missed anomalies at half of it.
    """

    def __init__(self, noise_kind: Any, noise_rate: float, **options: Any) -> None:
        self._uneven_rate = noise_rate if noise_kind == UNEVEN else None
        kind: dict[str, Any] = {} if noise_kind == UNEVEN else {"noise_kind": noise_kind}
        self._told = GraphDataModule(**options, **kind, noise_rate=noise_rate)
        super().__init__(**options, **kind)

    @cached_property
    def noisy_labels(self) -> Tensor:
        if self._uneven_rate is None:
            return self._told.noisy_labels
        true = self.oracle_labels.long()
        chance = self._uneven_rate * torch.where(true == ANOMALY, 0.5, 1.0) * (true != UNLABELLED)
        return true ^ (torch.rand(len(true), generator=stream(self.seed, "uneven")) < chance)
