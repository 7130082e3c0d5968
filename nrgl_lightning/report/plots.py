"""The report's plots. They hold no text of the user's: that goes in the page's own, escaped, tables."""

from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple
from functools import wraps
from io import BytesIO
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter, PercentFormatter

from nrgl_lightning.evaluation.outcomes import Outcomes
from nrgl_lightning.labels.division import SET_NAMES
from nrgl_lightning.labels.estimates import Estimate

BLUE = "#2563a8"
RED = "#c0392b"
GREY = "#7b8594"
LINES = ((BLUE, "-"), (RED, "--"), (GREY, "-."))
LEAST_SHARE = 1e-4  # smaller shares are drawn here
PLAIN = "{x:,.10g}"

Epochs = Sequence[dict[str, float]]


def picture(draw: Callable[..., None]) -> Callable[..., str]:
    """Turn a function that draws on axes into one that returns an SVG data URL."""

    @wraps(draw)
    def render(*args: Any) -> str:
        figure = Figure((4.8, 3.1))
        file = BytesIO()
        axes = figure.add_axes((0.17, 0.16, 0.79, 0.72))
        draw(axes, *args)
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(loc="lower left", bbox_to_anchor=(-0.03, 1), ncols=4, frameon=False, fontsize=9, columnspacing=1)
        figure.savefig(file, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
        return f"data:image/svg+xml;base64,{b64encode(file.getvalue()).decode()}"

    return render


@picture
def caught(
    axes: Axes, alerts: np.ndarray, shares: Mapping[str, Sequence[float]], what: str, daily: float | None
) -> None:
    """The `shares` of the cases or the money against the `alerts`, which are a day's if there is a `daily` number."""
    for (name, values), (colour, style) in zip(shares.items(), LINES, strict=False):
        axes.plot(alerts, values, color=colour, linestyle=style, label=name)
    if daily:
        axes.axvline(daily, color="black", linestyle=":", linewidth=1)
    axes.set(
        xlabel="Alerts a day" if daily else "Alerts", ylabel=f"{what.capitalize()} caught", xscale="log", ylim=(0, 1.02)
    )
    axes.xaxis.set_major_formatter(PLAIN)
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.yaxis.set_major_formatter(PercentFormatter(1, 0))


@picture
def calibration(axes: Axes, bands: Sequence[tuple[float, Estimate]]) -> None:
    expected, value, low, high = np.array([(mean, *astuple(seen)) for mean, seen in bands]).T.clip(LEAST_SHARE)
    least = min(expected.min(), 0.1) / 2
    axes.plot([least, 1], [least, 1], color=GREY, linestyle=":", label="perfect")
    axes.vlines(expected, low, high, color=BLUE)
    axes.plot(expected, value.clip(least), "o", color=BLUE, label="bands of scores, with 90% ranges", clip_on=False)
    axes.set(xlabel="Expected share of anomalies", ylabel="Share that was seen", xscale="log", yscale="log")
    axes.set(xlim=(least, 1.1), ylim=(least, 1.1))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
        axis.set_minor_formatter(NullFormatter())


@picture
def score_histogram(axes: Axes, outcomes: Outcomes, threshold: float) -> None:
    for label, (name, colour) in enumerate((("labelled normal", BLUE), ("labelled anomaly", RED))):
        counts, edges = np.histogram(outcomes.scores, 25, (0, 1), weights=outcomes.weights * (outcomes.labels == label))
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
    for key, (colour, style) in zip(keys, LINES, strict=False):
        values = [epoch.get(key, np.nan) for epoch in epochs]
        axes.plot(values, color=colour, linestyle=style, marker=".", label=key.rpartition("/")[2])
    axes.axvline(best, color="black", linestyle=":", label="kept")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set_xlabel("Epoch")
