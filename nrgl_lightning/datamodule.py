"""The DataModule: a labelled graph, and the loaders over it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from lightning import LightningDataModule
from torch import Tensor

from nrgl_lightning.data.graph import Graph
from nrgl_lightning.data.splits import Split
from nrgl_lightning.errors import InputError, require, warn
from nrgl_lightning.labels.division import Division
from nrgl_lightning.labels.summary import describe_data, training_warnings
from nrgl_lightning.sampling.loaders import Once, TrainLoader, batches_per_epoch, sampling_device
from nrgl_lightning.sampling.neighbours import NeighbourSampler
from nrgl_lightning.sampling.options import DataOptions
from nrgl_lightning.sampling.seeds import seed_probability, towards_hard_normals


@dataclass(eq=False, repr=False)
class GraphDataModule(DataOptions, LightningDataModule):
    """One graph with noisy labels, split for training, validation and test.

    Its options are those of `SourceOptions`, `TableOptions`, `LabelledGraph` and `DataOptions`.

    Example:
        >>> data = GraphDataModule("demo", noise_rate=0.2)
        >>> len(data.parts["train"]), data.graph.num_nodes
        (1600, 4000)
    """

    def __post_init__(self) -> None:
        LightningDataModule.__init__(self)
        super().__post_init__()
        self._loader: TrainLoader | None = None
        self.announced = False  # whether what was found has been said

    @cached_property
    def warnings(self) -> list[str]:
        """What in the training data a user must look at."""
        return training_warnings(self)

    def prepare_data(self) -> None:
        """Download and cache the source, once per machine."""
        self.files()
        if self.cache:
            _ = self.source_graph

    def setup(self, stage: str) -> None:
        """Read and split the data, refuse parts that `stage` cannot use, and say once what was found."""
        self.require_parts(stage)
        if self.announced or not (self.trainer is None or self.trainer.is_global_zero):
            return
        self.announced = True
        warnings = self.warnings if stage == "fit" else []
        if self.verbose:
            print(*describe_data(self), *(f"Warning: {line}" for line in warnings), sep="\n", flush=True)
        else:
            warn(warnings)

    def plan_batches(self, graph: Graph, seeds: Split, hops: int, num_batches: int | None = None) -> None:
        """Make the training loader, which draws from `seeds` and samples `hops` deep in `graph`."""
        assert self.trainer is not None
        world_size = self.trainer.world_size
        require(self.batch_size >= world_size, "data.batch_size", self.batch_size, f"at least the {world_size} devices")
        num_bytes = sum(edges.indptr.nbytes + edges.indices.nbytes for edges in graph.relations.values())
        device = sampling_device(self.trainer.strategy.root_device, num_bytes)
        self._seed_degree = torch.from_numpy(graph.degree)[seeds.nodes]
        self._seed_weights = seeds.fit_weights
        self._loader = TrainLoader(
            sampler=NeighbourSampler(graph, self.fan_out, device),
            nodes=seeds.nodes.to(device),
            hops=hops,
            num_batches=num_batches or batches_per_epoch(seeds.labels, self.batch_size, graph.is_log),
            batch_size=self.batch_size,
            seed=self.seed,
            rank=self.trainer.global_rank,
            world_size=world_size,
        )

    def weigh_seeds(self, epoch: int, division: Division, strength: float, risk: Tensor | None = None) -> Tensor:
        """Set the chances with which `epoch` draws its seeds, and return them. Normal ones follow any `risk` [n]."""
        classes = division.classes
        trust = division.sample_weight.mean(1)
        probability = seed_probability(self._seed_degree, classes, trust, strength, self._seed_weights)
        if risk is not None:
            probability = towards_hard_normals(probability, classes, risk)
        self.train_dataloader().start_epoch(epoch, probability)
        return probability

    def train_dataloader(self) -> TrainLoader:
        if self._loader is None:
            raise InputError("No batches have been planned. Give this DataModule to a Trainer that fits an NRGL.")
        return self._loader

    def val_dataloader(self) -> Once[Split]:
        return Once(self.parts["val"])

    def test_dataloader(self) -> Once[Split]:
        return Once(self.parts["test"])

    def predict_dataloader(self) -> Once[Graph]:
        return Once(self.unlabelled_graph)

    def transfer_batch_to_device(self, batch: Any, device: torch.device, dataloader_idx: int) -> Any:
        """Leave batches where they are. The module moves just the rows that it needs."""
        return batch
