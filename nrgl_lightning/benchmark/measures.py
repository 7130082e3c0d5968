"""A method's answers, against the labels that it was not shown."""

import torch
from torch import Tensor

from nrgl_lightning.baselines.method import Outcome
from nrgl_lightning.data.graph import ANOMALY, NORMAL
from nrgl_lightning.datamodule import GraphDataModule
from nrgl_lightning.inspection.homophily import edge_study
from nrgl_lightning.metrics import average_precision, best_threshold, calibration_error, detection_metrics, macro_f1


def measure(outcome: Outcome, data: GraphDataModule) -> dict[str, float]:
    val, test, clean_val = data.parts["val"], data.parts["test"], data.original_labels("val")
    scores = outcome.scores[test.nodes]
    threshold = best_threshold(outcome.val_scores, val.labels) if outcome.threshold is None else outcome.threshold
    given, true = data.known.labels, data.oracle_labels[data.known.nodes]
    figures = {
        **{f"val/{k}": v for k, v in detection_metrics(outcome.val_scores, clean_val, threshold).items()},
        **{f"test/{k}": v for k, v in detection_metrics(scores, test.labels, threshold).items()},
        "test/macro_f1_oracle": macro_f1(scores >= best_threshold(outcome.val_scores, clean_val), test.labels),
        "test/calibration_error": calibration_error(scores, test.labels),
        "true/normal_as_anomaly": _share(given[true == NORMAL] == ANOMALY),
        "true/anomaly_as_normal": _share(given[true == ANOMALY] == NORMAL),
        "true/prevalence": _share(true),
    }
    if outcome.suspicion is not None and outcome.suggested is not None:
        figures |= _audit(outcome.suspicion, outcome.suggested, given, given != true, data.noise_kind == "missed")
    if outcome.model is not None:
        figures |= edge_study(outcome.model, data.graph, data.oracle_labels)
    return figures


def _audit(suspicion: Tensor, suggested: Tensor, given: Tensor, wrong: Tensor, missed: bool) -> dict[str, float]:
    """If only anomalies were flipped, only normal labels are ranked, which is kinder to a method that errs."""
    figures = {"audit/anomalies_changed": _share(suggested[(given == ANOMALY) & ~wrong])}
    if wrong.any():
        ranked = given == NORMAL if missed else torch.ones_like(wrong)
        figures["audit/average_precision"] = average_precision(suspicion[ranked], wrong[ranked].long())
        figures["audit/precision"], figures["audit/recall"] = (_share(wrong[suggested]), _share(suggested[wrong]))
    return figures


def _share(flags: Tensor) -> float:
    return float(flags.double().mean())
