"""The paper's studies beside its tables. Those that read the test labels say so: they are oracles, not methods."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from nrgl_lightning.baselines.gcn import GCN
from nrgl_lightning.baselines.method import Outcome
from nrgl_lightning.benchmark.grid import Record
from nrgl_lightning.benchmark.results import group, noise_name
from nrgl_lightning.data.adjacency import Adjacency
from nrgl_lightning.data.graph import ANOMALY, NORMAL, UNLABELLED
from nrgl_lightning.datamodule import GraphDataModule
from nrgl_lightning.report.plots import by_epoch

PANELS = {
    "Size of each set": ("size/clean", "size/confident", "size/remaining"),
    "Share of right targets": ("accuracy/clean", "accuracy/confident"),
    "Validation AUROC": ("val/low_pass_auroc", "val/high_pass_auroc"),
    "Validation macro-F1": ("val/low_pass_macro_f1", "val/high_pass_macro_f1"),
}


@dataclass(kw_only=True)
class OracleGCN(GCN):
    """An oracle: GCN on the graph without the edges that join unlike true labels, test labels included."""

    def fit(self, data: GraphDataModule) -> Outcome:
        labels = data.oracle_labels.numpy()
        graph = data.graph
        source, target = graph.all_edges().matrix().nonzero()
        keep = (labels[source] == labels[target]) | (np.minimum(labels[source], labels[target]) == UNLABELLED)
        edges = Adjacency.from_edges(source[keep], target[keep], graph.num_nodes, graph.origin)
        settings: dict[str, Any] = {**data.settings(), "edges": None, "relations": None, "verbose": False}
        settings["source"] = replace(graph, labels=labels, relations={"like": edges})
        return super().fit(GraphDataModule(**settings))


def unlike_share(data: GraphDataModule) -> np.ndarray:
    """An oracle: each node's share of labelled neighbours that have the other label. NaN if it has none."""
    labels = data.oracle_labels.numpy()
    edges = data.graph.all_edges()
    return np.abs(edges.mean(np.where(labels == UNLABELLED, np.nan, labels)[:, None])[:, 0] - labels)


def neighbours_figure(datasets: dict[str, GraphDataModule]) -> Figure:
    """For each data set, histograms of `unlike_share` for both classes, with a bin for isolated nodes."""
    figure = Figure((5 * len(datasets), 3.2), layout="constrained")
    bins = [-0.2, -0.1, *np.linspace(0, 1, 11)]
    for axes, (name, data) in zip(figure.subplots(1, len(datasets), squeeze=False)[0], datasets.items(), strict=True):
        share = np.nan_to_num(unlike_share(data), nan=-0.15)
        labels = data.oracle_labels.numpy()
        shares = [share[labels == label] for label in (NORMAL, ANOMALY)]
        axes.hist(shares, bins, weights=[np.full(len(s), 1 / len(s)) for s in shares], label=["normal", "anomaly"])
        axes.set_xticks([-0.15, 0, 0.5, 1], ["isolated", "0", "0.5", "1"])
        axes.set(xlabel="Share of unlike neighbours", ylabel="Share of the class")
        axes.set_title(name, parse_math=False)
        axes.legend()
    return figure


def epochs_figure(records: Sequence[Record]) -> Figure:
    """For each data set and noise: label division and both views by epoch, in the first run that logs them."""
    logged = [record for record in records if record["epochs"]]
    runs = [found[0] for found in group(logged, lambda record: (record["dataset"], noise_name(record))).values()]
    figure = Figure((14, 3 * max(len(runs), 1)), layout="constrained")
    for run, row in zip(runs, figure.subplots(max(len(runs), 1), len(PANELS), squeeze=False), strict=False):
        row[0].set_ylabel(f"{run['method']}\n{run['dataset']}, {noise_name(run)}", parse_math=False)
        for axes, (title, keys) in zip(row, PANELS.items(), strict=True):
            by_epoch(axes, run["epochs"], keys, run["figures"]["best_epoch"])
            axes.set_title(title)
            axes.legend(fontsize=8)
    return figure
