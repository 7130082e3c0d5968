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
    def untold(cls, noise_kind: str, noise_rate: float, **options: Any) -> Self:
        """Data whose injected noise is in the labels alone, as in a user's table.

        The kind may also be `uneven`: false alarms at `noise_rate`, and missed anomalies at half of it.
        """
        if noise_kind != UNEVEN:
            data = GraphDataModule(**options, noise_kind=noise_kind, noise_rate=noise_rate)  # type: ignore[arg-type]
            return cls.of(data, data.noisy_labels, noise_rate=0.0)
        data = GraphDataModule(**options)
        true = data.oracle_labels.long()
        chance = torch.where(true == ANOMALY, noise_rate / 2, noise_rate) * (true != UNLABELLED)
        return cls.of(data, true ^ (torch.rand(len(true), generator=stream(data.seed, "uneven")) < chance))

    @classmethod
    def from_table(cls, truth_column: str, group_column: str, seed: int, **options: Any) -> Self:
        """Read a table that has both kinds of label. Rows that share `group_column` stay in one part."""
        dropped = options.pop("drop_columns", [])
        source = SourceOptions.among({**options, "cache": None, "link_by": [group_column]})
        given = replace(source, drop_columns=[*dropped, truth_column]).read()
        true = replace(source, drop_columns=[*dropped, "label"], label_column=truth_column).read()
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
