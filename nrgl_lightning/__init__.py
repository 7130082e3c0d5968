"""Fraud and anomaly detection on graphs whose training labels are partly wrong."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nrgl_lightning.backtesting.periods import backtest as backtest
    from nrgl_lightning.callbacks.thresholds import ConfidenceThreshold as ConfidenceThreshold
    from nrgl_lightning.callbacks.thresholds import PercentileThreshold as PercentileThreshold
    from nrgl_lightning.datamodule import GraphDataModule as GraphDataModule
    from nrgl_lightning.errors import InputError as InputError
    from nrgl_lightning.estimator import NRGLClassifier as NRGLClassifier
    from nrgl_lightning.evaluation.comparison import compare as compare
    from nrgl_lightning.evaluation.measurement import measure as measure
    from nrgl_lightning.inspection.alerting import alerts as alerts
    from nrgl_lightning.inspection.audit import audit as audit
    from nrgl_lightning.inspection.explanation import explain as explain
    from nrgl_lightning.inspection.queue import review_queue as review_queue
    from nrgl_lightning.models.ensemble import Ensemble as Ensemble
    from nrgl_lightning.module import NRGL as NRGL
    from nrgl_lightning.serving.scorer import Scorer as Scorer

__version__ = "0.4.0"

# Resolved on first use, so that `nrgl --help` does not wait for torch.
_HOMES = {
    "NRGL": "module",
    "NRGLClassifier": "estimator",
    "Ensemble": "models.ensemble",
    "Scorer": "serving.scorer",
    "GraphDataModule": "datamodule",
    "PercentileThreshold": "callbacks.thresholds",
    "ConfidenceThreshold": "callbacks.thresholds",
    "InputError": "errors",
    "alerts": "inspection.alerting",
    "measure": "evaluation.measurement",
    "backtest": "backtesting.periods",
    "compare": "evaluation.comparison",
    "audit": "inspection.audit",
    "review_queue": "inspection.queue",
    "explain": "inspection.explanation",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
