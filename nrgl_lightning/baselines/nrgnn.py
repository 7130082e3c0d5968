"""NRGNN (Dai, Aggarwal and Wang, KDD 2021): link nodes to similar labelled and pseudo-labelled nodes."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from scipy.sparse import triu
from torch import Tensor, nn

from nrgl_lightning.baselines.links import GraphInputs, WeightedGCN
from nrgl_lightning.baselines.nearest import nearest_links
from nrgl_lightning.baselines.sparse import Operator, Pattern, similarities
from nrgl_lightning.baselines.training import BaselineNetwork, NetworkMethod, anomaly_probability
from nrgl_lightning.data.graph import Graph
from nrgl_lightning.data.splits import Split
from nrgl_lightning.metrics import auroc


@dataclass(kw_only=True)
class NRGNN(NetworkMethod):
    """A link encoder, a miner of pseudo-labels and a classifier, trained together.

    Args:
        hidden: The width of the miner and the classifier.
        link_hidden: The width of the link encoder.
        dropout: The rate in the miner and the classifier.
        proposals: Links proposed from each node to training nodes, and into each pseudo-labelled node.
        cutoff: Proposed links that weigh less are dropped.
        negatives: Non-edges per node in the link loss.
        confidence: The miner's probability above which a node gets a pseudo-label.
        link_weight: The weight of the link loss.
        pseudo_weight: The weight of the loss on pseudo-labels.
    """

    hidden: int = 16
    link_hidden: int = 64
    dropout: float = 0.5
    proposals: int = 50
    cutoff: float = 0.1
    negatives: int = 50
    confidence: float = 0.8
    link_weight: float = 0.03
    pseudo_weight: float = 1.0
    learning_rate: float = 1e-3
    weight_decay: float = 5e-4
    max_epochs: int = 500
    patience: int | None = None
    validate_every: int = 10

    def network(self, features: int, train: Split) -> "NRGNNNetwork":
        return NRGNNNetwork(features, train, self)


@dataclass
class Mined:
    """What the best miner so far makes of one graph."""

    record: float  # that miner's validation AUROC, which tells it from other miners
    nodes: Tensor  # [s], unlabelled and confidently classified
    targets: Tensor  # [s, 2]
    links: Pattern  # into those nodes


@dataclass
class Inputs:
    scene: GraphInputs
    proposed: Pattern  # between nodes and their most similar training nodes, each pair once
    mined: Mined | None = None


class Miner(nn.Module):
    """The link encoder, and a GCN on the edges and the links to training nodes."""

    def __init__(self, features: int, settings: NRGNN) -> None:
        super().__init__()
        self.encoder = WeightedGCN(features, settings.link_hidden, settings.link_hidden)
        self.gcn = WeightedGCN(features, settings.hidden, 2, settings.dropout)
        self.cutoff = settings.cutoff

    def links(self, inputs: Inputs) -> tuple[Tensor, list[Operator]]:
        """The link encoding z, and the weighted proposals in both directions."""
        z = self.encoder(inputs.scene.x, inputs.scene.propagation.times)
        weighted = similarities(inputs.proposed, z, self.cutoff)
        return z, [weighted.times, weighted.transposed_times]

    def forward(self, scene: GraphInputs, links: list[Operator]) -> Tensor:
        return self.gcn(scene.x, scene.augmented(*links))


class NRGNNNetwork(BaselineNetwork[Inputs]):
    """The best miner is part of the state, so a restored epoch has its own links on any graph."""

    def __init__(self, features: int, train: Split, settings: NRGNN) -> None:
        super().__init__()
        self.part = train
        self.settings = settings
        self.miner = Miner(features, settings)
        self.classifier = WeightedGCN(features, settings.hidden, 2, settings.dropout)
        self.best_miner = deepcopy(self.miner).requires_grad_(False)
        self.record = nn.Buffer(torch.tensor(-1.0, dtype=torch.float64))

    def prepare(self, graph: Graph, x: Tensor) -> Inputs:
        scene = GraphInputs.of(graph, x, self.part)
        nodes = torch.arange(len(x), device=x.device)
        links = nearest_links(F.normalize(x), nodes, scene.labelled, self.settings.proposals)
        return Inputs(scene, scene.without_edges(triu(links + links.T, format="csr")))

    def forward(self, inputs: Inputs, z: Tensor, links: list[Operator]) -> Tensor:
        mined_links = similarities(self.mined(inputs).links, z, self.settings.cutoff)
        return self.classifier(inputs.scene.x, inputs.scene.augmented(*links, mined_links.times))

    def losses(self, inputs: Inputs, train: Split, epoch: int) -> Iterator[Tensor]:
        settings = self.settings
        mined = self.mined(inputs)
        z, links = self.miner.links(inputs)
        logits = self(inputs, z, links)
        pseudo = F.cross_entropy(logits[mined.nodes], mined.targets, reduction="sum") / max(len(mined.nodes), 1)
        yield (
            F.cross_entropy(logits[train.nodes], train.labels)
            + F.cross_entropy(self.miner(inputs.scene, links)[train.nodes], train.labels)
            + settings.link_weight * inputs.scene.link_loss(z, settings.negatives)
            + settings.pseudo_weight * pseudo
        )

    def scores(self, inputs: Inputs, nodes: Tensor) -> Tensor:
        return anomaly_probability(self(inputs, *self.miner.links(inputs))[nodes])

    def after_validation(self, inputs: Inputs, val: Split) -> None:
        logits = self.miner(inputs.scene, self.miner.links(inputs)[1])
        if (merit := auroc(anomaly_probability(logits[val.nodes]), val.labels)) > self.record:
            self.record.fill_(merit)
            self.best_miner.load_state_dict(self.miner.state_dict())

    def mined(self, inputs: Inputs) -> Mined:
        """Pseudo-labels and their links, rebuilt only when the best miner has changed."""
        if inputs.mined is None or inputs.mined.record != float(self.record):
            scene = inputs.scene
            z, links = self.best_miner.eval().links(inputs)
            probabilities = self.best_miner(scene, links).softmax(1)
            nodes = scene.unlabelled[probabilities[scene.unlabelled].amax(1) > self.settings.confidence]
            into = scene.without_edges(nearest_links(z, nodes, scene.unlabelled, self.settings.proposals))
            inputs.mined = Mined(float(self.record), nodes, probabilities[nodes], into)
        return inputs.mined
