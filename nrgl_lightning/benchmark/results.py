"""A grid's records as CSV, Markdown tables and a plot."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import mean, stdev
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from nrgl_lightning.benchmark.grid import Record
from nrgl_lightning.benchmark.markdown import markdown_table
from nrgl_lightning.io.output import write_table
from nrgl_lightning.utils.files import atomic, write_text

KEYS = ("method", "dataset", "noise_kind", "noise_rate", "seed", "data_hash", "version")


def write_results(records: Sequence[Record], metrics: Sequence[str], out: Path) -> str:
    """Write results.csv, results.md and results.png, and return the Markdown."""
    columns = {key: np.array([record[key] for record in records]) for key in KEYS}
    for name in dict.fromkeys(name for record in records for name in record["figures"]):
        columns[name] = np.array([record["figures"].get(name, np.nan) for record in records])
    for key in ("method_settings", "data_settings"):
        columns[key] = np.array([json.dumps(record[key]) for record in records])
    write_table(out / "results.csv", columns)
    text = "\n".join(f"## {metric}\n\n{markdown(records, metric)}" for metric in metrics)
    write_text(out / "results.md", text)
    save(_plot(records, metrics[0]), out / "results.png")
    return text


def save(figure: Figure, path: Path) -> None:
    with atomic(path, private=False) as draft:
        figure.savefig(draft, dpi=110)


def group(records: Sequence[Record], key: Callable[[Record], Any]) -> dict[Any, list[Record]]:
    groups: dict[Any, list[Record]] = {}
    for record in records:
        groups.setdefault(key(record), []).append(record)
    return groups


def noise_name(record: Record) -> str:
    return f"{record['noise_rate']:.0%} {record['noise_kind']}" if record["noise_rate"] else "none"


def markdown(records: Sequence[Record], metric: str) -> str:
    """Mean ± standard deviation over the seeds, with a row per data set and noise, and a column per method."""
    records = [record for record in records if metric in record["figures"]]
    if not records:
        return "No cell has this figure.\n"
    methods = list(group(records, lambda record: record["method"]))
    rows = [["Data", "Noise", *methods]]
    means: dict[str, list[float]] = {method: [] for method in methods}
    for names, cells in group(records, lambda record: (record["dataset"], noise_name(record))).items():
        rows.append(list(names))
        for method in methods:
            values = [cell["figures"][metric] for cell in cells if cell["method"] == method]
            spread = f" ± {stdev(values):.3f}" if len(values) > 1 else ""
            rows[-1].append(f"{mean(values):.3f}{spread}" if values else "")
            means[method] += [mean(values)] if values else []
    rows.append(["Mean", "", *(f"{mean(v):.3f}" if len(v) == len(rows) - 1 else "" for v in means.values())])
    return markdown_table(*rows)


def _plot(records: Sequence[Record], metric: str) -> Figure:
    datasets = group(records, lambda record: record["dataset"])
    noises = list(group(records, noise_name))
    methods = list(group(records, lambda record: record["method"]))
    figure = Figure((2.5 + 3.6 * len(datasets), 3.6), layout="constrained")
    for axes, (dataset, cells) in zip(
        figure.subplots(1, len(datasets), squeeze=False)[0], datasets.items(), strict=True
    ):
        for index, (method, runs) in enumerate(group(cells, lambda record: record["method"]).items()):
            values = {
                noise: [run["figures"].get(metric, np.nan) for run in seeds]
                for noise, seeds in group(runs, noise_name).items()
            }
            spread = [np.std(seeds, ddof=len(seeds) > 1) for seeds in values.values()]
            places = [noises.index(noise) + 0.6 * ((index + 0.5) / len(methods) - 0.5) for noise in values]
            axes.errorbar(places, list(map(np.mean, values.values())), spread, fmt="o:", capsize=3, label=method)
        axes.set_title(dataset, parse_math=False)
        axes.set_ylabel(metric)
        axes.set_xticks(range(len(noises)), noises, rotation=30 * (len(noises) > 3))
    for text in figure.legend(*axes.get_legend_handles_labels(), loc="outside right center").get_texts():
        text.set_parse_math(False)
    return figure
