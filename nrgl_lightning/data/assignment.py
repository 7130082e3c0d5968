"""Assigning labelled nodes to training, validation and test."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from nrgl_lightning.data.graph import ANOMALY, NO_SPLIT, NORMAL, TEST, TRAIN, UNLABELLED, VAL, Graph, exact_times
from nrgl_lightning.errors import InputError, option

SplitKind = Literal["random", "temporal", "given"]
RandomSplit = Callable[[Tensor, Sequence[float], torch.Generator], Tensor]  # like `stratified_split`
FRACTIONS = (0.4, 0.2, 0.4)  # the paper's, for a split that is not by time


@dataclass(frozen=True)
class SplitRules:
    """The choices about splits that no option makes. A checkpoint keeps them, so that its split can be repeated.

    Args:
        temporal_by_default: Split a graph that has times by time, unless another kind is asked for.
        group_copies: Keep the copies of a row, and the rows of a person, in one part and one fold.
        time_folds: Where no row reads a later one, learn from the validation period too, in folds by time.
        temporal_fractions: The parts' shares in a split by time, unless others are asked for.
        label_events: Learn from undated labels beside dated ones, from reviews of unlabelled rows, and from no rows
            so young that one class is known before the other.
    """

    temporal_by_default: bool = True
    group_copies: bool = True
    time_folds: bool = True
    temporal_fractions: tuple[float, ...] = (0.6, 0.15, 0.25)  # validation is then one of five equal periods
    label_events: bool = True

    def default_kind(self, graph: Graph) -> SplitKind:
        """The kind of split where none is asked for."""
        if graph.split is not None and graph.prefers_split:
            return "given"
        return "temporal" if self.temporal_by_default and graph.time is not None else "random"


def assign(
    graph: Graph,
    kind: SplitKind,
    fractions: Sequence[float],
    generator: torch.Generator,
    at_random: RandomSplit,
    test_from: float | None = None,
) -> Tensor:
    """Each node's part: TRAIN, VAL, TEST or NO_SPLIT. Rows of history have none.

    `at_random` makes a random split. In a temporal one, `test_from` may give the time at which the test part begins.
    """
    labels = own_labels(graph)
    if (labels == UNLABELLED).all():
        raise InputError(
            f"{graph.origin}: has no labels. Name their column with {option('data.label_column')}, "
            f"or a file of them with {option('data.labels')}."
        )
    if kind == "random":
        return at_random(labels, fractions, generator)
    if kind == "temporal":
        time = split_times(graph, labels)
        if test_from is None:
            return temporal_split(labels, time, fractions)
        split = torch.full_like(labels, TEST).masked_fill(labels == UNLABELLED, NO_SPLIT)
        is_earlier = (time < test_from) & (labels != UNLABELLED)
        if is_earlier.any():
            split[is_earlier] = temporal_split(labels[is_earlier], time[is_earlier], train_and_val(fractions))
        return split
    if graph.split is None:
        raise InputError(
            f"{graph.origin}: gives no split. Add a split column, or use {option('data.split', 'random')}."
        )
    return given_split(labels, torch.from_numpy(graph.split), fractions, generator)


def own_labels(graph: Graph) -> Tensor:
    """The labels [N] to divide. Rows of history have none."""
    labels = torch.from_numpy(graph.labels)
    return labels if graph.context is None else labels.masked_fill(torch.from_numpy(graph.context), UNLABELLED)


def stratified_split(
    labels: Tensor, fractions: Sequence[float], generator: torch.Generator, groups: Tensor | None = None
) -> Tensor:
    """Split each class at random by `fractions`. A group counts as one node, and as an anomaly if it holds one."""
    if groups is not None:
        distinct, group = groups.unique(return_inverse=True)
        group_labels = labels.new_full((len(distinct),), UNLABELLED).scatter_reduce(0, group, labels, "amax")
        split = stratified_split(group_labels, fractions, generator)[group]
        return split.masked_fill(labels == UNLABELLED, NO_SPLIT)
    split = torch.full_like(labels, NO_SPLIT)
    order = torch.randperm(len(labels), generator=generator)
    for label in (NORMAL, ANOMALY):
        members = order[labels[order] == label]
        cuts = [round(share * len(members)) for share in accumulate(fractions[:-1])]
        for part, nodes in enumerate(members.tensor_split(cuts)):
            split[nodes] = part
    return split


def balanced_split(labels: Tensor, fractions: Sequence[float], generator: torch.Generator, groups: Tensor) -> Tensor:
    """Deal out whole `groups` [N] of any sizes at random, so that each part gets about its share of each class's rows.

    The groups that hold anomalies are dealt first, and the others then even out the normal rows. Large groups go
    before small ones.
    """
    distinct, group = groups.unique(return_inverse=True)
    order = torch.randperm(len(distinct), generator=generator).numpy()
    part = np.full(len(distinct), NO_SPLIT)
    for label in (ANOMALY, NORMAL):
        sizes = torch.bincount(group[labels == label], minlength=len(distinct)).numpy()
        is_dealt = part != NO_SPLIT
        filled = np.bincount(part[is_dealt], sizes[is_dealt], len(fractions))
        waiting = order[~is_dealt[order] & (sizes[order] > 0)]
        waiting = waiting[np.argsort(-sizes[waiting], kind="stable")]
        _, starts, counts = np.unique(-sizes[waiting], return_index=True, return_counts=True)
        for size, start, count in zip(sizes[waiting[starts]], starts, counts, strict=True):
            taken = _apportion(count, size, filled, np.array(fractions))
            part[waiting[start : start + count]] = np.repeat(np.arange(len(fractions)), taken)
            filled = filled + size * taken
    return torch.from_numpy(part)[group].masked_fill(labels == UNLABELLED, NO_SPLIT).to(labels.dtype)


def _apportion(count: int, size: int, filled: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """How many of `count` groups of one `size` each part takes. Empty parts get one, and the rest go by need."""
    taken = np.zeros(len(shares), int)
    by_share = np.argsort(-shares, kind="stable")
    taken[by_share[(filled[by_share] == 0) & (shares[by_share] > 0)][:count]] = 1
    if rest := count - taken.sum():
        need = (shares * (filled.sum() + count * size) - filled - size * taken).clip(min=0)
        quotas = rest * need / need.sum()
        taken += quotas.astype(int)
        taken[np.argsort(-(quotas % 1), kind="stable")[: count - taken.sum()]] += 1
    return taken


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
        split[train] = stratified_split(labels[train], train_and_val(fractions), generator)
    return split


def train_and_val(fractions: Sequence[float]) -> tuple[float, float]:
    """The shares of training and validation among the nodes that are not for testing."""
    share = fractions[TRAIN] / (fractions[TRAIN] + fractions[VAL])
    return share, 1 - share


def split_times(graph: Graph, labels: Tensor) -> Tensor:
    """The `exact_times` [N], which every labelled node must have."""
    if graph.time is None:
        raise InputError(
            f"{graph.origin}: has no times to split by. Name their column with {option('data.time_column')}."
        )
    undated = np.flatnonzero(np.isnan(graph.time) & (labels != UNLABELLED).numpy())
    if len(undated):
        raise InputError(
            f"{graph.origin}: node {graph.ids[undated[0]].decode()!r} has a label but no time. "
            f"Fill in its time, or use {option('data.split', 'random')}."
        )
    return torch.from_numpy(exact_times(graph))
