"""Gathering a run's findings into one offline page."""

import math
from pathlib import Path, PurePath
from typing import Any

import torch
from jinja2 import Environment, PackageLoader, StrictUndefined
from torch import Tensor

from nrgl_lightning import __version__
from nrgl_lightning.data.graph import UNLABELLED
from nrgl_lightning.datamodule import GraphDataModule
from nrgl_lightning.detector import Detector
from nrgl_lightning.inspection.audit import audit, changed
from nrgl_lightning.inspection.homophily import VIEWS, like_share
from nrgl_lightning.metrics import detection_metrics
from nrgl_lightning.report import figures
from nrgl_lightning.utils.files import write_text

TOP_ROWS = 10
CHANCE_MARGIN = 2.5  # standard errors by which the AUROC must exceed a half


def write_report(model: Detector, data: GraphDataModule, epochs: figures.Epochs, path: Path) -> None:
    """Write the report of a trained `model`. `epochs` holds the figures that were logged in each epoch."""
    stage = "test" if len(data.parts["test"]) else "val"
    part, scores = data.parts[stage], model.scores_of(data.graph)
    measured = scores[part.nodes] if stage == "test" else model.stage_scores(data, stage)
    metrics, flagged = detection_metrics(measured, part.labels, model.threshold), measured >= model.threshold
    given, labels = data.given_labels, audit(model, data)
    environment = Environment(loader=PackageLoader(__package__, ""), autoescape=True, undefined=StrictUndefined)
    environment.filters["percent"] = lambda share: f"{share:.1%}" if math.isfinite(share) else "–"
    environment.filters["count"] = "{:,}".format
    page = environment.get_template("report.html").render(
        version=__version__,
        source=PurePath(data.graph.origin).name,
        data=data,
        model=model,
        stage=stage,
        measured=len(part),
        metrics=metrics,
        base_rate=float(part.labels.double().mean()),
        precision=float(part.labels[flagged].double().mean()),
        recall=float(flagged[part.labels == 1].double().mean()),
        at_chance=no_better_than_chance(metrics["auroc"], part.labels),
        flagged=int((scores >= model.threshold).sum()),
        alerts=_alerts(data, scores, given),
        suspects=list(zip(*(values[:TOP_ROWS].tolist() for values in labels.values()), strict=True)),
        audited=len(labels["id"]),
        changes=int(changed(labels).sum()),
        views=VIEWS,
        homophily=like_share(model, data.graph, given),
        plots={
            "precision_recall": figures.precision_recall(measured, part.labels, model.threshold),
            "scores": figures.score_histogram(measured, part.labels, model.threshold),
            "sets": figures.label_sets(epochs, model.selection.epoch),
            "thresholds": figures.thresholds(epochs, model.selection.epoch),
        },
    )
    write_text(path, page)


def no_better_than_chance(auroc: float, labels: Tensor) -> bool:
    """Whether random scores could well reach this AUROC, by the Mann-Whitney test."""
    anomalies = int(labels.sum())
    error = math.sqrt((len(labels) + 1) / (12 * anomalies * (len(labels) - anomalies)))
    return auroc <= 0.5 + CHANCE_MARGIN * error


def _alerts(data: GraphDataModule, scores: Tensor, given: Tensor) -> list[tuple[Any, ...]]:
    """The highest scores among nodes that are not known anomalies already."""
    candidates = (given != 1).nonzero()[:, 0]
    top = candidates[torch.topk(scores[candidates], min(TOP_ROWS, len(candidates))).indices].tolist()
    return [(data.graph.ids[node].decode(), float(scores[node]), bool(given[node] != UNLABELLED)) for node in top]
