"""Which labels to re-check."""

import numpy as np
import torch
from torch import Tensor

from nrgl_lightning.labels.labelled_graph import LabelledGraph
from nrgl_lightning.labels.suspicion import is_corrected_for, suspicion
from nrgl_lightning.models.ensemble import Ensemble, Model, ensemble_of

ENSEMBLE_SHARE = 0.5  # A fold's logit is moved this share of the way towards the mean of all folds.


def audit(model: Model, data: LabelledGraph, ordered: bool = True) -> dict[str, np.ndarray]:
    """Every training and validation label, as columns: id, given_label, suggested_label and suspicion.

    Where the model is corrected for a kind of error, `suspicion` is the probability that the label is wrong, and the
    other label is suggested from a half up. Elsewhere it is an upper bound of that probability, and the given
    label stands. A verified label has no suspicion. Rows come most suspect first or, if not `ordered`, training and
    then validation nodes in the source's order. Rows that the table has gained since training are left out.

    Example:
        >>> from nrgl_lightning import NRGL
        >>> model = NRGL.load_from_checkpoint("checkpoints/demo.ckpt")
        >>> list(audit(model, model.data()))
        ['id', 'given_label', 'suggested_label', 'suspicion']
    """
    ensemble = ensemble_of(model).measured
    data = ensemble.training_data(data)
    _, wrong = judged_labels(ensemble, data)
    given = data.known.labels | data.reported_later
    wrong = wrong * ~data.reported_later
    is_corrected = is_corrected_for(given, ensemble.decision.noise)
    is_corrected[data.known_reviews.nodes] = True
    order = wrong.argsort(descending=True, stable=True) if ordered else torch.arange(len(given))
    return {
        "id": data.ids[data.known.nodes[order].numpy()].astype(np.dtypes.StringDType()),
        "given_label": given[order].numpy(),
        "suggested_label": (given ^ (is_corrected & (wrong > 0.5)))[order].numpy(),
        "suspicion": wrong[order].numpy(),
    }


def changed(labels: dict[str, np.ndarray]) -> np.ndarray:
    """Which rows of an `audit` suggest the other label."""
    return labels["suggested_label"] != labels["given_label"]


def judged_labels(ensemble: Ensemble, data: LabelledGraph) -> tuple[Tensor, Tensor]:
    """For `data.known`: each node's out-of-fold score, and the `suspicion` of its label."""
    decision = ensemble.decision
    logits = training_logits(ensemble, data)
    labels = ensemble.reviewed(data, logits)
    return decision.probability(logits), suspicion(logits, labels, decision, ensemble.noise_model)


def training_logits(ensemble: Ensemble, data: LabelledGraph) -> Tensor:
    """Blended logits for `data.known`, which owe nothing to each node's own label. `data` is that of training."""
    decision = ensemble.decision
    folds = ensemble.folds(data)
    by_fold = ensemble.known_logits(folds)
    out_of_fold = folds.out_of_fold(by_fold)
    log_odds = decision.calibration.log_odds(out_of_fold)
    labels = ensemble.reviewed(data, out_of_fold)
    posterior = ensemble.noise_model(*decision.noise.guesses).rates(labels).posterior(log_odds, labels.targets)
    return debiased_logits(out_of_fold, by_fold.mean(1), posterior - log_odds.sigmoid())


def debiased_logits(out_of_fold: Tensor, mean: Tensor, gradient: Tensor) -> Tensor:
    """Move one fold's logits [n] towards the `mean` of all folds', less what those have learned by heart.

    Learning a label shifts its node's logit in proportion to the label's `gradient`. That part of the gap between
    the two is found by regression, and left out.
    """
    gap = (mean - out_of_fold).double()
    gradient = gradient * (gap != 0)
    memorised = gradient * (gap @ gradient) / (gradient @ gradient).clamp(min=torch.finfo(torch.float64).tiny)
    return out_of_fold + ENSEMBLE_SHARE * (gap - memorised)
