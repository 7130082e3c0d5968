"""A graph whose labels are split into training, validation and test."""

import math
import os
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, get_args

import numpy as np
import torch
from torch import Tensor

from nrgl_lightning.data.assignment import FRACTIONS, SplitKind, SplitRules, assign
from nrgl_lightning.data.clock import parse_time, show_time
from nrgl_lightning.data.dataset import Dataset
from nrgl_lightning.data.fingerprint import digest, graph_digest
from nrgl_lightning.data.graph import (
    ANOMALY,
    NO_SPLIT,
    NORMAL,
    SPLIT_NAMES,
    TEST,
    TRAIN,
    UNLABELLED,
    VAL,
    Graph,
    exact_times,
)
from nrgl_lightning.data.reviews import Reviews, require_plausible
from nrgl_lightning.data.schema import Schema
from nrgl_lightning.data.splits import Split
from nrgl_lightning.errors import InputError, option, require
from nrgl_lightning.io.options import SourceOptions
from nrgl_lightning.labels import backtest
from nrgl_lightning.labels.corruption import NoiseKind, corrupt
from nrgl_lightning.labels.estimates import INJECTED, KnownErrors
from nrgl_lightning.labels.folds import Folds, periods
from nrgl_lightning.labels.groups import NO_GROUPS, RowGroups
from nrgl_lightning.utils.seeding import stream

FIT_PARTS = ("train", "val")
NEEDED_PARTS = {"fit": SPLIT_NAMES, "validate": ("val",), "test": ("test",), "predict": ()}
TWO_WAY_NOISE = ("uniform", "instance")  # at a rate of one half, these leave nothing to learn
# Reviews give ranges only if the labelled rows have grown by at most this factor since they were drawn.
SAME_ROWS = 1.5


@dataclass(kw_only=True, eq=False, repr=False)
class LabelledGraph(SourceOptions):
    """Reads a graph when it is first needed, and hands out its labels by part.

    A label goes from `dataset` to `source_graph`, which has each row's label of today. `nodes` divides the labelled
    rows. `parts` gives them their labels as of `training_date`, with any injected noise, and `folds` divides those
    again. What later rows may read of past labels is in `evidence`, and so in `graph`.

    Args:
        split: Default: `given` if there is a split column or PyG masks, else `temporal` if there are times,
            else `random` (stratified).
        fractions: The shares of labelled nodes for training, validation and test. Default: 0.6, 0.15 and 0.25 in a
            split by time, else 0.4, 0.2 and 0.4.
        test_from: The time at which the test part begins, such as 2024-07-01. It makes the split temporal, and the
            first two `fractions` divide the earlier rows.
        noise_rate: The share of training and validation labels to flip, for experiments.
        noise_kind: Flip any label (`uniform`), only anomalies (`missed`), any label by its features (`instance`),
            or anomalies by one column (`selected`).
        clean_validation: Trust the validation labels and flip none of them, as in the paper.
        max_val_nodes: Of more validation nodes than this, use a sample each epoch, and learn from none.
        seed: Fixes the split, the noise and the batches. Default: that of `seed_everything`, else 0.
    """

    split: SplitKind | None = None
    fractions: Sequence[float] | None = None
    test_from: str | None = None
    noise_rate: float = 0.0
    noise_kind: NoiseKind = "uniform"
    clean_validation: bool = False
    max_val_nodes: int = 200_000
    seed: int = None  # type: ignore[assignment]  # settled below

    def __post_init__(self) -> None:
        super().__post_init__()
        fractions = FRACTIONS if self.fractions is None else self.fractions
        are_shares = len(fractions) == len(SPLIT_NAMES) and min(fractions) >= 0
        are_shares = are_shares and math.isclose(sum(fractions), 1, abs_tol=1e-6)
        require(are_shares, "data.fractions", fractions, "three shares that sum to 1, such as [0.4, 0.2, 0.4]")
        kinds = get_args(NoiseKind)
        require(self.noise_kind in kinds, "data.noise_kind", self.noise_kind, f"one of {', '.join(kinds)}")
        limit = 0.5 if self.noise_kind in TWO_WAY_NOISE else 1
        require(0 <= self.noise_rate < limit, "data.noise_rate", self.noise_rate, f"a rate from 0 to below {limit}")
        require(self.split in (None, *get_args(SplitKind)), "data.split", self.split, "random, temporal or given")
        require(self.max_val_nodes >= 2, "data.max_val_nodes", self.max_val_nodes, "2 or more")
        if self.test_from is not None:
            self.test_from = str(self.test_from)
            with_cut = f"with {option('data.test_from')}"
            require(self.split in (None, "temporal"), "data.split", self.split, f"temporal or none, {with_cut}")
            require(fractions[TRAIN] > 0, "data.fractions", fractions, f"a share for training, {with_cut}")
        if self.seed is None:
            self.seed = int(os.environ.get("PL_GLOBAL_SEED", 0))
        self.schema: Schema | None = None
        self.rules = SplitRules()
        self.need_labels = False
        self.is_refit = False

    def follow(self, schema: Schema, rules: SplitRules) -> None:
        """Read and split the data as they were for a trained model."""
        if rules != self.rules:
            self._forget()
        self.schema = schema
        self.rules = rules

    def hold_all(self) -> None:
        """Read all rows into memory, for a model that cannot do with a log's windows."""
        if "dataset" in vars(self) and self.dataset.rows.excerpt:
            self._forget()
        self.max_rows = None

    def with_all_labels(self) -> Self:
        """The same data for a refit. The test rows join validation, and labels count as of the table's date."""
        whole = copy(self)
        whole._forget()
        for name in ("dataset", "_taught", "unlabelled_graph", "noisy_labels", "_verified"):
            setattr(whole, name, getattr(self, name))
        whole._split = self._split.masked_fill(self._split != NO_SPLIT, VAL).index_fill(0, self.nodes["train"], TRAIN)
        whole.is_refit = True
        return whole

    def of_rows(self, rows: np.ndarray) -> Self:
        """The same options for a table that had only these `rows`."""
        earlier = copy(self)
        earlier._forget()
        earlier.drop_unknown_edges = True
        earlier.dataset = earlier.read(self.schema, self.need_labels, self.split, rows)
        earlier.ids = self.ids[rows]
        return earlier

    def with_labels_as_of(self, tick: int) -> Self:
        """The same rows, with only the labels that were known at `tick`."""
        earlier = copy(self)
        earlier._forget()
        earlier.dataset, earlier.ids = self.dataset.labels_as_of(tick), self.ids
        return earlier

    def changed(self, test_from: str | None, before: float | None = None) -> Self:
        """The same options with another `test_from`, on the data or on an export from just `before` a time."""
        other = copy(self)
        other._forget()
        other.test_from = test_from
        other.dataset = self.dataset if before is None else self.dataset.before(before)
        return other

    def require_parts(self, stage: str) -> None:
        """Refuse parts that `stage` cannot use. Recent rows may be tested without a fraud, since that can be news."""
        self.need_labels = stage != "predict"
        if stage == "test" and not len(self.parts["test"]):
            raise InputError(
                f"{self.graph.origin}: has no test part. To test the model, give new labelled rows as "
                f"{option('data.source')}, with any earlier ones as {option('data.history')}."
            )
        for name in NEEDED_PARTS[stage]:
            if name != "test" or (len(self.parts[name]) and (stage == "fit" or self.graph.time is None)):
                self.parts[name].require_both_classes(name)

    def _forget(self) -> None:
        for name in list(vars(self)):
            if isinstance(getattr(type(self), name, None), cached_property):
                delattr(self, name)

    @cached_property
    def dataset(self) -> Dataset:
        """The rows and their label events, as they were read."""
        is_backtest = not self.noise_rate and self.split in (None, "temporal")  # so all labels count as they are
        return self.read(self.schema, self.need_labels, self.split, may_sample=is_backtest)

    @cached_property
    def ids(self) -> np.ndarray:
        """Each node's id in the source, as bytes."""
        return self.dataset.rows.ids

    @property
    def source_graph(self) -> Graph:
        """The graph as it was read, with all its labels."""
        return self._taught.graph

    @cached_property
    def unlabelled_graph(self) -> Graph:
        """The graph to score, which needs no split. In a log, all past labels count as the source gives them."""
        return self.dataset.graph.without_labels()

    @cached_property
    def graph(self) -> Graph:
        """The whole graph, without labels. Those are handed out by `parts` alone.

        In a log, past labels count with any injected noise, and test labels only if all training comes before them.
        They are in `log.reports`, and a row may read only those whose `log.report_ticks` are before its own time.
        """
        return self.unlabelled_graph if self.evidence is self.dataset else self.evidence.graph.without_labels()

    @property
    def split_kind(self) -> SplitKind:
        """The kind of split that applies."""
        return "temporal" if self.test_from else self.split or self.rules.default_kind(self.source_graph)

    @property
    def shares(self) -> Sequence[float]:
        """The `fractions` that apply."""
        if self.fractions is not None:
            return self.fractions
        return self.rules.temporal_fractions if self.split_kind == "temporal" else FRACTIONS

    @property
    def is_split_by_time(self) -> bool:
        """Whether the split is temporal, or gives the test part only rows that are later than all others."""
        if self.split_kind != "given" or self.graph.time is None or not len(self.parts["test"]):
            return self.split_kind == "temporal"
        return bool(self.parts["test"].times.min() > self.known.times.max())

    @cached_property
    def nodes(self) -> dict[str, Tensor]:
        """Each part's nodes, numbered in the whole graph."""
        split = self._split
        is_open = torch.from_numpy(self.source_graph.labels == UNLABELLED)
        if self.training_date is not None and (split[is_open] != NO_SPLIT).any():
            is_open &= (split == TEST) | torch.from_numpy(
                self._taught.labels_as_of(self.training_date).labels == UNLABELLED
            )
        split = split.masked_fill(is_open, NO_SPLIT)
        log = self.source_graph.log
        if log is not None and self.training_date is not None and not log.silent:
            if self.rules.label_events:
                has_label = backtest.has_label(self._taught.labels_as_of(self.training_date))
                has_label[self.all_reviews.nodes] |= self._taught.labels[self.all_reviews.nodes] == UNLABELLED
            else:
                has_label = self._taught.known_from <= self.training_date
            fractions = self.shares if self.split_kind == "temporal" and not self.is_refit else None
            split = backtest.without_unknown_labels(split, has_label, log.ticks, fractions)
        return {name: (split == index).nonzero()[:, 0] for index, name in enumerate(SPLIT_NAMES)}

    @property
    def num_assigned(self) -> int:
        """How many labelled nodes the split gave a part, before those with late labels were taken out."""
        return int((self._split != NO_SPLIT).sum())

    @cached_property
    def parts(self) -> dict[str, Split]:
        """The `train`, `val` and `test` nodes with their labels as given, each in the graph that it may see."""
        parts = dict(self._whole_parts)
        if self.split_kind != "temporal" or self.is_refit:
            return parts
        time = exact_times(self.graph)
        for names in [FIT_PARTS] if self._has_time_folds else [("train",), ("val",)]:
            nodes = torch.cat([parts[name].nodes for name in names]).numpy()
            if len(nodes):
                kept = np.flatnonzero(time <= time[nodes].max())
                graph = self.graph
                if len(kept) < len(time):
                    graph = self.evidence.as_of(time[nodes].max(), self.training_date).graph.without_labels()
                parts |= {name: parts[name].within(graph, kept) for name in names}
        return parts

    @cached_property
    def known(self) -> Split:
        """The training and then the validation nodes, numbered in the whole graph."""
        return self._whole_parts["train"] + self._whole_parts["val"]

    @cached_property
    def all_reviews(self) -> Reviews:
        """The answers in `reviews`, numbered in the whole graph. A backtest lacks verdicts from its test period on."""
        date = self.training_date if (self._split == TEST).any() else None
        return self.dataset.reviews if date is None else self.dataset.labels_as_of(date).reviews

    @cached_property
    def known_reviews(self) -> Reviews:
        """The answers for `known`, numbered in it. If they were drawn from far fewer rows, they have no chances."""
        reviews = self.all_reviews.among(self.known.nodes.numpy())
        require_plausible(reviews, self.known.labels.numpy())
        if SAME_ROWS * np.nansum(1 / reviews.chances) >= len(self.known):
            return reviews
        return replace(reviews, chances=np.full(len(reviews), np.nan))

    @property
    def has_answered_queue(self) -> bool:
        """Whether any answer for `known` was drawn by a queue. Those that were picked by hand are only labels."""
        return bool(self.all_reviews.among(self.known.nodes.numpy()).drawn.any())

    def known_errors(self, false_alarms: bool | None, missed: bool | None) -> KnownErrors:
        """What the user says of the wrong labels and, where nothing is said, what the data's options imply.

        Injected noise tells its kind, and never its rate. Frauds that are given alone count as confirmed.
        """
        is_injected = self.noise_rate > 0
        both_ways = is_injected and self.noise_kind in TWO_WAY_NOISE
        if false_alarms is None and (both_ways or self.graph.confirmed_only):
            false_alarms = both_ways
        if not is_injected:
            return KnownErrors(false_alarms, missed)
        missed = missed is not False
        return KnownErrors(false_alarms, missed, both_ways and missed and bool(false_alarms), INJECTED)

    @property
    def details_fingerprint(self) -> str:
        """A hash of what else training depends on: reviews, weights, the times of rows and labels, and transfers."""
        graph = self.parts["val"].graph
        arrays: list[np.ndarray | None] = [self.known_reviews.nodes, self.known_reviews.answers]
        if (weights := self.known.weights) is not None:
            arrays.append(weights.numpy())
        if graph.log is not None:
            arrays += [graph.log.ticks, graph.log.report_ticks]
            arrays += vars(graph.log.superseded).values() if graph.log.superseded else []
        if graph.transfers is not None:
            arrays += [graph.transfers.ticks, graph.transfers.amount]
        return digest(*(values for values in arrays if values is not None))

    @property
    def reported_later(self) -> Tensor:
        """Bool for `known`: the frauds of the table whose reports came too late to be learned from."""
        return (self.noisy_labels[self.known.nodes] == ANOMALY) & (self.known.labels == NORMAL)

    def folds(self, count: int, learn_from_validation: bool, whole_validation: bool = False) -> Folds:
        """Divide the labels among `count` models.

        Validation labels teach only if there are several models, and not if they are known to be clean, are
        plentiful, or belong to a later state of the graph.
        """
        train = self.parts["train"]
        val = self.parts["val"]
        if self.is_refit:
            fold_index = self._random_folds(self.known, count)
            return Folds(train, val, self.known, train + val, fold_index, count, holds_out=False)
        is_ordinary = val.graph is train.graph and not self.clean_validation
        is_ordinary = is_ordinary and (len(val) <= self.max_val_nodes or self._has_time_folds)
        if learn_from_validation and count > 1 and is_ordinary:
            if self._has_time_folds:
                fold_index = torch.cat([periods(train, count - 1), torch.full((len(val),), count - 1)])
                return Folds(train, val, self.known, train + val, fold_index, count, by_time=True)
            return Folds(train, val, self.known, train + val, self._random_folds(self.known, count), count)
        rows = slice(None) if whole_validation or self.reviews is not None else self._val_sample
        known = self._whole_parts["train"] + self._whole_parts["val"].take(rows)
        return Folds(train, val.take(rows), known, train, self._random_folds(self._whole_parts["train"], count), count)

    @property
    def given_labels(self) -> Tensor:
        """For every node of the whole graph: its given label if it trains or validates, else UNLABELLED."""
        return torch.full((self.graph.num_nodes,), UNLABELLED).index_put((self.known.nodes,), self.known.labels)

    @property
    def oracle_labels(self) -> Tensor:
        """Every node's label as in the source, test nodes included. For studies that are marked as oracles."""
        return torch.from_numpy(self.source_graph.labels)

    def original_labels(self, name: str) -> Tensor:
        """A part's labels before any noise was injected. For diagnostics only."""
        return self.oracle_labels[self.nodes[name]].long()

    @cached_property
    def training_date(self) -> int | None:
        """The tick by which a label must be known to be learned from, in a backtest on labels with times."""
        log = self.source_graph.log
        if log is None or log.reports is None:
            return None
        if self.test_start is not None and not self.is_refit:
            return int(self.test_start) - 1
        return backtest.training_date(self._taught, self._split)

    @cached_property
    def test_start(self) -> float | None:
        """`test_from` as one of the `exact_times`."""
        graph = self.source_graph
        if self.test_from is None or graph.time is None:
            return None
        clock = graph.clock
        last = exact_times(graph)[graph.scored[~np.isnan(graph.time[graph.scored])]].max()
        try:
            start = parse_time(self.test_from, clock)
        except (ValueError, OverflowError):
            start = math.inf
        kind = "a date such as 2024-07-01" if clock and clock.day else "a number"
        require(
            start <= last, "data.test_from", self.test_from, f"{kind}, up to the last row's {show_time(last, clock)}"
        )
        return start

    @cached_property
    def groups(self) -> RowGroups:
        """The rows that a random split keeps together."""
        if not self.rules.group_copies or self.split_kind != "random" or not self.shares[TRAIN]:
            return NO_GROUPS
        return RowGroups.of(self.source_graph)

    @cached_property
    def graph_fingerprint(self) -> str:
        """A hash of the ids, features and edges."""
        return graph_digest(self.source_graph)

    @cached_property
    def fingerprint(self) -> dict[str, Any]:
        """Hashes of the graph, of which nodes train and validate, and of those nodes' labels."""
        parts = [self._whole_parts[name] for name in FIT_PARTS]
        return {
            "graph": self.graph_fingerprint,
            "split": digest(*(part.nodes.numpy() for part in parts)),
            "labels": digest(*(values.numpy() for part in parts for values in (part.labels, part.verified))),
        }

    @cached_property
    def _taught(self) -> Dataset:
        """The `dataset`, but without reviews for a model of an earlier format, whose split ignored them."""
        return self.dataset if self.rules.label_events else self.dataset.without_reviews()

    @cached_property
    def evidence(self) -> Dataset:
        """The data whose labels later rows read: with any noise, and without test labels unless those come last."""
        graph = self.source_graph
        if graph.log is None or graph.log.reports is None or (graph.labels[graph.scored] == UNLABELLED).all():
            return self._taught
        if not self.noise_rate and self.training_date is not None:
            return self._taught
        labels = self.noisy_labels.numpy().astype(np.int8)
        if self.training_date is None:
            labels[self._split.numpy() == TEST] = UNLABELLED
        return self._taught.relabelled(labels)

    @cached_property
    def _split(self) -> Tensor:
        generator = stream(self.seed, "split")
        graph = self._taught.without_reopenings().graph  # the past must not depend on which cases were reopened later
        if graph.weights is not None:
            graph = replace(graph, labels=np.where(graph.weights > 0, graph.labels, np.int8(UNLABELLED)))
        split = assign(graph, self.split_kind, self.shares, generator, self.groups.split, self.test_start)
        if self.split_kind == "random" and self.shares[TRAIN] and self.groups.copies is self.groups.persons is None:
            split[(split == TEST) & torch.from_numpy(self._taught.labels == UNLABELLED)] = TRAIN  # only reviewed
        return split

    @cached_property
    def _verified(self) -> Tensor:
        marked = self.source_graph.verified
        verified = torch.zeros_like(self._split, dtype=torch.bool) if marked is None else torch.tensor(marked)
        verified[self.nodes["val"]] |= self.clean_validation
        return verified

    @cached_property
    def noisy_labels(self) -> Tensor:
        """Every node's label with the injected noise. That of a test node serves only as a report in a log."""
        labels = self.oracle_labels.long()
        if not self.noise_rate:
            return labels
        others = (labels != UNLABELLED).index_fill(0, torch.cat([self.nodes[name] for name in FIT_PARTS]), False)
        groups = {name: self.nodes[name] for name in FIT_PARTS} | {"others": others.nonzero()[:, 0]}
        for name, nodes in groups.items():
            nodes = nodes[labels[nodes] != UNLABELLED]
            if len(nodes):
                part = Split(self.unlabelled_graph, nodes, labels[nodes], self._verified[nodes])
                labels[nodes] = corrupt(part, self.noise_rate, self.noise_kind, self.seed, name).labels
        return labels

    @cached_property
    def _whole_parts(self) -> dict[str, Split]:
        """The parts, numbered in the whole graph."""
        parts = {}
        for name, nodes in self.nodes.items():
            labels = self.original_labels(name) if name == "test" else self.noisy_labels[nodes]
            parts[name] = Split(self.graph, nodes, labels, self._verified[nodes])
        test = parts["test"]
        answers = self._taught.reviews.among(test.nodes.numpy())
        test.labels[answers.nodes] = torch.from_numpy(answers.answers).long()
        log = self.graph.log
        if log is None or log.reports is None:
            return parts
        end = self.evidence.last_tick
        date = end if self.training_date is None else self.training_date
        if log.silent or self.training_date is not None:
            parts |= {name: backtest.as_it_stood(parts[name], self.evidence, date) for name in FIT_PARTS}
        if log.silent:
            dates = dict.fromkeys(FIT_PARTS, date) | {"test": end}
            parts = {name: backtest.with_maturity(part, self.evidence, dates[name]) for name, part in parts.items()}
            if self.clean_validation:  # silence is never sure
                parts["val"] = replace(parts["val"], verified=parts["val"].labels == ANOMALY)
        return parts

    @property
    def _has_time_folds(self) -> bool:
        """Whether the split is by time and no row reads a later one, so that one graph serves every period."""
        return self.rules.time_folds and self.split_kind == "temporal" and self.source_graph.looks_back

    @cached_property
    def _val_sample(self) -> Tensor:
        val = self.parts["val"]
        rows = torch.randperm(len(val), generator=stream(self.seed, "val"))[: self.max_val_nodes].sort().values
        val.take(rows).require_both_classes("val")
        return rows

    def _random_folds(self, part: Split, count: int) -> Tensor:
        return self.groups.split(part.labels, [1 / count] * count, stream(self.seed, "folds"), part.nodes)
