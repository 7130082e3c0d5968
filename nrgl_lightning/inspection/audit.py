"""Which labels to re-check."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from nrgl_lightning.datamodule import GraphDataModule
from nrgl_lightning.detector import Detector
from nrgl_lightning.errors import InputError
from nrgl_lightning.labels.calibration import Calibration

LEAST_MISSED = 0.01  # no source of labels is perfect, so a normal label on a high score is always worth a look


def audit(model: Detector, data: GraphDataModule, ordered: bool = True) -> dict[str, np.ndarray]:
    """Every training and validation label, as columns: id, given_label, suggested_label and suspicion.

    `suspicion` is the probability that the label is wrong, given the estimated noise. A training label is
    judged by the member that held it out, steadied by the others. A verified label has none. Rows come most suspect
    first or, if not `ordered`, training then validation nodes in the source's order.
    """
    model.require_trained()
    if data.fingerprint != model.fingerprint:
        raise InputError(
            f"{data.graph.origin}: is not the data, split and labels that the model was trained on, "
            "which are all that it can audit. Train on it first."
        )
    plan = model.curriculum(data, whole_validation=True)
    members, _ = model.labelled(model.selected, plan)
    held_out, ensemble = model.selected.decide(plan.held_out(members)), model.selected.decide(members.mean(2))
    given, calibration = data.known.labels, model.selection.calibration
    logits = steadied(held_out, ensemble, given, calibration)
    wrong = suspicion(logits, given, calibration, model.selection.noise.doubt) * ~data.known.verified
    order = wrong.argsort(descending=True, stable=True) if ordered else torch.arange(len(given))
    return {
        "id": data.graph.ids[data.known.nodes[order].numpy()].astype(np.dtypes.StringDType()),
        "given_label": given[order].numpy(),
        "suggested_label": (given ^ (wrong > 0.5))[order].numpy(),
        "suspicion": wrong[order].numpy(),
    }


def changed(labels: dict[str, np.ndarray]) -> np.ndarray:
    """Which rows of an `audit` suggest the other label."""
    return labels["suggested_label"] != labels["given_label"]


def suspicion(logits: Tensor, given: Tensor, calibration: Calibration, doubt: float) -> Tensor:
    """The probability that each `given` label is wrong.

    The calibration's floor takes anomaly labels on normal-looking rows to be right. They are false alarms after all
    with probability `doubt`.
    """
    rates = replace(calibration.rates, anomaly_as_normal=max(calibration.rates.anomaly_as_normal, LEAST_MISSED))
    anomaly = calibration.anomaly(logits)
    owed_to_floor = 1 - calibration.visible(logits) / anomaly.clamp(min=torch.finfo(anomaly.dtype).tiny)
    return rates.wrong(anomaly, given) + doubt * owed_to_floor * given * (calibration.floor > 0)


def steadied(held_out: Tensor, ensemble: Tensor, given: Tensor, calibration: Calibration) -> Tensor:
    """Move one member's `held_out` logits halfway to the whole `ensemble`'s, less what that has memorised.

    Learning a label shifts its node's logit in proportion to the label's gradient. That part of the gap
    between the two is found by regression, and left out.
    """
    anomaly, gap = calibration.anomaly(held_out), (ensemble - held_out).double()
    gradient = ((calibration.rates.wrong(anomaly, given) - given).abs() - anomaly) * (gap != 0)
    memorised = gradient * (gap @ gradient) / (gradient @ gradient).clamp(min=1e-12)
    return held_out + (gap - memorised) / 2
