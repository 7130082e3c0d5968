"""How alike a node's neighbours are: in the graph, and in each of the model's views."""

import torch
from torch import Tensor

from nrgl_lightning.data.graph import ANOMALY, NORMAL, Graph
from nrgl_lightning.features.table import FeatureTable
from nrgl_lightning.models.ensemble import Ensemble
from nrgl_lightning.sampling.full_graph import FullGraphBlock

VIEWS = ("graph", "low-pass", "high-pass")


def learned_weights(ensemble: Ensemble, transformed: FeatureTable) -> tuple[FullGraphBlock, Tensor]:
    """A graph that has been through the pipeline, as a block, and each edge's learned homophily weight."""
    block = ensemble.network.block(transformed, torch.arange(transformed.num_nodes))
    with torch.no_grad():
        return block, ensemble.network.best_network.eval().homophily(block)


def like_and_unlike(block: FullGraphBlock, weight: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """Each labelled node's total `weight` of edges to its own label, and to the other: both [N, relations]."""
    classes = torch.stack([labels == NORMAL, labels == ANOMALY], 1).to(weight)
    totals = block.sum(weight, classes, 0)
    return (totals * classes[:, None]).sum(2).cpu(), (totals * classes.flip(1)[:, None]).sum(2).cpu()


def like_share(ensemble: Ensemble, graph: Graph, labels: Tensor) -> dict[tuple[str, int], dict[str, float]]:
    """For each relation and class, and each of VIEWS: the share of edge weight that stays within the class."""
    block, weight = learned_weights(ensemble, ensemble.pipeline.transform(graph))
    by_view = (torch.ones_like(weight), *ensemble.network.best_network.view_weights(weight))
    shares: dict[tuple[str, int], dict[str, float]] = {}
    for view, weights in zip(VIEWS, by_view, strict=True):
        like, unlike = like_and_unlike(block, weights, labels)
        for index, relation in enumerate(block.graph.relations):
            for label in (NORMAL, ANOMALY):
                inside = like[labels == label, index].sum()
                outside = unlike[labels == label, index].sum()
                shares.setdefault((relation, label), {})[view] = float(inside / (inside + outside))
    return shares


def edge_study(ensemble: Ensemble, graph: Graph, labels: Tensor) -> dict[str, float]:
    """The mean weight of like and of unlike edges, and the paper's study of anomalies' like neighbours."""
    block, weight = learned_weights(ensemble, ensemble.pipeline.transform(graph))

    def totals(weights: Tensor) -> Tensor:
        """[2, N]: each node's like and unlike weight, over all relations."""
        return torch.stack(like_and_unlike(block, weights, labels)).sum(2)

    counts = {
        "all": totals(torch.ones_like(weight)),
        "high_weight": totals((weight >= 0.5).float()),
        "low_weight": totals((weight < 0.5).float()),
    }
    like, unlike = (totals(weight).sum(1) / counts["all"].sum(1)).tolist()
    figures = {"edges/like_weight": like, "edges/unlike_weight": unlike}
    for name, counted in counts.items():
        share = (counted[0] / counted.sum(0))[labels == ANOMALY]
        figures[f"edges/anomaly_like_share_{name}"] = float(share.nanmean())
    return figures
