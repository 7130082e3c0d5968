"""The DataModule: a graph, its splits, any injected noise, and the loaders."""

import math
import os
from collections.abc import Sequence
from dataclasses import fields, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, cast, get_args

import numpy as np
import torch
from lightning import LightningDataModule
from torch import Tensor

from nrgl_lightning.data.assignment import SplitKind, assign
from nrgl_lightning.data.fingerprint import digest, graph_digest
from nrgl_lightning.data.graph import SPLIT_NAMES, UNLABELLED, Graph
from nrgl_lightning.data.schema import Schema
from nrgl_lightning.data.splits import Split
from nrgl_lightning.data.summary import describe, telltale_columns
from nrgl_lightning.errors import require
from nrgl_lightning.io.cache import cached
from nrgl_lightning.io.sources import absolute, holds_tables, load_graph, source_files
from nrgl_lightning.io.tables import TableOptions
from nrgl_lightning.labels.corruption import NoiseKind, corrupt
from nrgl_lightning.sampling.loaders import Learner, Once, TrainLoader, sampling_device
from nrgl_lightning.sampling.neighbours import NeighbourSampler
from nrgl_lightning.utils.seeding import stream
from nrgl_lightning.utils.values import plain


class GraphDataModule(LightningDataModule):
    """One graph with noisy labels, split for training, validation and test.

    Args:
        source: A data set's name, a .mat, .npz or .pt file, a node table, or a folder with nodes.* and
            edges.*. From Python, also a data frame, a PyG Data or a HeteroData with one node type.
        edges: The edge table, if the source is a node table.
        root: Where named data sets are kept. Default: $NRGL_DATA, else the user's cache folder.
        relations: The relations to use. Default: all.
        split: Default: `given` if there is a split column or PyG masks, else `random` (stratified).
        fractions: The shares of labelled nodes for training, validation and test.
        noise_rate: The share of training and validation labels to flip, for experiments.
        noise_kind: Flip any label (`uniform`), only anomalies (`missed`), or by the features (`instance`).
        clean_validation: Trust the validation labels and flip none of them, as in the paper.
        batch_size: Seed nodes per batch, over all devices.
        fan_out: Neighbours sampled per node and relation, hop by hop. The paper's third hop only
            estimates degrees, and the default network takes just the first.
        max_val_nodes: Of more validation nodes than this, use a sample each epoch, and learn from none.
        cache: A folder in which to keep the processed graph, memory-mapped. For large graphs.
        seed: Fixes the split, the noise and the batches. Default: that of `seed_everything`, else 0.
        verbose: Print what was loaded.
        id_column: The node table's column of ids. Default: `id`.
        label_column: The column of labels. Default: `label`.
        split_column: The column that holds train, val or test. Default: `split`, if there is one.
        time_column: The column that orders nodes. Default: `time`, if there is one.
        verified_column: The column that marks re-checked labels. Default: `verified`, if there is one.
        source_column: The edge table's ids at one end. Default: `source`.
        target_column: The edge table's ids at the other end. Default: `target`.
        relation_column: The edge table's edge types. Default: `relation`, if there is one.
        drop_columns: Columns that are not to be features.
        category_columns: Columns to read as categories whatever they look like.
        anomaly_label: The label that marks an anomaly, such as `fraud`.
        link_by: Columns that each give a relation, between rows that share a value.
        max_links: The most links that a row gets from one `link_by` column.
        drop_unknown_edges: Drop and count edges that name an unknown id, instead of stopping.
        decimal: The decimal mark, `point` or `comma`, where the values leave it open.
        date_format: A strptime format, for dates that are ambiguous or unusual.
        normal_label: The label that marks a normal row, such as `good`.
        unknown_label: The label that marks an unlabelled row, such as `pending`.
        keep_columns: Columns to keep as features though they look like identifiers.
        encoding: Of text files, such as `cp1252`. Default: UTF-8.
    """

    def __init__(
        self,
        source: Any = "demo",
        edges: Any = None,
        *,
        root: str | None = None,
        relations: Sequence[str] | None = None,
        split: SplitKind | None = None,
        fractions: Sequence[float] = (0.4, 0.2, 0.4),
        noise_rate: float = 0.0,
        noise_kind: NoiseKind = "uniform",
        clean_validation: bool = False,
        batch_size: int = 512,
        fan_out: Sequence[int] = (10, 5, 2),
        max_val_nodes: int = 200_000,
        cache: str | None = None,
        seed: int | None = None,
        verbose: bool = True,
        id_column: str | None = None,
        label_column: str | None = None,
        split_column: str | None = None,
        time_column: str | None = None,
        verified_column: str | None = None,
        source_column: str | None = None,
        target_column: str | None = None,
        relation_column: str | None = None,
        drop_columns: Sequence[str] = (),
        category_columns: Sequence[str] = (),
        anomaly_label: str | None = None,
        link_by: Sequence[str] = (),
        max_links: int = 20,
        drop_unknown_edges: bool = False,
        decimal: str | None = None,
        date_format: str | None = None,
        normal_label: str | None = None,
        unknown_label: str | None = None,
        keep_columns: Sequence[str] = (),
        encoding: str | None = None,
    ) -> None:
        self._arguments = {name: value for name, value in locals().items() if name not in ("self", "__class__")}
        super().__init__()
        shares = len(fractions) == 3 and min(fractions) >= 0 and math.isclose(sum(fractions), 1, abs_tol=1e-6)
        require(shares, "data.fractions", fractions, "three shares that sum to 1, such as [0.4, 0.2, 0.4]")
        require(0 <= noise_rate < 0.5, "data.noise_rate", noise_rate, "a rate from 0 to below 0.5")
        require(noise_kind in get_args(NoiseKind), "data.noise_kind", noise_kind, "uniform, missed or instance")
        require(split in (None, *get_args(SplitKind)), "data.split", split, "random, temporal or given")
        require(batch_size >= 2, "data.batch_size", batch_size, "2 or more")
        require(min(fan_out, default=0) >= 1, "data.fan_out", fan_out, "positive counts, such as [10, 5]")
        require(max_val_nodes >= 2, "data.max_val_nodes", max_val_nodes, "2 or more")
        self.source, self.edges, self.root, self.cache = source, edges, root, cache
        self.relations = relations
        self.options = TableOptions(**{field.name: self._arguments[field.name] for field in fields(TableOptions)})
        self.split, self.fractions, self.max_val_nodes = split, fractions, max_val_nodes
        self.noise_rate, self.noise_kind, self.clean_validation = noise_rate, noise_kind, clean_validation
        self.batch_size, self.fan_out, self.verbose = batch_size, fan_out, verbose
        self.seed = int(os.environ.get("PL_GLOBAL_SEED", 0)) if seed is None else seed
        self.schema: Schema | None = None  # a trained model's, so that tables are read as they were for it

    def settings(self) -> dict[str, Any]:
        """The constructor's arguments as plain values, valid from any folder. In-memory data becomes None."""
        settings = {**self._arguments, "seed": self.seed, "source": absolute(self.source)}
        for name in ("edges", "root", "cache"):
            settings[name] = absolute(Path(path)) if isinstance(path := settings[name], str | Path) else None
        del settings["verbose"]
        return plain(settings)

    @cached_property
    def graph(self) -> Graph:
        """The whole graph, without labels. Those are handed out by `parts` alone."""
        return replace(self._source_graph, labels=np.full(self._source_graph.num_nodes, UNLABELLED, np.int8))

    @property
    def split_kind(self) -> SplitKind:
        return self.split or ("given" if self.graph.split is not None and self.graph.prefers_split else "random")

    @cached_property
    def parts(self) -> dict[str, Split]:
        """The `train`, `val` and `test` nodes, with their labels as given."""
        parts = {}
        for name, nodes in self.nodes.items():
            verified = torch.full((len(nodes),), name == "val" and self.clean_validation)
            if self.graph.verified is not None:
                verified |= torch.from_numpy(self.graph.verified)[nodes]
            part = Split(self.graph, nodes, self.original_labels(name), verified)
            if self.noise_rate and len(part) and name != "test":
                part = corrupt(part, self.noise_rate, self.noise_kind, self.seed, name)
            if self.split_kind == "temporal" and len(part) and name != "test":
                part = part.until_its_last_node()
            parts[name] = part
        return parts

    @cached_property
    def known(self) -> Split:
        """The training and then the validation nodes, numbered in the whole graph."""
        train, val = (replace(self.parts[name], graph=self.graph, nodes=self.nodes[name]) for name in ("train", "val"))
        return train + val

    @property
    def given_labels(self) -> Tensor:
        """For every node of the whole graph: its given label if it trains or validates, else UNLABELLED."""
        return torch.full((self.graph.num_nodes,), UNLABELLED).index_put((self.known.nodes,), self.known.labels)

    @property
    def oracle_labels(self) -> Tensor:
        """Every node's label as in the source, test nodes included. For studies that are marked as oracles."""
        return torch.from_numpy(self._source_graph.labels)

    def original_labels(self, name: str) -> Tensor:
        """A part's labels before any noise was injected. For diagnostics only."""
        return self.oracle_labels[self.nodes[name]].long()

    @cached_property
    def graph_fingerprint(self) -> str:
        return graph_digest(self.graph)

    @cached_property
    def fingerprint(self) -> dict[str, str]:
        """Hashes of the graph, of which nodes train and validate, and of those nodes' labels."""
        parts = (self.parts["train"], self.parts["val"])
        return {
            "graph": self.graph_fingerprint,
            "split": digest(self.nodes["train"].numpy(), self.nodes["val"].numpy()),
            "labels": digest(*(values.numpy() for part in parts for values in (part.labels, part.verified))),
        }

    def summary(self) -> list[str]:
        """Split sizes, class balance, injected noise, and columns that give the label away."""
        lines = [f"Split ({self.split_kind}), with the share labelled anomalous:"]
        for name, part in self.parts.items():
            line = f"  {name:<5} {len(part):>9,} nodes  {float(part.labels.sum()) / max(len(part), 1):6.1%}"
            if flips := int((part.labels != self.original_labels(name)).sum()):
                line += f"  {flips:,} labels flipped on purpose ({self.noise_kind} noise, rate {self.noise_rate})"
            lines.append(line)
        return lines + self.warnings

    @cached_property
    def warnings(self) -> list[str]:
        train = self.parts["train"]
        return [
            f"Warning: {name!r} alone predicts the label almost perfectly. If it is not known at scoring time, "
            "leave it out (for a table, with --data.drop_columns)."
            for name in telltale_columns(train.graph, train.nodes.numpy(), train.labels.numpy())
        ]

    def prepare_data(self) -> None:
        """Download and cache the source, once per machine."""
        source_files(self.source, self.root, self.edges)
        if self.cache:
            _ = self._source_graph

    def setup(self, stage: str) -> None:
        needed = {"fit": ["train", "val"], "validate": ["val"], "test": ["test"], "predict": []}[stage]
        if stage == "fit" and len(self.parts["test"]):
            needed.append("test")
        for name in needed:
            self.parts[name].require_both_classes(name)
        if self.verbose and (self.trainer is None or self.trainer.is_global_zero):
            print(*describe(self.graph), *(self.summary() if needed else []), sep="\n", flush=True)
            self.verbose = False

    def train_dataloader(self) -> TrainLoader:
        assert self.trainer is not None
        rank, ranks = self.trainer.global_rank, self.trainer.world_size
        require(self.batch_size >= ranks, "data.batch_size", self.batch_size, f"at least the {ranks} devices")
        learner = cast(Learner, self.trainer.lightning_module)
        train = learner.plan.taught
        graph, _ = learner.inputs(train.graph)
        size = sum(edges.indptr.nbytes + edges.indices.nbytes for edges in graph.relations.values())
        device = sampling_device(self.trainer.strategy.root_device, size)
        sampler = NeighbourSampler(graph, self.fan_out, device)
        return TrainLoader(learner, sampler, train.nodes.to(device), self.batch_size, self.seed, rank, ranks)

    @cached_property
    def val_sample(self) -> Split:
        val = self.parts["val"]
        rows = torch.randperm(len(val), generator=stream(self.seed, "val"))[: self.max_val_nodes]
        sample = val.take(rows.sort().values)
        sample.require_both_classes("val")
        return sample

    def val_dataloader(self) -> Once[Split]:
        return Once(self.val_sample)

    def test_dataloader(self) -> Once[Split]:
        return Once(self.parts["test"])

    def predict_dataloader(self) -> Once[Graph]:
        return Once(self.graph)

    def transfer_batch_to_device(self, batch: Any, device: torch.device, dataloader_idx: int) -> Any:
        """Leave batches where they are. The module moves just the rows that it needs."""
        return batch

    @cached_property
    def _source_graph(self) -> Graph:
        trained = getattr(self.trainer and self.trainer.lightning_module, "schema", None) or self.schema
        expected = trained if holds_tables(self.source) else None
        read = partial(self._read, expected)
        if self.cache and (files := source_files(self.source, self.root, self.edges)):
            settings = (absolute(self.source), self.options, self.relations, expected)
            return cached(Path(self.cache).expanduser(), files, settings, read)
        return read()

    def _read(self, expected: Schema | None) -> Graph:
        graph = load_graph(self.source, root=self.root, edges=self.edges, options=self.options, expected=expected)
        return graph if self.relations is None else graph.with_relations(self.relations)

    @cached_property
    def nodes(self) -> dict[str, Tensor]:
        """Each part's nodes, numbered in the whole graph."""
        split = assign(self._source_graph, self.split_kind, self.fractions, stream(self.seed, "split"))
        return {name: (split == index).nonzero()[:, 0] for index, name in enumerate(SPLIT_NAMES)}
