"""The lines that tell a user what was loaded."""

import numpy as np
import torch
from scipy.stats import rankdata

from nrgl_lightning.data.graph import Graph
from nrgl_lightning.metrics import auroc

LEAK_AUROC = 0.98
LEAK_SAMPLE = 20_000
LEAK_BINS = 64


def describe(graph: Graph) -> list[str]:
    """Counts, and how the source was read."""
    edges = ", ".join(f"{name} {relation.num_edges:,}" for name, relation in graph.relations.items())
    return [
        f"Loaded {graph.origin}: {graph.num_nodes:,} nodes, {len(graph.columns)} features",
        f"Edges: {edges or 'none'}",
        *graph.notes,
    ]


def telltale_columns(graph: Graph, nodes: np.ndarray, labels: np.ndarray) -> list[str]:
    """Columns that alone predict `labels` almost perfectly, as a column made from the label would."""
    rows = np.random.default_rng(0).permutation(len(nodes))[:LEAK_SAMPLE]
    x, labels = graph.x[nodes[rows]], labels[rows]
    if not 0 < labels.sum() < len(labels):
        return []
    return [
        column.name
        for column, values in zip(graph.columns, x.T, strict=True)
        if _auroc_alone(values, labels, ordered=column.kind != "category") >= LEAK_AUROC
    ]


def _auroc_alone(values: np.ndarray, labels: np.ndarray, ordered: bool) -> float:
    """The better of ranking by the value itself, and by the anomaly rate of the other nodes in its bin."""
    ranks = rankdata(np.nan_to_num(values, nan=-np.inf), method="min").astype(int)  # floats from SciPy 1.18
    bins = np.where(np.isnan(values), 0, 1 + (ranks * LEAK_BINS // len(ranks) if ordered else ranks))
    others, anomalies = np.bincount(bins)[bins] - 1, np.bincount(bins, labels)[bins] - labels
    rankings = ranks / len(ranks), (anomalies + labels.mean()) / (others + 1)
    by_value, by_bin = (auroc(torch.from_numpy(scores), torch.from_numpy(labels)) for scores in rankings)
    return max(by_value, 1 - by_value, by_bin) if ordered else by_bin
