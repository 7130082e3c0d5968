"""The dual-view network, as a member of an ensemble."""

from collections.abc import Sequence
from contextlib import nullcontext
from copy import copy, deepcopy
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from nrgl_lightning.data.graph import ANOMALY, NO_ENTITY, Graph
from nrgl_lightning.data.inputs import nothing_to_learn
from nrgl_lightning.data.neighbourhood import neighbourhood, with_copies
from nrgl_lightning.data.per_graph import PerGraph
from nrgl_lightning.errors import InputError
from nrgl_lightning.features.numeric import numeric_columns
from nrgl_lightning.features.table import FeatureTable
from nrgl_lightning.labels.folds import Folds
from nrgl_lightning.models.member import REFIT_MODELS, Member
from nrgl_lightning.nn.absent import NoNetwork
from nrgl_lightning.nn.encoder import Encoder, Statistics
from nrgl_lightning.nn.events import Events
from nrgl_lightning.nn.network import Network
from nrgl_lightning.sampling.full_graph import FullGraphBlock
from nrgl_lightning.utils.memory import release_freed_memory
from nrgl_lightning.utils.process_group import ALONE, ProcessGroup
from nrgl_lightning.utils.seeding import stream

LARGE_GRAPH = 500_000  # nodes, from which an exact pass sets the peak of memory
MAX_COPIED_EDGES = 4_000_000  # bounds the memory of one pass over copies


@dataclass(frozen=True)
class Template:
    """A network and an encoder that have not been built, and whether the network is to learn edge weights."""

    network: Network
    encoder: Encoder
    learned_edges: bool = True

    @property
    def is_absent(self) -> bool:
        """Whether the other members are trained alone."""
        return isinstance(self.network, NoNetwork)

    @property
    def reads_links(self) -> bool:
        """Whether, on a log, it needs more of the earlier rows than their times, amounts and labels."""
        return self.network.for_logs().reads_neighbours

    def with_folds(self, count: int) -> Self:
        """The template with `count` classifiers, if the network's class lets their number be chosen."""
        if count == self.network.members or "members" not in self.network.arguments:
            return self
        return replace(self, network=type(self.network)(**{**self.network.arguments, "members": count}))

    def for_refit(self) -> Self:
        """The template with at most REFIT_MODELS classifiers."""
        return self.with_folds(min(self.network.members, REFIT_MODELS))

    def describe(self) -> dict[str, Any]:
        """The template as plain values."""
        return {**vars(self), "network": self.network.describe(), "encoder": self.encoder.describe()}

    @classmethod
    def rebuild(cls, plain: dict[str, Any]) -> Self:
        """The inverse of `describe`."""
        return cls(Network.rebuild(plain["network"]), Encoder.rebuild(plain["encoder"]), plain["learned_edges"])


@dataclass(frozen=True)
class GraphInputs:
    """A graph with the relations that a network reads, and its encoder's prepared rows."""

    graph: Graph
    features: Tensor
    events: Events | None  # if the network reads a log's events


class NetworkMember(Member):
    """Scores exactly, from all neighbours, with the weights of the best epoch so far.

    Those of `best_network` must change only by `load_state_dict`, since scoring freezes its encoder.

    Args:
        template: What to build.
        statistics: What the encoder and the network measured on the training graph.
        num_relations: Of the schema.
        prior: The training labels' log-odds.
        for_logs: Whether the rows are events, so that the network's variant for logs is built.
    """

    def __init__(
        self, template: Template, statistics: Statistics, num_relations: int, prior: float, for_logs: bool
    ) -> None:
        self.template = template
        self.sizes = {"statistics": statistics, "num_relations": num_relations, "prior": prior, "for_logs": for_logs}
        self.best_network = deepcopy(template.network.for_logs() if for_logs else template.network)
        self.best_network.learned_edges = template.learned_edges
        self.best_network.build(deepcopy(template.encoder), statistics, num_relations, prior)
        self.best_network.requires_grad_(False)
        self.device = torch.device("cpu")
        self._inputs: PerGraph[GraphInputs] = PerGraph()

    @classmethod
    def untrained(cls, template: Template, graph: FeatureTable, folds: Folds) -> Self:
        """Measure the training `graph` with the labels of `folds`, and build the layers."""
        if not graph.relations and not any(map(_varies, numeric_columns(graph))):
            raise nothing_to_learn(graph, "has no edges, and no feature varies in training. Add a column that does.")
        labels = folds.fit_split
        encoder = deepcopy(template.encoder)
        measured = _without_bursts(graph, folds)
        encoder.fold_index = folds.fold_index[measured] if folds.count > 1 and folds.holds_out else None
        for_logs = graph.is_log and graph.looks_back
        network = template.network.for_logs() if for_logs else template.network
        graph = graph.for_neighbours() if network.reads_neighbours else graph
        statistics = {
            **network.measure(graph),
            **encoder.measure(graph, labels.nodes[measured], labels.labels[measured]),
        }
        prior = float(torch.tensor(labels.mean(labels.targets), dtype=torch.float64).logit())
        return cls(template, statistics, len(graph.relations), prior, for_logs)

    def to(self, device: torch.device) -> None:
        if device != self.device:
            with torch.inference_mode(False):
                self.best_network.to(device)
            self.device = device

    def inputs(self, graph: FeatureTable) -> GraphInputs:
        """What the network reads of `graph`. It is kept while the graph lives."""
        if graph not in self._inputs:
            shown = graph.for_neighbours() if self.best_network.reads_neighbours else graph
            seen = shown.merged() if self.best_network.merges_relations else copy(shown)
            with torch.inference_mode(False):
                events = None
                if self.best_network.reads_events and seen.log:
                    events = Events.of(seen.log, seen.excerpt.links if seen.excerpt else None)
                self._inputs[graph] = GraphInputs(seen, self.best_network.encoder.prepare(seen), events)
        return self._inputs[graph]

    def block(self, graph: FeatureTable, nodes: Tensor, ranks: ProcessGroup = ALONE) -> FullGraphBlock:
        """The whole graph, with `nodes` as its seeds."""
        inputs = self.inputs(graph)
        return FullGraphBlock(inputs.graph, inputs.features, nodes, self.device, ranks, inputs.events)

    def fold_logits(self, graph: FeatureTable, nodes: Tensor, ranks: ProcessGroup = ALONE) -> Tensor:
        self.best_network.encoder.freeze()
        return decide_by_fold(self.best_network, exact_pass(self.best_network, self.block(graph, nodes, ranks)))

    def contributions(self, graph: FeatureTable, nodes: Tensor, typical: Sequence[float]) -> Tensor:
        """The fall in the logit when one feature of the node alone is given its typical value."""
        kept = neighbourhood(graph, nodes.numpy(), self.best_network.hops)
        around = graph.subgraph(kept)
        seeds = np.searchsorted(kept, nodes.numpy())
        cost = (1 + len(typical)) * (1 + around.degree[seeds]).cumsum()
        chunks = np.split(seeds, np.flatnonzero(np.diff(cost // MAX_COPIED_EDGES)) + 1)
        return torch.cat([self._occluded(around, chunk, np.array(typical)) for chunk in chunks])

    def _occluded(self, graph: FeatureTable, nodes: np.ndarray, typical: np.ndarray) -> Tensor:
        width = 1 + len(typical)  # a copy as it is, and then one for each feature
        copies = with_copies(graph, np.repeat(nodes, width))
        rows = graph.num_nodes + np.arange(len(nodes) * width).reshape(-1, width)
        own = np.arange(len(graph.columns))
        copies.x[rows[:, 1 + own], own] = typical[own]
        if copies.derived is not None:
            derived = np.arange(copies.derived.shape[1])
            copies.derived[rows[:, 1 + len(own) + derived], derived] = typical[len(own) :]
        logits = self.fold_logits(copies, torch.from_numpy(rows.ravel())).mean(1).view(-1, width)
        return logits[:, :1] - logits[:, 1:]

    def state(self) -> dict[str, Any]:
        weights = {name: _stored(values) for name, values in self.best_network.state_dict().items()}
        return {"template": self.template.describe(), "sizes": self.sizes, "weights": weights}

    @classmethod
    def from_state(cls, state: dict[str, Any], template: Template | None = None) -> Self:
        """The inverse of `state`. With a `template` at hand, its classes need not be importable."""
        member = cls(template or Template.rebuild(state["template"]), **state["sizes"])
        member.best_network.load_state_dict(state["weights"])
        return member


def _stored(values: Tensor) -> Tensor:
    """A copy on the CPU, in half precision if that loses nothing."""
    values = values.cpu()
    return values.half() if values.is_floating_point() and (values.half() == values).all() else values.clone()


def _without_bursts(graph: Graph, folds: Folds) -> Tensor:
    """Bool for `folds.fit_split`: in a log, all but the further anomalies of one entity in one fold.

    Counted one by one, they would be evidence for any fine range of a feature in which that entity happens to lie.
    """
    labels = folds.fit_split
    kept = torch.ones(len(labels), dtype=torch.bool)
    if graph.is_log:
        owners = next(iter(graph.entities.values()))[labels.nodes].astype(np.int64)
        rows = np.flatnonzero((labels.labels.numpy() == ANOMALY) & (owners != NO_ENTITY))
        rows = rows[torch.randperm(len(rows), generator=stream("bursts")).numpy()]
        firsts = np.unique(owners[rows] * folds.count + folds.fold_index.numpy()[rows], return_index=True)[1]
        kept[np.delete(rows, firsts)] = False
    return kept


def _varies(values: np.ndarray) -> bool:
    """Whether a column has two different cells. An empty cell differs from a filled one."""
    return bool((values != values[:1]).any() and not np.isnan(values).all())


def exact_pass(network: Network, block: FullGraphBlock) -> Tensor:
    """The logits [n, 2, folds] of both views from all neighbours, in full precision, on the CPU."""
    if block.graph.num_nodes >= LARGE_GRAPH:
        release_freed_memory()
    kind = block.device.type
    with torch.no_grad(), torch.autocast(kind, enabled=False) if torch.is_autocast_enabled(kind) else nullcontext():
        logits = (network.eval() if network.training else network)(block).cpu()
    if not logits.isfinite().all():
        raise InputError(
            f"{block.graph.origin}: the model's outputs are not finite. Train it with a lower learning rate."
        )
    return logits


def decide_by_fold(network: Network, views: Tensor) -> Tensor:
    """The logits [n, folds] that score, from those of both `views` [n, 2, folds]."""
    return network.decide(views.transpose(1, 2).flatten(0, 1)).view(views.shape[::2])
