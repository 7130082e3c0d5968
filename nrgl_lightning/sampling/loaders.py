"""What the Trainer iterates over."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

import torch
from torch import Tensor

from nrgl_lightning.data.graph import Graph
from nrgl_lightning.labels.folds import Folds
from nrgl_lightning.sampling.neighbours import NeighbourSampler, SampledSubgraph
from nrgl_lightning.sampling.seeds import draw
from nrgl_lightning.utils.seeding import derive_seed, stream

MIN_BATCHES = 4  # per epoch, so that the limits and schedules that count epochs suit tiny graphs too

T = TypeVar("T")


@dataclass
class Batch:
    """One rank's share of a training batch."""

    rows: Tensor  # [B] the seeds' positions among the training nodes
    tree: SampledSubgraph
    seed: int  # for the step's own randomness, such as dropout


class Learner(Protocol):
    """What the loader needs from the module that it feeds."""

    plan: Folds

    @property
    def current_epoch(self) -> int: ...

    @property
    def hops(self) -> int: ...

    def inputs(self, graph: Graph) -> tuple[Graph, Tensor]: ...

    def seed_probability(self) -> Tensor: ...


@dataclass
class TrainLoader:
    """Batches of seeds with sampled neighbours, fixed by (seed, epoch, batch, rank).

    It is lazy and in-process, so that the first batch of an epoch already follows the latest label division.
    """

    learner: Learner
    sampler: NeighbourSampler
    nodes: Tensor  # the training nodes, on the sampler's device
    batch_size: int  # over all ranks
    seed: int
    rank: int = 0
    world_size: int = 1

    def __len__(self) -> int:
        return max(math.ceil(len(self.nodes) / self.batch_size), MIN_BATCHES)

    def __iter__(self) -> Iterator[Batch]:
        epoch = self.learner.current_epoch
        drawn = draw(self.learner.seed_probability(), len(self) * self.batch_size, stream(self.seed, epoch))
        for index, rows in enumerate(drawn.view(len(self), -1)[:, self.rank :: self.world_size].to(self.nodes.device)):
            seed = derive_seed(self.seed, epoch, index, self.rank)
            generator = stream(seed, device=self.nodes.device)
            yield Batch(rows, self.sampler.sample(self.nodes[rows], self.learner.hops, generator), seed)


@dataclass
class Once(Generic[T]):
    """One item, the same on every rank. Exact scoring shares out its own work, so nothing is padded."""

    item: T

    def __len__(self) -> int:
        return 1

    def __iter__(self) -> Iterator[T]:
        yield self.item


def sampling_device(device: torch.device, num_bytes: int) -> torch.device:
    """Where to keep `num_bytes` of graph: on the training device if they take under a third of its free memory."""
    fits = device.type == "cuda" and num_bytes < torch.cuda.mem_get_info(device)[0] / 3
    return device if fits else torch.device("cpu")
