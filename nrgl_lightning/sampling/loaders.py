"""What the Trainer iterates over."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import torch
from torch import Tensor

from nrgl_lightning.sampling.neighbours import NeighbourSampler, SampledSubgraph
from nrgl_lightning.sampling.seeds import draw
from nrgl_lightning.utils.seeding import derive_seed, stream

MIN_BATCHES = 4  # per epoch, so that the limits and schedules that count epochs suit tiny graphs too
# Where anomalies are rare, a pass over all labels would repeat each of them so often that it is learned by heart.
SEEDS_PER_ANOMALY = 20
LONG_EPOCH = 100  # batches. Only a longer epoch is shortened
LOG_EPOCH = (24, 64)  # batches. A log's network is at its best early, which longer epochs would step over

T = TypeVar("T")


@dataclass
class Batch:
    """One rank's share of a training batch."""

    rows: Tensor  # [B] the seeds' positions among the training nodes
    subgraph: SampledSubgraph
    seed: int  # for the step's own randomness, such as dropout

    def first(self, count: int) -> "Batch":
        """The batch of the first `count` seeds, with the neighbours that were sampled for them."""
        return Batch(self.rows[:count], self.subgraph.first(count), self.seed)


@dataclass
class TrainLoader:
    """Batches of seeds with sampled neighbours, fixed by (seed, epoch, batch, rank).

    It is lazy and in-process, so that the first batch of an epoch already follows the latest label division.
    """

    sampler: NeighbourSampler
    nodes: Tensor  # the training nodes, on the sampler's device
    hops: int
    num_batches: int
    batch_size: int  # over all ranks
    seed: int
    rank: int = 0
    world_size: int = 1
    epoch: int = field(init=False)
    probability: Tensor = field(init=False)  # [n] each training node's chance of being drawn

    def start_epoch(self, epoch: int, probability: Tensor) -> None:
        """Set what the next batches are drawn from."""
        self.epoch = epoch
        self.probability = probability

    def __len__(self) -> int:
        return self.num_batches

    def __iter__(self) -> Iterator[Batch]:
        drawn = draw(self.probability, len(self) * self.batch_size, stream(self.seed, self.epoch))
        own_share = drawn.view(len(self), -1)[:, self.rank :: self.world_size].to(self.nodes.device)
        for index, rows in enumerate(own_share):
            seed = derive_seed(self.seed, self.epoch, index, self.rank)
            generator = stream(seed, device=self.nodes.device)
            yield Batch(rows, self.sampler.sample(self.nodes[rows], self.hops, generator), seed)


def batches_per_epoch(labels: Tensor, batch_size: int, is_log: bool = False) -> int:
    """Enough batches to draw as many seeds as there are `labels`, or fewer in a log or where anomalies are rare."""
    least, most = LOG_EPOCH if is_log else (LONG_EPOCH, math.inf)
    enough = min(max(SEEDS_PER_ANOMALY * int(labels.sum()), least * batch_size), most * batch_size)
    return max(math.ceil(min(len(labels), enough) / batch_size), MIN_BATCHES)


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
    fits = device.type != "cpu" and num_bytes < torch.get_device_module(device).mem_get_info(device)[0] / 3
    return device if fits else torch.device("cpu")
