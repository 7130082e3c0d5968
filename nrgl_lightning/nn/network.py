"""The base class of dual-view networks."""

from collections.abc import Iterator

from torch import Tensor, nn

from nrgl_lightning.data.graph import Graph
from nrgl_lightning.nn.block import Block
from nrgl_lightning.nn.component import Component
from nrgl_lightning.nn.encoder import Encoder, Statistics


class Network(Component):
    """An edge discriminator, a low-pass and a high-pass view, and a classifier for each view."""

    encoder: Encoder
    hops: int  # how deep a sampled block must be
    members: int = 1  # classifiers per view. With several, each holds out one fold of the training nodes
    memory_width: int = 0  # of what it asks a block to `recall`
    merges_relations: bool = False  # whether it sees all relations as one
    learned_edges: bool = True  # without, every edge weighs 1 in both views
    reads_neighbours: bool = True  # whether it reads the features of other rows
    reads_events: bool = False  # whether it needs an `EventBlock`

    def for_logs(self) -> "Network":
        """The network to build instead if the rows are events of a log. By default, this one."""
        return self

    def measure(self, graph: Graph) -> Statistics:
        """Whatever the network itself must fit to the training graph. `build` gets it with the encoder's."""
        return {}

    def build(self, encoder: Encoder, statistics: Statistics, num_relations: int, prior: float) -> None:
        """Build and keep `encoder`, and make the layers. `prior` is the training labels' log-odds."""
        raise NotImplementedError

    def homophily(self, block: Block) -> Tensor:
        """w: for each edge, the probability that it joins like with like."""
        raise NotImplementedError

    def embed(self, block: Block) -> tuple[Tensor, Tensor]:
        """The seeds' low-pass and high-pass embeddings, for the contrastive loss."""
        raise NotImplementedError

    def contrastive_parameters(self) -> Iterator[nn.Parameter]:
        """The parameters that the contrastive step trains."""
        raise NotImplementedError

    def forward(self, block: Block) -> Tensor:
        """The seeds' anomaly logits [seeds, 2, members]: the low-pass view, then the high-pass view."""
        raise NotImplementedError

    def learn(self, block: Block) -> tuple[Tensor, Tensor | float]:
        """The logits as `forward` gives them, and any loss of the network's own to add to the label loss."""
        return self(block), 0.0

    def decide(self, views: Tensor) -> Tensor:
        """The logit that scores a node, from its two views' logits [n, 2]."""
        raise NotImplementedError

    def view_weights(self, homophily: Tensor) -> tuple[Tensor, Tensor]:
        """Edge weights in the low-pass and the high-pass view."""
        if self.learned_edges:
            return homophily, 1 - homophily
        ones = homophily.new_ones(1).expand(len(homophily))
        return ones, ones
