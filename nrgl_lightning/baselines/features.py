"""The input of the graph baselines, which expect complete numeric features of similar scale."""

from torch import Tensor

from nrgl_lightning.data.graph import Graph
from nrgl_lightning.data.schema import Schema
from nrgl_lightning.data.splits import Split
from nrgl_lightning.nn.encoder import StandardEncoder


def standardised(graph: Graph, train: Split) -> Tensor:
    """Float32 features [N, width] of `graph`, by the means, spreads and categories of the training graph."""
    schema = Schema.of(train.graph)
    encoder = StandardEncoder()
    encoder.build(encoder.measure(schema.conform(train.graph), train.nodes, train.labels), 1, 1)
    return encoder.prepare(schema.conform(graph))
