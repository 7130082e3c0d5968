"""A run's findings as one offline page."""

import math
from pathlib import Path, PurePath

from jinja2 import Environment, PackageLoader, StrictUndefined

from nrgl_lightning import __version__
from nrgl_lightning.data.splits import FEW_ANOMALIES
from nrgl_lightning.data.text import percent
from nrgl_lightning.inspection.audit import changed
from nrgl_lightning.inspection.chance import ALARM
from nrgl_lightning.inspection.homophily import VIEWS, like_share
from nrgl_lightning.labels.summary import describe_scores, split_notes, training_warnings
from nrgl_lightning.metrics import split_metrics
from nrgl_lightning.report import figures
from nrgl_lightning.report.findings import REFITTED, TOP_ROWS, Findings
from nrgl_lightning.report.periods import by_period
from nrgl_lightning.utils.files import write_text


def write_report(findings: Findings, epochs: figures.Epochs, path: Path) -> None:
    """Write the report of a run. `epochs` holds the figures that were logged in each epoch."""
    ensemble = findings.ensemble
    data = findings.data
    part = findings.part
    threshold = ensemble.threshold
    flagged = findings.measured >= threshold
    labels = findings.audit
    environment = Environment(loader=PackageLoader(__package__, ""), autoescape=True, undefined=StrictUndefined)
    environment.filters["percent"] = _percent
    environment.filters["count"] = "{:,}".format
    lacks_edge_weights = data.graph.is_log or ensemble.network.template.is_absent
    page = environment.get_template("report.html").render(
        version=__version__,
        source=PurePath(data.graph.origin).name,
        findings=findings,
        data=data,
        ensemble=ensemble,
        alarm=ALARM,
        warnings=training_warnings(data),
        notes=[*data.graph.notes, *split_notes(data)],
        metrics=split_metrics(findings.measured, part, threshold),
        base_rate=part.mean(part.labels),
        precision=part.mean(part.labels, flagged),
        recall=part.mean(flagged, part.labels == 1),
        anomalies=int(part.labels.sum()),
        flagged=int(flagged.sum()),
        meaning=describe_scores(ensemble.decision),
        refitted=REFITTED,
        periods=by_period(findings.measured, part, threshold),
        top_rows=TOP_ROWS,
        suspects=list(zip(*(values[:TOP_ROWS].tolist() for values in labels.values()), strict=True)),
        audited=len(labels["id"]),
        few=FEW_ANOMALIES,
        changes=int(changed(labels).sum()),
        views=VIEWS,
        homophily=None if lacks_edge_weights else like_share(ensemble, data.graph, data.given_labels),
        plots={
            "precision_recall": figures.precision_recall(findings.measured, part, threshold),
            "scores": figures.score_histogram(findings.measured, part, threshold),
            "sets": figures.label_sets(epochs, ensemble.decision.epoch),
            "thresholds": figures.thresholds(epochs, ensemble.decision.epoch),
        },
    )
    write_text(path, page, private=True)


def _percent(share: float | None) -> str:
    return percent(share) if share is not None and math.isfinite(share) else "–"
