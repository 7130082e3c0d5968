"""Which labels to re-check."""

import numpy as np
import torch

from nrgl_lightning.datamodule import GraphDataModule
from nrgl_lightning.detector import Detector
from nrgl_lightning.errors import InputError


def audit(model: Detector, data: GraphDataModule, ordered: bool = True) -> dict[str, np.ndarray]:
    """Every training and validation label, as columns: id, given_label, suggested_label and suspicion.

    `suspicion` is the probability that the label is wrong, given the estimated noise. A training label is
    judged by the member of the ensemble that held it out. A verified label has none. Rows come most suspect
    first or, if not `ordered`, training then validation nodes in the source's order.
    """
    model.require_trained()
    if data.fingerprint != model.fingerprint:
        raise InputError(
            f"{data.graph.origin}: is not the data, split and labels that the model was trained on, "
            "which are all that it can audit. Train on it first."
        )
    train, val = data.parts["train"], data.parts["val"]
    logits = model.held_out(data)
    given, verified = torch.cat([train.labels, val.labels]), torch.cat([train.verified, val.verified])
    calibration = model.selection.calibration
    suspicion = calibration.rates.wrong(calibration.anomaly(logits), given) * ~verified
    order = suspicion.argsort(descending=True, stable=True) if ordered else torch.arange(len(given))
    nodes = torch.cat([data.nodes["train"], data.nodes["val"]])[order]
    return {
        "id": data.graph.ids[nodes.numpy()].astype(np.dtypes.StringDType()),
        "given_label": given[order].numpy(),
        "suggested_label": (given ^ (suspicion > 0.5))[order].numpy(),
        "suspicion": suspicion[order].numpy(),
    }
