"""The input of the graph baselines, which expect complete numeric features of similar scale."""

from torch import Tensor

from nrgl_lightning.data.graph import Graph
from nrgl_lightning.data.inputs import Inputs
from nrgl_lightning.data.splits import Split
from nrgl_lightning.nn.encoder import StandardEncoder


def standardised(graph: Graph, train: Split) -> Tensor:
    """Float32 features [N, width] of `graph`, by the means, spreads and categories of the training graph."""
    inputs = Inputs.of(train.graph)
    encoder = StandardEncoder()
    encoder.build(encoder.measure(inputs.conform(train.graph), train.nodes, train.labels), 1, 1)
    return encoder.prepare(inputs.conform(graph))
