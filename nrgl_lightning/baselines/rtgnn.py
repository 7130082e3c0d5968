"""RTGNN (Qian et al., WSDM 2023): two GCNs that divide the labels into clean, corrected and doubtful."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from nrgl_lightning.baselines.links import GraphInputs, WeightedGCN
from nrgl_lightning.baselines.nearest import nearest_links
from nrgl_lightning.baselines.sparse import Pattern, Sparse, similarities
from nrgl_lightning.baselines.training import BaselineNetwork, NetworkMethod, anomaly_probability
from nrgl_lightning.data.graph import Graph
from nrgl_lightning.data.splits import Split


@dataclass(kw_only=True)
class RTGNN(NetworkMethod):
    """A link encoder and two peer classifiers. The division of labels tightens over `max_epochs`.

    Args:
        hidden: The width of each classifier.
        link_hidden: The width of the link encoder.
        dropout: The rate in the classifiers.
        proposals: Links proposed from each node, to training nodes if it is not one and to others if it is.
        cutoff: Proposed links that weigh less are dropped.
        negatives: Non-edges per node in the link loss.
        confidence: The peers' geometric mean probability above which a node gets a pseudo-label.
        link_weight: The weight of the link loss.
        doubtful_weight: The weight of labels that are neither clean nor corrected.
        consistency_weight: The weight of the divergences between the peers and between neighbours.
    """

    hidden: int = 128
    link_hidden: int = 64
    dropout: float = 0.5
    proposals: int = 100
    cutoff: float = 0.05
    negatives: int = 100
    confidence: float = 0.95
    link_weight: float = 1.0
    doubtful_weight: float = 0.1
    consistency_weight: float = 0.1
    learning_rate: float = 0.03  # at the published 0.001, it relabels the anomalies as normal before it learns them
    weight_decay: float = 5e-4
    patience: int | None = None
    validate_every: int = 10

    def network(self, features: int, train: Split) -> "RTGNNNetwork":
        return RTGNNNetwork(features, train, self)


class RTGNNNetwork(BaselineNetwork[tuple[GraphInputs, Pattern]]):
    """Here and below, `log_p` holds log-probabilities: [nodes, 2 peers, 2 classes]."""

    def __init__(self, features: int, train: Split, settings: RTGNN) -> None:
        super().__init__()
        self.part = train
        self.settings = settings
        self.encoder = WeightedGCN(features, settings.link_hidden, settings.link_hidden)
        self.peers = WeightedGCN(features, settings.hidden, 2, settings.dropout, copies=2)

    def prepare(self, graph: Graph, x: Tensor) -> tuple[GraphInputs, Pattern]:
        scene = GraphInputs.of(graph, x, self.part)
        unit = F.normalize(x)
        count = self.settings.proposals
        sent = nearest_links(unit, scene.labelled, scene.unlabelled, count)
        sent += nearest_links(unit, scene.unlabelled, scene.labelled, count)
        return scene, scene.without_edges(sent.T.tocsr())

    def forward(self, scene: GraphInputs, proposed: Pattern) -> tuple[Tensor, Tensor, Sparse]:
        """Every node's `log_p` and link encoding, and the weighted proposals."""
        z = F.normalize(self.encoder(scene.x, scene.propagation.times))
        links = similarities(proposed, z, self.settings.cutoff)
        return self.peers(scene.x, scene.augmented(links.times)).view(-1, 2, 2).log_softmax(2), z, links

    def losses(self, inputs: tuple[GraphInputs, Pattern], train: Split, epoch: int) -> Iterator[Tensor]:
        settings = self.settings
        scene = inputs[0]
        log_p, z, links = self(*inputs)
        kept = Sparse(links.pattern, (links.weights != 0).float())
        yield (
            self.supervised_loss(log_p[train.nodes], train.labels, epoch / settings.max_epochs)
            + self.pseudo_loss(log_p[scene.unlabelled])
            + settings.link_weight * scene.link_loss(z, settings.negatives)
            + settings.consistency_weight * neighbour_divergence(log_p, [scene.edges, kept], train.nodes)
        )

    def scores(self, inputs: tuple[GraphInputs, Pattern], nodes: Tensor) -> Tensor:
        return anomaly_probability(self(*inputs)[0][nodes]).mean(1)

    def supervised_loss(self, log_p: Tensor, labels: Tensor, progress: float) -> Tensor:
        """Trust labels with a small loss, correct others if the peers are sure, discount the rest."""
        given = _cross_entropy(log_p, labels)
        if progress == 0:
            return given.mean()
        count = max(int((1 - progress / 2) * len(given)), int((given < given.mean()).sum()))
        clean = torch.zeros_like(given, dtype=torch.bool).index_fill(0, given.argsort()[:count], True)
        predicted, agreed, confidence = _verdict(log_p)
        corrected = agreed & (predicted != labels) & (confidence > 1 - (1 - 1 / len(given)) * progress)
        relabelled = confidence ** ((1 - progress) / 2) * _cross_entropy(log_p, predicted)
        loss = given.where(clean, relabelled.where(corrected, self.settings.doubtful_weight * given))
        return (loss + self.settings.consistency_weight * _peer_divergence(log_p)).mean()

    def pseudo_loss(self, log_p: Tensor) -> Tensor:
        predicted, agreed, confidence = _verdict(log_p)
        sure = agreed & (confidence > self.settings.confidence**2)
        loss = _cross_entropy(log_p, predicted) + self.settings.consistency_weight * _peer_divergence(log_p)
        return (loss * sure).sum() / sure.sum().clamp(min=1)


def neighbour_divergence(log_p: Tensor, links: list[Sparse], receivers: Tensor) -> Tensor:
    """The mean KL(sender ‖ receiver) over the 0/1 links into `receivers`, summed over the peers.

    Senders are detached. Their terms are summed at each receiver first, so nothing is held per link.
    """
    sent = log_p.detach().flatten(1)
    terms = torch.column_stack([sent.exp(), (sent.exp() * sent).sum(1), sent.new_ones(len(sent))])
    received = torch.stack([matrix.times(terms)[receivers] for matrix in links]).sum(0)
    p, negative_entropy, count = received.split([4, 1, 1], 1)
    return (negative_entropy.sum() - (p * log_p[receivers].flatten(1)).sum()) / count.sum().clamp(min=1)


def _cross_entropy(log_p: Tensor, labels: Tensor) -> Tensor:
    """Both peers' cross-entropies, added for each node."""
    return F.nll_loss(log_p.sum(1), labels, reduction="none")


def _peer_divergence(log_p: Tensor) -> Tensor:
    """KL(p ‖ r) + KL(r ‖ p) for each node."""
    p, r = log_p.unbind(1)
    return ((p.exp() - r.exp()) * (p - r)).sum(1)


def _verdict(log_p: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The first peer's class, whether the second agrees, and the product of their top probabilities."""
    top, classes = log_p.max(2)
    return classes[:, 0], classes[:, 0] == classes[:, 1], top.sum(1).exp()
