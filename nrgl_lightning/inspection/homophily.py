"""How alike a node's neighbours are: in the graph, and in each of the model's views."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

from nrgl_lightning.data.graph import ANOMALY, NORMAL, UNLABELLED, Graph
from nrgl_lightning.detector import Detector
from nrgl_lightning.sampling.full_graph import FullGraphBlock

VIEWS = ("graph", "low-pass", "high-pass")


@contextmanager
def learned_weights(model: Detector, graph: Graph) -> Iterator[tuple[FullGraphBlock, Tensor]]:
    """The whole graph as a block, and each edge's learned homophily weight, without gradients."""
    with torch.no_grad():
        block = model.block(graph, torch.arange(graph.num_nodes))
        yield block, model.selected.eval().homophily(block)


def like_and_unlike(block: FullGraphBlock, weight: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """Each labelled node's total `weight` of edges to its own label, and to the other: both [N, relations]."""
    classes = torch.stack([labels == NORMAL, labels == ANOMALY], 1).to(weight)
    totals = block.sum(weight, classes, 0)
    return (totals * classes[:, None]).sum(2).cpu(), (totals * classes.flip(1)[:, None]).sum(2).cpu()


def like_share(model: Detector, graph: Graph, labels: Tensor) -> dict[tuple[str, int], dict[str, float]]:
    """For each relation and class, and each of VIEWS: the share of edge weight that stays within the class."""
    shares: dict[tuple[str, int], dict[str, float]] = {}
    with learned_weights(model, graph) as (block, weight):
        for view, weights in zip(VIEWS, (torch.ones_like(weight), *model.selected.view_weights(weight)), strict=True):
            like, unlike = like_and_unlike(block, weights, labels)
            for index, relation in enumerate(block.graph.relations):
                for label in (NORMAL, ANOMALY):
                    inside, outside = like[labels == label, index].sum(), unlike[labels == label, index].sum()
                    shares.setdefault((relation, label), {})[view] = float(inside / (inside + outside))
    return shares


def edge_study(model: Detector, graph: Graph, labels: Tensor) -> dict[str, float]:
    """The mean weight of like and of unlike edges, and the paper's study of anomalies' like neighbours."""
    with learned_weights(model, graph) as (block, weight):
        weighed, *counted = (
            torch.stack(like_and_unlike(block, weights, labels)).sum(2)[:, labels != UNLABELLED]
            for weights in (weight, torch.ones_like(weight), (weight >= 0.5).float(), (weight < 0.5).float())
        )
    like, unlike = (weighed.sum(1) / counted[0].sum(1)).tolist()
    figures = {"edges/like_weight": like, "edges/unlike_weight": unlike}
    for name, counts in zip(("all", "high_weight", "low_weight"), counted, strict=True):
        share = (counts[0] / counts.sum(0))[labels[labels != UNLABELLED] == ANOMALY]
        figures[f"edges/anomaly_like_share_{name}"] = float(share.nanmean())
    return figures
