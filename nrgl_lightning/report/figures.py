"""The report's plots. They hold no text of the user's: that goes in the page's own, escaped, tables."""

from base64 import b64encode
from collections.abc import Callable, Sequence
from functools import wraps
from io import BytesIO
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from torch import Tensor

from nrgl_lightning.data.splits import Split
from nrgl_lightning.labels.division import SET_NAMES
from nrgl_lightning.metrics import running_totals

BLUE = "#2563a8"
RED = "#c0392b"
GREY = "#7b8594"
CURVE_POINTS = 500

Epochs = Sequence[dict[str, float]]


def picture(draw: Callable[..., None]) -> Callable[..., str]:
    """Turn a function that draws on axes into one that returns an SVG data URL."""

    @wraps(draw)
    def render(*args: Any) -> str:
        figure = Figure((4.8, 3.1))
        file = BytesIO()
        axes = figure.add_axes((0.15, 0.16, 0.82, 0.72))
        draw(axes, *args)
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(loc="lower left", bbox_to_anchor=(-0.03, 1), ncols=4, frameon=False, fontsize=9, columnspacing=1)
        figure.savefig(file, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
        return f"data:image/svg+xml;base64,{b64encode(file.getvalue()).decode()}"

    return render


@picture
def precision_recall(axes: Axes, scores: Tensor, part: Split, threshold: float) -> None:
    labels = part.labels
    rows, anomalies = running_totals(scores, labels, part.weights)
    shown = np.linspace(1, len(rows) - 1, CURVE_POINTS).astype(int)
    axes.plot(anomalies[shown] / anomalies[-1], anomalies[shown] / rows[shown], color=BLUE, label="model")
    axes.axhline(part.mean(labels), color=GREY, linestyle=":", label="chance")
    flagged = scores >= threshold
    axes.plot(part.mean(flagged, labels == 1), part.mean(labels, flagged), "o", color=RED, label="threshold")
    axes.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1.02))


@picture
def score_histogram(axes: Axes, scores: Tensor, part: Split, threshold: float) -> None:
    for label, (name, colour) in enumerate((("labelled normal", BLUE), ("labelled anomaly", RED))):
        rows = part.labels == label
        weights = part.take(rows).weights
        counts, edges = np.histogram(scores[rows], 25, (0, 1), weights=None if weights is None else weights.numpy())
        axes.stairs(counts, edges, color=colour, alpha=0.5, fill=True, label=name)
    axes.axvline(threshold, color="black", linestyle="--", label="threshold")
    axes.set(xlabel="Score", ylabel="Nodes", yscale="symlog", xlim=(0, 1))


@picture
def label_sets(axes: Axes, epochs: Epochs, best: int) -> None:
    by_epoch(axes, epochs, [f"size/{name}" for name in SET_NAMES], best)
    axes.set(ylabel="Training labels", ylim=(0, None))


@picture
def thresholds(axes: Axes, epochs: Epochs, best: int) -> None:
    by_epoch(axes, epochs, ["threshold/percentile", "threshold/confidence"], best)
    axes.set(ylabel="Threshold")


def by_epoch(axes: Axes, epochs: Epochs, keys: Sequence[str], best: float) -> None:
    """Plot logged figures, each named by the last part of its key, and mark the epoch that was kept."""
    for key, colour, style in zip(keys, (BLUE, RED, GREY), ("-", "--", "-."), strict=False):
        values = [epoch.get(key, np.nan) for epoch in epochs]
        axes.plot(values, color=colour, linestyle=style, marker=".", label=key.rpartition("/")[2])
    axes.axvline(best, color="black", linestyle=":", label="kept")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set_xlabel("Epoch")
