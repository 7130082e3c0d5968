"""The exact pass that ends each epoch, which validation, the best epoch and label division share."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from nrgl_lightning.labels.decision import Decision, blend
from nrgl_lightning.labels.estimates import KnownErrors, NoiseEstimate
from nrgl_lightning.labels.folds import Folds
from nrgl_lightning.labels.labelled_graph import LabelledGraph
from nrgl_lightning.labels.noise import NoiseModel
from nrgl_lightning.labels.ranges import alert_ranges
from nrgl_lightning.labels.selection import Predictions, blend_weights
from nrgl_lightning.metrics import auroc, best_threshold, detection_metrics, macro_f1
from nrgl_lightning.models.ensemble import NETWORK, Ensemble
from nrgl_lightning.models.network_member import exact_pass
from nrgl_lightning.nn.network import Network
from nrgl_lightning.sampling.seeds import representative
from nrgl_lightning.utils.process_group import ProcessGroup

# A later epoch within this log-likelihood of the best wins, since the folds' mean peaks later than each fold.
TOLERANCE = 3.0
VIEW_NAMES = ("low_pass", "high_pass")


@dataclass(frozen=True)
class EpochEvaluation:
    """What a network makes of the training and validation labels."""

    logits: Tensor  # [len(fit_split), 2, folds] of both views
    node_cache: Tensor  # [N, width] what the network recalls of each node of the training graph
    noise: NoiseModel | None  # to train with, if the model allows for noise
    val_score: float  # the higher the better
    tolerance: float  # by how much a later epoch may fall short of it, and still be preferred
    decision: Decision
    val_scores: Tensor  # of `representative` validation nodes, under that decision
    figures: dict[str, float]


@dataclass
class Evaluator:
    """Evaluates a network on the folds of one run.

    With `noise_correction`, an epoch's score is the log-likelihood of its calibrated out-of-fold logits, and
    the threshold has the best macro-F1 that the calibrated scores expect, so it needs no clean labels. Without, as in
    the paper, they are the validation AUROC and the threshold with the best validation macro-F1.

    Args:
        ensemble: The features and the members.
        data: What is trained on.
        folds: Its labels.
        other_logits: The out-of-fold logits of each member but the network.
        noise_correction: See above.
        known_errors: Which kinds of wrong label are known to exist.
        reviewed: The noise as an answered queue shows it, if there is one.
        ranks: The processes that share the pass.
    """

    ensemble: Ensemble
    data: LabelledGraph
    folds: Folds
    other_logits: Mapping[str, Tensor]
    noise_correction: bool
    known_errors: KnownErrors
    reviewed: NoiseEstimate | None
    ranks: ProcessGroup

    def evaluate(self, network: Network, epoch: int) -> EpochEvaluation:
        """Run `network` on all labelled nodes, and judge it as the ensemble's network."""
        folds = self.folds
        transform = self.ensemble.pipeline.transform
        blocks = [self.ensemble.network.block(transform(part.graph), part.nodes, self.ranks) for part in folds.splits()]
        logits = torch.cat([exact_pass(network, block) for block in blocks])
        views = folds.out_of_fold(logits)
        own = Predictions(network.decide(views), folds.known)

        val = folds.val
        noise = None
        if self.noise_correction:
            noise = self._fit_noise(own[: len(folds.fit_split)] if folds.count > 1 else own[folds.val_rows])
            val_score = own[folds.selection_rows].calibrated_log_likelihood()
        else:
            val_score = auroc(own.logits[folds.val_rows].double().sigmoid(), val.labels, val.fit_weights)
        decision, blended = self._decide(own.logits, epoch)

        val_scores = decision.probability(blended[folds.val_rows])
        figures = {"score": val_score, **detection_metrics(val_scores, val.labels, decision.threshold, val.weights)}
        for name, view in zip(VIEW_NAMES, views[folds.val_rows].double().sigmoid().T, strict=True):
            figures[f"{name}_auroc"] = auroc(view, val.labels, val.weights)
            flagged = view >= best_threshold(view, val.labels, val.weights)
            figures[f"{name}_macro_f1"] = macro_f1(flagged, val.labels, val.weights)
        return EpochEvaluation(
            logits=logits[: len(folds.fit_split)],
            node_cache=blocks[0].node_cache,
            noise=noise,
            val_score=val_score,
            tolerance=TOLERANCE if self.noise_correction else 0.0,
            decision=decision,
            val_scores=val_scores[representative(val.fit_weights)],
            figures={f"val/{name}": value for name, value in figures.items()},
        )

    def _fit_noise(self, predictions: Predictions) -> NoiseModel:
        return self.ensemble.noise_model.fit(predictions.logits, predictions.labels)

    def _decide(self, network_logits: Tensor, epoch: int) -> tuple[Decision, Tensor]:
        """The decision, and the blended out-of-fold logits that it was fitted to."""
        folds = self.folds
        own = {} if self.ensemble.network.template.is_absent else {NETWORK: network_logits}
        by_member = {**own, **self.other_logits}
        weights = dict.fromkeys(by_member, 1 / len(by_member))
        if len(by_member) > 1:
            judged = {name: logits[folds.selection_rows] for name, logits in by_member.items()}
            weights = blend_weights(judged, folds.known.take(folds.selection_rows))
        blended = blend(by_member, weights)

        every = Predictions(blended, folds.known)
        unseen, predictions = (
            every[rows] if self.noise_correction else every for rows in (folds.unseen_rows, folds.typical_rows)
        )
        estimate = self.reviewed or unseen.estimate_noise(self.known_errors, self.data.groups)
        noise = self.ensemble.noise_model(*estimate.guesses)
        decision = Decision(epoch, weights, predictions.calibrate(noise), self.noise_correction, noise=estimate)
        if self.noise_correction:
            anomaly = decision.probability(predictions.logits)
            threshold = best_threshold(anomaly, anomaly, predictions.labels.fit_weights)
        else:
            val_scores = decision.probability(blended[folds.val_rows])
            threshold = best_threshold(val_scores, folds.val.labels, folds.val.fit_weights)
        scores = decision.probability(blended)
        flagged = (scores >= threshold).numpy()
        ranges = None
        if folds.count > 1:
            ranges = alert_ranges(flagged, folds.known.labels.numpy(), self.data.known_reviews, folds.known.fit_weights)
        alerts = dict(zip(("precision", "recall"), ranges or (), strict=False))
        return replace(decision, threshold=threshold, alerts=alerts), blended
