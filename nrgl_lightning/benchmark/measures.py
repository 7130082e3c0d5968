"""A method's answers, against the labels that it was not shown."""

import torch
from torch import Tensor

from nrgl_lightning.baselines.method import Outcome
from nrgl_lightning.data.graph import ANOMALY, NORMAL
from nrgl_lightning.datamodule import GraphDataModule
from nrgl_lightning.evaluation.figures import plain_figures
from nrgl_lightning.evaluation.outcomes import Outcomes
from nrgl_lightning.inspection.homophily import edge_study
from nrgl_lightning.metrics import average_precision, best_threshold, calibration_error, detection_metrics, macro_f1

ROUNDING = 1e-9


def measure(outcome: Outcome, data: GraphDataModule) -> dict[str, float]:
    """All figures of one cell."""
    test = data.parts["test"]
    clean_val = data.original_labels("val")
    scores = outcome.scores[test.nodes]
    threshold = outcome.threshold
    if threshold is None:
        threshold = best_threshold(outcome.val_scores, data.parts["val"].labels)
    given = data.known.labels
    true = data.oracle_labels[data.known.nodes]
    claimed = test.labels if outcome.figures.get("corrected_for_noise") else data.noisy_labels[test.nodes]
    truth = {
        "normal_as_anomaly": _share(given[true == NORMAL] == ANOMALY),
        "anomaly_as_normal": _share(given[true == ANOMALY] == NORMAL),
        "prevalence": _share(true),
    }
    figures = {
        **{f"val/{name}": value for name, value in detection_metrics(outcome.val_scores, clean_val, threshold).items()},
        **{f"test/{name}": value for name, value in plain_figures(Outcomes.of(test, scores, threshold)).items()},
        "test/macro_f1_in_hindsight": macro_f1(scores >= best_threshold(scores, test.labels), test.labels),
        "test/calibration_error": calibration_error(scores, test.labels),
        "test/claimed_calibration_error": calibration_error(scores, claimed),  # against what the scores say they are
        **{f"true/{name}": value for name, value in truth.items()},
        **_estimates(outcome.figures, truth),
    }
    if outcome.suspicion is not None and outcome.suggested is not None:
        only_missed = data.noise_kind in ("missed", "selected")
        figures |= _audit(outcome.suspicion, outcome.suggested, given, given != true, only_missed)
    if outcome.model is not None and not (data.graph.is_log or outcome.model.network.template.is_absent):
        figures |= edge_study(outcome.model, data.graph, data.oracle_labels)
    return figures


def _estimates(found: dict[str, float], truth: dict[str, float]) -> dict[str, float]:
    """For each estimate: whether its range holds the realised value, its width, and the best guess's error."""
    figures = {}
    for name, true in truth.items():
        if f"estimated/{name}_low" in found:
            low = found[f"estimated/{name}_low"]
            high = found[f"estimated/{name}_high"]
            figures[f"held/{name}"] = float(low - ROUNDING <= true <= high + ROUNDING)
            figures[f"width/{name}"] = high - low
            figures[f"error/{name}"] = abs(found[f"estimated/{name}"] - true)
    if figures:
        figures["held/all"] = min(value for name, value in figures.items() if name.startswith("held/"))
    return figures


def _audit(suspicion: Tensor, suggested: Tensor, given: Tensor, wrong: Tensor, missed: bool) -> dict[str, float]:
    """If only anomalies were flipped, only normal labels are ranked, which is kinder to a method that errs."""
    figures = {
        "audit/changed": _share(suggested),
        "audit/anomalies_changed": _share(suggested[(given == ANOMALY) & ~wrong]),
        "audit/false_alarm_recall": _share(suggested[(given == ANOMALY) & wrong]),
    }
    if wrong.any():
        ranked = given == NORMAL if missed else torch.ones_like(wrong)
        figures["audit/average_precision"] = average_precision(suspicion[ranked], wrong[ranked].long())
        figures["audit/precision"] = _share(wrong[suggested])
        figures["audit/recall"] = _share(suggested[wrong])
    return figures


def _share(flags: Tensor) -> float:
    return float(flags.double().mean())
