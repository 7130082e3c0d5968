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
from torchmetrics.functional.classification import binary_precision_recall_curve

from nrgl_lightning.labels.division import SET_NAMES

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
def precision_recall(axes: Axes, scores: Tensor, labels: Tensor, threshold: float) -> None:
    precision, recall, _ = binary_precision_recall_curve(scores, labels)
    shown = np.linspace(0, len(recall) - 2, CURVE_POINTS).astype(int)
    axes.plot(recall[shown], precision[shown], color=BLUE, label="model")
    axes.axhline(float(labels.double().mean()), color=GREY, linestyle=":", label="chance")
    caught = labels[scores >= threshold].double()
    axes.plot(float(caught.sum() / labels.sum()), float(caught.mean()), "o", color=RED, label="threshold")
    axes.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1.02))


@picture
def score_histogram(axes: Axes, scores: Tensor, labels: Tensor, threshold: float) -> None:
    for label, (name, colour) in enumerate((("labelled normal", BLUE), ("labelled anomaly", RED))):
        axes.stairs(*np.histogram(scores[labels == label], 25, (0, 1)), color=colour, alpha=0.5, fill=True, label=name)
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
