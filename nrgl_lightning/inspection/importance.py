"""Which columns and entities drive the alerts."""

from collections import defaultdict

from torch import Tensor

from nrgl_lightning.data.graph import Graph
from nrgl_lightning.models.ensemble import Ensemble

NUM_ALERTS = 100  # the highest scores that are measured
OWN_ROW = "the row itself"
LINKS = "links"  # Stands in for the column of a feature that only counts links.


def importance(ensemble: Ensemble, graph: Graph, nodes: Tensor, scores: Tensor) -> dict[str, dict[str, float]]:
    """Shares of 1, largest first, `by_column` of the source and `by_entity`, which is a relation on a static graph.

    A feature counts by the mean size of what it adds to the log-odds of the highest `scores` among `nodes`, over
    all members. That is divided evenly among the columns that it is made from.
    """
    top = nodes[scores.topk(min(NUM_ALERTS, len(nodes))).indices]
    sizes = ensemble.contributions(ensemble.pipeline.transform(graph), top).abs().mean(0)
    shares = sizes / sizes.sum() if sizes.any() else sizes
    by_column: dict[str, float] = defaultdict(float)
    by_entity: dict[str, float] = defaultdict(float)
    for feature, share in zip(ensemble.pipeline.features, shares.tolist(), strict=True):
        by_entity[feature.entity or OWN_ROW] += share
        for name in feature.sources or (LINKS,):
            by_column[name] += share / max(len(feature.sources), 1)
    return {"by_column": _ranked(by_column), "by_entity": _ranked(by_entity)}


def _ranked(shares: dict[str, float]) -> dict[str, float]:
    return dict(sorted(shares.items(), key=lambda pair: -pair[1]))
