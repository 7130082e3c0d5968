"""A run, a backtest or a comparison as one offline page."""

import math
from collections.abc import Mapping
from pathlib import Path, PurePath
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from nrgl_lightning.data.text import percent
from nrgl_lightning.evaluation.comparison import Comparison
from nrgl_lightning.evaluation.figures import FIGURES
from nrgl_lightning.evaluation.resampling import differences
from nrgl_lightning.evaluation.rolling import Backtest
from nrgl_lightning.evaluation.slices import by_period, by_segment
from nrgl_lightning.inspection.audit import changed
from nrgl_lightning.inspection.chance import ALARM
from nrgl_lightning.inspection.homophily import VIEWS, like_share
from nrgl_lightning.labels.labelled_graph import LabelledGraph
from nrgl_lightning.labels.summary import describe_scores, split_notes, training_warnings
from nrgl_lightning.report import plots
from nrgl_lightning.report.evidence import Evidence
from nrgl_lightning.report.findings import REFITTED, TOP_ROWS, Findings
from nrgl_lightning.report.provenance import provenance
from nrgl_lightning.utils.files import write_text

SHARE_DECIMALS = 5  # Shares get this many decimals, since the lower end of a range can be tiny.
MOST_RATIO = 100
DECIMALS = {
    "auroc": 3,
    "average_precision": 3,
    "macro_f1": 3,
    "macro_f1_at_half": 3,
    "calibration_ratio": 2,
    "savings": 0,
}


def write_report(findings: Findings, epochs: plots.Epochs, path: Path) -> None:
    """Write the report of a run. `epochs` holds the figures that were logged in each epoch."""
    ensemble, data, outcomes = findings.ensemble, findings.data, findings.outcomes
    labels = findings.audit
    lacks_edge_weights = data.graph.is_log or ensemble.network.template.is_absent
    evidence = Evidence(outcomes, findings.estimates)
    _write(
        "run.html",
        path,
        evidence,
        provenance(data, findings.options),
        findings=findings,
        data=data,
        ensemble=ensemble,
        alarm=ALARM,
        warnings=training_warnings(data),
        notes=[*data.graph.notes, *split_notes(data)],
        meaning=describe_scores(ensemble.decision),
        refitted=REFITTED,
        features=(findings.saved or ensemble).pipeline.definitions,
        top_rows=TOP_ROWS,
        suspects=list(zip(*(values[:TOP_ROWS].tolist() for values in labels.values()), strict=True)),
        audited=len(labels["id"]),
        changes=int(changed(labels).sum()),
        views=VIEWS,
        homophily=None if lacks_edge_weights else like_share(ensemble, data.graph, data.given_labels),
        plots={
            **evidence.plots(),
            "scores": plots.score_histogram(outcomes, ensemble.threshold),
            "sets": plots.label_sets(epochs, ensemble.decision.epoch),
            "thresholds": plots.thresholds(epochs, ensemble.decision.epoch),
        },
    )


def write_backtest(result: Backtest, data: LabelledGraph, settings: Mapping[str, Any], path: Path) -> None:
    """Write the page of a rolling backtest, whose `settings` include its `provenance`."""
    evidence = Evidence(result.outcomes, result.estimates)
    features = {name: text for period in result.periods for name, text in period.features.items()}
    has_label_times = data.dataset.schema.labels.are_evidence
    values = {"result": result, "features": features, "notes": data.source_graph.notes, "plots": evidence.plots()}
    _write("backtest.html", path, evidence, settings, has_label_times=has_label_times, **values)


def write_comparison(comparison: Comparison, names: Mapping[str, str], data: LabelledGraph, path: Path) -> None:
    """Write the page of a comparison. `names` says what the `model` and the `other` are."""
    model, other = comparison.model, comparison.other
    evidence = Evidence(model, comparison.sides["model"])
    curves = {"model": (model, "score"), "other": (other, "score")}
    if model.losses is not None:
        curves["model, by expected loss"] = (model, "loss")
    slices = {
        title: {
            name: (model.take(rows), differences(model.take(rows), other.take(rows), ["average_precision"]))
            for name, rows in masks.items()
        }
        for title, masks in (("Period", by_period(model)), ("Segment", by_segment(model)))
    }
    values = {"comparison": comparison, "names": names, "slices": slices, "top_rows": TOP_ROWS}
    _write("comparison.html", path, evidence, provenance(data), plots=evidence.plots(curves), **values)


def mark(kind: str) -> str:
    """The line by which a command knows a page of its own `kind`, which it may replace."""
    return f'<meta name="generator" content="nrgl {kind}">'


def _write(template: str, path: Path, evidence: Evidence, origin: Mapping[str, Any], **values: Any) -> None:
    environment = Environment(loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined)
    environment.filters.update(percent=_percent, count="{:,.0f}".format, figure=_figure)
    graph = evidence.outcomes.part.graph
    page = environment.get_template(template).render(
        mark=mark(template.removesuffix(".html")),
        source=PurePath(graph.origin).name,
        nodes="rows" if graph.is_log else "nodes",
        evidence=evidence,
        outcomes=evidence.outcomes,
        origin=origin,
        titles={name: figure.title for name, figure in FIGURES.items()},
        **values,
    )
    write_text(path, page, private=True)


def _percent(share: float | None) -> str:
    return percent(share) if share is not None and math.isfinite(share) else "–"


def _figure(value: float, name: str, signed: bool = False) -> str:
    """A figure, or a `signed` difference of one, as it is usually written."""
    if not math.isfinite(value):
        return "–"
    if name not in DECIMALS:
        return f"{value:+.1%}".replace("-", "−") if signed else percent(round(value, SHARE_DECIMALS))
    if name == "calibration_ratio" and value > MOST_RATIO:
        return f"over {MOST_RATIO}"
    return f"{value:{'+' * signed},.{DECIMALS[name]}f}".replace("-", "−")
