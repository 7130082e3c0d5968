"""What stands in for held-out labels when a backtest's training is repeated on all labels."""

from dataclasses import dataclass, replace

import torch

from nrgl_lightning.changes.drift import Distribution
from nrgl_lightning.labels.folds import Folds
from nrgl_lightning.labels.labelled_graph import LabelledGraph
from nrgl_lightning.models.assembly import MAX_REFERENCE_ROWS
from nrgl_lightning.models.ensemble import Ensemble
from nrgl_lightning.models.evaluation import EpochEvaluation
from nrgl_lightning.models.network_member import exact_pass
from nrgl_lightning.models.schedule import Schedule
from nrgl_lightning.nn.network import Network
from nrgl_lightning.sampling.seeds import representative


@dataclass
class Replay:
    """Answers each epoch of a refit with what the backtest found at that point.

    Args:
        backtest: The model whose training is repeated.
        schedule: How it trained.
        fresh: The model that is trained now.
        folds: All known labels, with what any reviews make of them. None is held out.
        member_folds: The same labels in the backtest's number of folds, for members that need held-out labels.
        noise_correction: Whether the loss allows for wrong labels.
    """

    backtest: Ensemble
    schedule: Schedule
    fresh: Ensemble
    folds: Folds
    member_folds: Folds
    noise_correction: bool

    def evaluate(self, network: Network, epoch: int) -> EpochEvaluation:
        """The exact pass that label division needs. Each epoch counts as better than the last."""
        labels = self.folds.fit_split
        block = self.fresh.network.block(self.fresh.pipeline.transform(labels.graph), labels.nodes)
        logits = exact_pass(network, block)
        rates = self.schedule.epoch_rates[min(epoch + 1, self.backtest.decision.epoch)]
        noise = self.fresh.noise_model(*rates) if self.noise_correction else None
        return EpochEvaluation(logits, block.node_cache, noise, epoch, 0.0, self.backtest.decision, torch.zeros(1), {})

    def finish(self) -> Ensemble:
        """The fresh model with its backtest. Its usual scores, against which drift shows, are those of late rows."""
        fresh = self.fresh
        fresh.backtest = self.backtest
        fresh.reviews = self.backtest.reviews
        late = self.folds.val.take(representative(self.folds.val.fit_weights))
        nodes = late.nodes[:: 1 + len(late) // MAX_REFERENCE_ROWS]
        scores = fresh.decision.probability(fresh.fold_logits(fresh.pipeline.transform(late.graph), nodes).mean(1))
        fresh.reference = fresh.reference and replace(fresh.reference, scores=Distribution.of(scores.numpy()))
        return fresh


def with_reviews(backtest: Ensemble, data: LabelledGraph, whole: LabelledGraph, folds: Folds) -> Folds:
    """The `folds` of `whole`, corrected by the reviews as the backtest on `data` understood them."""
    if not len(whole.known_reviews):
        return folds
    learned = backtest.folds(data)
    logits = backtest.logits(data.graph)
    logits[learned.known.nodes] = learned.out_of_fold(backtest.known_logits(learned))
    return folds.with_posteriors(backtest.reviewed(whole, logits[whole.known.nodes]))
