"""Which labels to re-check."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from nrgl_lightning.data.splits import Split
from nrgl_lightning.errors import InputError
from nrgl_lightning.labels.decision import Decision
from nrgl_lightning.labels.labelled_graph import LabelledGraph
from nrgl_lightning.labels.noise import FlipRates, NoiseModel
from nrgl_lightning.models.ensemble import Ensemble, Model, ensemble_of
from nrgl_lightning.models.review_findings import noise_inputs, with_answers

LEAST_MISSED = 0.01  # no source of labels is perfect, so a normal label on a high score is always worth a look
ENSEMBLE_SHARE = 0.5  # of the way from one fold's logit to the mean of all


def audit(model: Model, data: LabelledGraph, ordered: bool = True) -> dict[str, np.ndarray]:
    """Every training and validation label, as columns: id, given_label, suggested_label and suspicion.

    `suspicion` is the probability that the label is wrong, given the estimated noise. A label is judged by the fold
    that held it out, steadied by the others. A verified label has none. Rows come most suspect first or, if not
    `ordered`, training then validation nodes in the source's order.

    Example:
        >>> from nrgl_lightning import NRGL
        >>> model = NRGL.load_from_checkpoint("checkpoints/demo.ckpt")
        >>> list(audit(model, model.data()))
        ['id', 'given_label', 'suggested_label', 'suspicion']
    """
    _, wrong = judged_labels(ensemble_of(model), data)
    given = data.known.labels | data.reported_later
    wrong = wrong * ~data.reported_later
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


def judged_labels(ensemble: Ensemble, data: LabelledGraph) -> tuple[Tensor, Tensor]:
    """For `data.known`: each node's out-of-fold score, and the probability that its label is wrong."""
    decision = ensemble.decision
    logits = training_logits(ensemble, data)
    labels = _reviewed(ensemble, data, logits)
    return decision.probability(logits), suspicion(logits, labels, decision, ensemble.estimated_noise(decision.noise))


def training_logits(ensemble: Ensemble, data: LabelledGraph) -> Tensor:
    """Blended logits for `data.known`, which owe nothing to each node's own label."""
    decision = ensemble.decision
    ensemble.instruct(data)
    if not ensemble.record.has_data(data):
        raise InputError(
            f"{data.graph.origin}: is not the data, split and labels that the model was trained on, "
            "which are all that it can audit. Train on it first."
        )
    folds = ensemble.folds(data)
    by_fold = ensemble.known_logits(folds)
    out_of_fold = folds.out_of_fold(by_fold)
    log_odds = decision.calibration.log_odds(out_of_fold)
    labels = _reviewed(ensemble, data, out_of_fold)
    posterior = _rates(labels, ensemble.estimated_noise(decision.noise)).posterior(log_odds, labels.targets)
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


def suspicion(logits: Tensor, labels: Split, decision: Decision, noise: NoiseModel) -> Tensor:
    """The probability that each of `labels` is wrong, from plain out-of-fold `logits` [n].

    The calibration's floor takes anomaly labels on normal-looking rows to be right. They are false alarms after all
    with the estimate's `doubt`.
    """
    calibration = decision.calibration
    log_odds = calibration.log_odds(logits)
    if_flipped = decision.noise.doubt * calibration.floor  # random flips miss as many as they falsely accuse
    noise = replace(noise, anomaly_as_normal=max(noise.anomaly_as_normal, if_flipped))
    wrong = _rates(labels, noise).wrong(log_odds, labels.labels)
    if calibration.floor > 0:
        owed_to_floor = 1 - calibration.visible(logits).sigmoid() / log_odds.sigmoid()
        wrong = wrong + decision.noise.doubt * owed_to_floor.clamp(min=0) * labels.labels
    return torch.where(labels.corrected, (labels.targets - labels.labels).abs(), wrong * ~labels.verified)


def _rates(labels: Split, noise: NoiseModel) -> FlipRates:
    return replace(noise, anomaly_as_normal=max(noise.anomaly_as_normal, LEAST_MISSED)).rates(labels)


def _reviewed(ensemble: Ensemble, data: LabelledGraph, logits: Tensor) -> Split:
    """`data.known`, with what any reviews make of each label."""
    labels = data.known
    if ensemble.reviews and ensemble.reviews.by_features:
        x, _ = noise_inputs(ensemble.pipeline, ensemble.folds(data))
        log_odds = ensemble.decision.calibration.log_odds(logits).numpy()
        posterior = ensemble.reviews.by_features.posterior(x, log_odds, labels.labels.numpy())
        labels = replace(labels, posterior=torch.from_numpy(posterior))
    return with_answers(labels, data.known_reviews)
