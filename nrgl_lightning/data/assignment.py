"""Assigning labelled nodes to training, validation and test."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Literal

import torch
from torch import Tensor

from nrgl_lightning.data.graph import ANOMALY, NO_SPLIT, NORMAL, TRAIN, UNLABELLED, VAL, Graph
from nrgl_lightning.errors import InputError

SplitKind = Literal["random", "temporal", "given"]


def assign(graph: Graph, kind: SplitKind, fractions: Sequence[float], generator: torch.Generator) -> Tensor:
    """Each node's part: TRAIN, VAL, TEST or NO_SPLIT."""
    labels = torch.from_numpy(graph.labels)
    if (labels == UNLABELLED).all():
        raise InputError(f"{graph.origin}: has no labels. Add them, or name their column with --data.label_column.")
    if kind == "random":
        return stratified_split(labels, fractions, generator)
    if kind == "given":
        if graph.split is None:
            raise InputError(f"{graph.origin}: gives no split. Add a split column, or use --data.split random.")
        return given_split(labels, torch.from_numpy(graph.split), fractions, generator)
    if graph.time is None:
        raise InputError(f"{graph.origin}: has no times to split by. Name their column with --data.time_column.")
    time = torch.from_numpy(graph.time)
    if len(undated := (time.isnan() & (labels != UNLABELLED)).nonzero()):
        raise InputError(
            f"{graph.origin}: node {graph.ids[int(undated[0])].decode()!r} has a label but no time. "
            "Fill in its time, or use --data.split random."
        )
    return temporal_split(labels, time, fractions)


def stratified_split(labels: Tensor, fractions: Sequence[float], generator: torch.Generator) -> Tensor:
    """Split each class at random by `fractions`."""
    split = torch.full_like(labels, NO_SPLIT)
    order = torch.randperm(len(labels), generator=generator)
    for label in (NORMAL, ANOMALY):
        members = order[labels[order] == label]
        cuts = [round(share * len(members)) for share in accumulate(fractions[:-1])]
        for part, nodes in enumerate(members.tensor_split(cuts)):
            split[nodes] = part
    return split


def temporal_split(labels: Tensor, time: Tensor, fractions: Sequence[float]) -> Tensor:
    """Give the earliest labelled nodes to training and the latest to test. Equal times stay together."""
    labelled = labels != UNLABELLED
    times = time[labelled].sort().values
    last = [max(round(share * len(times)), 1) - 1 for share in accumulate(fractions[:-1])]
    return torch.where(labelled, torch.bucketize(time, times[last]), NO_SPLIT).to(labels.dtype)


def given_split(labels: Tensor, given: Tensor, fractions: Sequence[float], generator: torch.Generator) -> Tensor:
    """Keep the given split. If it has no validation nodes, they are drawn from its training nodes."""
    split = given.masked_fill(labels == UNLABELLED, NO_SPLIT)
    if not (split == VAL).any() and fractions[VAL] > 0:
        train = split == TRAIN
        share = fractions[TRAIN] / (fractions[TRAIN] + fractions[VAL])
        split[train] = stratified_split(labels[train], (share, 1 - share), generator)
    return split
