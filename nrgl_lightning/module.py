"""NRGL's training: a contrastive step and a label step in turn, and label division after each epoch."""

import math
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

import torch
from lightning import Callback
from lightning.pytorch.strategies import DDPStrategy
from torch import Tensor
from torch.optim import AdamW, Optimizer

from nrgl_lightning.callbacks.best_epoch import BestEpoch
from nrgl_lightning.callbacks.division import LabelDivision
from nrgl_lightning.callbacks.expectation import KeepExpectation
from nrgl_lightning.callbacks.thresholds import ConfidenceThreshold, PercentileThreshold, find_callback, lacking
from nrgl_lightning.data.splits import Split
from nrgl_lightning.ensemble_module import EnsembleModule
from nrgl_lightning.errors import InputError, option, require
from nrgl_lightning.features.feature import FeatureMaker
from nrgl_lightning.features.makers import default_features, expanded
from nrgl_lightning.labels.division import CONFIDENT, Division
from nrgl_lightning.labels.folds import Folds
from nrgl_lightning.labels.labelled_graph import LabelledGraph
from nrgl_lightning.labels.noise import FlipRates, NoiseModel
from nrgl_lightning.models.assembly import fit_preprocessing, other_logits
from nrgl_lightning.models.ensemble import NETWORK
from nrgl_lightning.models.evaluation import EpochEvaluation, Evaluator
from nrgl_lightning.models.member import Member, Training
from nrgl_lightning.models.network_member import Template
from nrgl_lightning.models.parts import PARTS, described
from nrgl_lightning.models.replay import Replay
from nrgl_lightning.models.review_findings import with_answers
from nrgl_lightning.models.reviewing import learn_from_reviews
from nrgl_lightning.models.streamed import suit_windows
from nrgl_lightning.models.trees import BoostedTrees
from nrgl_lightning.nn.absent import NoEncoder, NoNetwork
from nrgl_lightning.nn.binned import BinnedEncoder
from nrgl_lightning.nn.block import Block
from nrgl_lightning.nn.encoder import Encoder, StandardEncoder
from nrgl_lightning.nn.gated import GatedNetwork
from nrgl_lightning.nn.losses import contrastive_loss, label_loss
from nrgl_lightning.nn.network import Network
from nrgl_lightning.nn.paper import PaperNetwork
from nrgl_lightning.refit import Refit
from nrgl_lightning.sampling.block import SampledBlock
from nrgl_lightning.sampling.loaders import Batch, sampling_device
from nrgl_lightning.utils.gradients import GradientExchange, SharedMemoryExchange
from nrgl_lightning.utils.process_group import ALONE, ProcessGroup
from nrgl_lightning.utils.values import as_list, plain

MIN_TEMPERATURE = 0.02  # below it, the contrastive loss overflows
LABEL, CONTRASTIVE = range(2)  # the places of the two steps' optimisers


@dataclass
class EpochTargets:
    """What the label loss needs for each training node, and what the network recalls of every node."""

    targets: Tensor  # [n, folds]
    weights: Tensor  # [n, folds]
    rates: FlipRates  # [n, folds]
    preference: float  # how many times as much an anomaly label weighs, which the loss must allow for
    node_cache: Tensor  # [N, width]


class NRGL(EnsembleModule):
    """Anomaly detection on a graph with noisy labels. It trains an `Ensemble`, by default with the default recipe.

    Example:
        >>> from nrgl_lightning import GraphDataModule
        >>> from nrgl_lightning.trainer import make_trainer
        >>> model = NRGL()
        >>> trainer = make_trainer(max_epochs=1, logger=False, enable_checkpointing=False, enable_progress_bar=False)
        >>> trainer.fit(model, GraphDataModule("demo", verbose=False))
        >>> model.score("demo").shape
        torch.Size([4000])

    Args:
        network: The two views. Default: GatedNetwork. The paper's is PaperNetwork. With `none`, the other
            members are trained alone.
        encoder: How columns become vectors. Default: BinnedEncoder. The paper's is StandardEncoder.
        features: What makes the derived features, for all members. Default: BuiltIn, which stands for History, Flows,
            Times, Encodings and Neighbours, or for none with the paper's network and encoder.
        members: The members beside the network, by name. Default: BoostedTrees as `trees`, unless a network has a
            single fold.
        folds: How many models each member has. Each holds one part of the labels out. Default: 5, or the network's own.
        learning_rate: Of the label step.
        contrastive_rate: The learning rate of the contrastive step. 0 leaves the step out.
        contrastive_share: The share of each batch's seeds that are contrasted.
        temperature: Of the contrastive loss.
        weight_decay: Of AdamW.
        averaging: The decay per batch of the moving average of the weights, which scores. 0 turns it off.
        sampler_strength: How far seeds favour the rare class and high degrees. The paper has 1.
        structure_augmentation: Learn edge weights. Without, each is 1, and there is no contrastive step.
        label_division: Divide the labels each epoch. Without, all count as clean.
        noise_correction: Allow for wrong labels in the loss and the division, and calibrate the scores.
        division_weights: With `noise_correction`, still weigh each label's loss by the division's ξ.
        balanced_loss: With `noise_correction`, still let the sampler's preference for the rare class reach the loss.
        false_alarms: Whether some anomaly labels are wrong. True corrects the scores for that. Default: unknown.
        missed_anomalies: Whether some normal labels are wrong. True corrects the scores for that. Default: unknown.
        learn_from_validation: Let an ensemble learn from validation labels too. Each is held out by one fold.
        boosted_trees: Whether the default `members` have the trees.
        refit: After a split by time, train again on all known labels. It needs `learn_from_validation`.
        patience: Stop after this many batches, and at least three epochs, without a better epoch.
        threshold: Flag scores from this value up, instead of from the one chosen in training.
    """

    noise_model: ClassVar[type[NoiseModel]] = NoiseModel
    folds: Folds

    def __init__(
        self,
        network: Network | Literal["none"] | None = None,
        encoder: Encoder | None = None,
        *,
        features: list[FeatureMaker] | None = None,
        members: dict[str, Member] | None = None,
        folds: int | None = None,
        learning_rate: float = 0.005,
        contrastive_rate: float = 0.0003,
        contrastive_share: float = 0.25,
        temperature: float = 0.5,
        weight_decay: float = 0.01,
        averaging: float = 0.9,
        sampler_strength: float = 0.5,
        structure_augmentation: bool = True,
        label_division: bool = True,
        noise_correction: bool = True,
        division_weights: bool = False,
        balanced_loss: bool = False,
        false_alarms: bool | None = None,
        missed_anomalies: bool | None = None,
        learn_from_validation: bool = True,
        boosted_trees: bool = True,
        refit: bool = True,
        patience: int | None = 40,
        threshold: float | None = None,
    ) -> None:
        network, encoder = network or GatedNetwork(), encoder or BinnedEncoder()
        is_published = isinstance(network, PaperNetwork) and isinstance(encoder, StandardEncoder)
        features = expanded(features, [] if is_published else default_features())
        super().__init__(_template(network, encoder, folds, bool(structure_augmentation)), features)
        has_trees = boosted_trees and (self.template.network.members > 1 or self.template.is_absent)
        self.other_members: dict[str, Member] = (
            ({"trees": BoostedTrees()} if has_trees else {}) if members is None else members
        )
        require(
            NETWORK not in self.other_members, "model.members", list(self.other_members), f"other names than {NETWORK}"
        )
        require(learning_rate > 0, "model.learning_rate", learning_rate, "more than 0")
        require(temperature >= MIN_TEMPERATURE, "model.temperature", temperature, f"{MIN_TEMPERATURE} or more")
        require(contrastive_rate >= 0, "model.contrastive_rate", contrastive_rate, "0 or more")
        require(weight_decay >= 0, "model.weight_decay", weight_decay, "0 or more")
        require(0 < contrastive_share <= 1, "model.contrastive_share", contrastive_share, "more than 0, up to 1")
        require(0 <= averaging < 1, "model.averaging", averaging, "0 to below 1")
        self.save_hyperparameters(ignore=list(PARTS), logger=False)
        parts = {"network": network, "encoder": encoder, "features": features, "members": members}
        self.hparams.update(plain({**self.hparams, **described(parts)}))
        self.threshold = threshold
        self.automatic_optimization = False
        self._losses: list[Tensor] = []
        self._shared: dict[str, Member] = {}  # the members that all ranks have fitted together to `folds`
        self._evaluated: tuple[int, EpochEvaluation] | None = None

    @property
    def options(self) -> Any:
        """The constructor's arguments, as attributes."""
        return self.hparams

    # Before the first epoch: features, layers, and the members that need no gradient steps.

    def instruct(self, data: LabelledGraph) -> None:
        """Make `data` hold all rows of a long log, if any part of the model needs more than its windows give."""
        reads_links = self.template.reads_links or any(one.reads_links for one in self.other_members.values())
        if reads_links or not suit_windows(self.feature_makers):
            data.hold_all()

    def setup(self, stage: str) -> None:
        if stage != "fit" or self._replay:
            return
        data = self.datamodule
        self.instruct(data)
        # On other data, training starts from nothing: weights that had learned its held-out rows would flatter it.
        if self._ensemble is None or not self._ensemble.measured.record.can_resume(data):
            parts = self.template, self.feature_makers, self.options.learn_from_validation, self.noise_model
            self.adopt(fit_preprocessing(data, *parts, self.ranks))

    def on_fit_start(self) -> None:
        self.deploy(self.ensemble.measured)  # an earlier refit is made anew when this fit ends
        ensemble = self.ensemble
        self._evaluator: Evaluator | Replay = self._start_refit(self._replay) if self._replay else self._start_fit()
        self._inputs = ensemble.network.inputs(ensemble.pipeline.transform(self.folds.fit_split.graph))
        self._features = self._inputs.features.to(sampling_device(self.device, self._inputs.features.nbytes))
        self._losses = []
        self._evaluated = None
        self.datamodule.plan_batches(
            self._inputs.graph, self.folds.fit_split, self.hops, 1 if self.template.is_absent else None
        )

    def _start_fit(self) -> Evaluator:
        data = self.datamodule
        ensemble = self.ensemble
        self.folds = ensemble.folds(data, whole_validation=False)
        errors = data.known_errors(self.options.false_alarms, self.options.missed_anomalies)
        reviewed = None
        if data.has_answered_queue:
            self.folds, ensemble.reviews, reviewed = learn_from_reviews(ensemble.pipeline, data, self.folds, errors)
        elif len(data.known_reviews):
            self.folds = self.folds.with_posteriors(with_answers(data.known, data.known_reviews))
        if ensemble.fitted is None:
            sharing = [name for name, one in self.other_members.items() if one.shares_fit and self.ranks.count > 1]
            self._shared = {name: self._fitted(name, self.folds, self.ranks) for name in sharing}
            members = self.fit_members(self.folds) if self.trainer.is_global_zero else {}
            ensemble.members |= self.trainer.strategy.broadcast(members)
        if self.template.is_absent and len(ensemble.members) == 1:
            raise InputError(
                f"With {option('model.network', 'none')} and no other member, nothing would be trained. "
                f"Keep the trees, or name {option('model.members')}."
            )
        self._other_logits = other_logits(ensemble, self.folds, self.ranks)
        return Evaluator(
            ensemble=ensemble,
            data=data,
            folds=self.folds,
            other_logits=self._other_logits,
            noise_correction=self.options.noise_correction,
            known_errors=errors,
            reviewed=reviewed,
            ranks=self.ranks,
        )

    def _start_refit(self, replay: Replay) -> Replay:
        self.folds = replay.folds
        self.ensemble.members |= self.fit_members(replay.member_folds)
        self._other_logits = other_logits(self.ensemble, self.folds)
        return replay

    def fit_members(self, folds: Folds) -> dict[str, Member]:
        """The members beside the network, by name. This runs on the first rank, before a fit's or a refit's epochs.

        To keep those of `members`, an override adds to what this returns.
        """
        shared = self._shared if folds is self.folds else {}
        return {name: shared.get(name) or self._fitted(name, folds) for name in self.other_members}

    def _fitted(self, name: str, folds: Folds, ranks: ProcessGroup = ALONE) -> Member:
        noise_model = self.noise_model if self.options.noise_correction else None
        earlier = self._replay.backtest.members.get(name) if self._replay else None
        member = deepcopy(self.other_members[name])
        member.fit(Training(self.ensemble.pipeline, folds, noise_model, self.datamodule.seed, earlier, ranks))
        return member

    def configure_callbacks(self) -> list[Callback]:
        """The built-in callbacks, except those of which the Trainer already has a subclass."""
        defaults = [PercentileThreshold(), ConfidenceThreshold(), BestEpoch(self.options.patience)]
        if self.options.label_division and not self.template.is_absent:
            defaults.append(LabelDivision())
        if not self._replay:
            defaults.append(KeepExpectation())
        if self.options.refit and self.options.learn_from_validation and not self._replay:
            defaults.append(Refit())
        return lacking(getattr(self.trainer, "callbacks", []), {type(default): default for default in defaults})

    def configure_optimizers(self) -> list[Optimizer]:
        pairs = zip((self.network.parameters, self.network.contrastive_parameters), self._learning_rates, strict=False)
        decay = self.options.weight_decay
        return [AdamW(list(weights()), rate, weight_decay=decay, fused=True) for weights, rate in pairs]

    def on_train_start(self) -> None:
        self.network.train()
        self.trainer.should_stop |= self.template.is_absent and self.global_step > 0  # a resumed run has nothing left
        for optimizer, rate in zip(self.trainer.optimizers, self._learning_rates, strict=True):
            optimizer.param_groups[0].update(lr=rate, weight_decay=self.options.weight_decay)  # a resumed run's too
        is_local = self.device.type == "cpu" and self.trainer.num_nodes == 1
        exchange = SharedMemoryExchange if is_local else GradientExchange
        self._exchanges = [exchange(optimizer, self.ranks) for optimizer in self.trainer.optimizers]

    @property
    def _learning_rates(self) -> list[float]:
        """Of the label step and, if there is one, the contrastive step."""
        has_contrastive_step = self.template.learned_edges and self.options.contrastive_rate
        return [self.options.learning_rate, *([self.options.contrastive_rate] if has_contrastive_step else [])]

    @property
    def hops(self) -> int:
        """How deep batches are sampled."""
        return self.network.hops

    # An epoch: weigh the labels by the last division, alternate the two steps, and evaluate.

    @property
    def division(self) -> Division:
        """The clean, confident and remaining labels, as of the last epoch."""
        divides = self.options.label_division and not self.template.is_absent
        divided = find_callback(self.trainer, LabelDivision).division if divides else None
        return divided or Division.all_clean(self.folds.fit_split)

    def on_train_epoch_start(self) -> None:
        labels = self.folds.fit_split
        division = self.division
        risk = self._risk() if self.options.noise_correction and self.network.reads_events else None
        probability = self.datamodule.weigh_seeds(self.current_epoch, division, self.options.sampler_strength, risk)
        weights, preference = division.sample_weight, 1.0
        if self.options.noise_correction:
            weights, preference = self._corrected_weights(division, probability)

        node_cache = torch.zeros(labels.graph.num_nodes, self.network.memory_width)
        noise = self.noise_model()
        if self.global_step:
            node_cache = self.evaluation().node_cache
            noise = self.evaluation().noise or noise
        if schedule := self.ensemble.schedule:
            schedule.epoch_rates[self.current_epoch :] = [noise.class_rates]
        self._epoch = EpochTargets(
            targets=division.targets.to(self.device),
            weights=(weights * self.folds.train_mask).to(self.device),
            rates=noise.rates(labels)[:, None].unless(division.sets == CONFIDENT).to(self.device, torch.float32),
            preference=preference,
            node_cache=node_cache.to(self._features.device),
        )

    def _corrected_weights(self, division: Division, probability: Tensor) -> tuple[Tensor, float]:
        """Weights that undo the sampler's bias, which the loss would mistake for noise, and the preference left."""
        sizes = self.folds.fit_split.fit_weights
        weights = (1 if sizes is None else sizes / sizes.mean()) / (len(probability) * probability)
        preference = 1.0
        if self.options.balanced_loss:
            normals, anomalies = torch.bincount(division.classes, sizes, minlength=2).tolist()
            preference = ((normals + 1) / (anomalies + 1)) ** self.options.sampler_strength
            weights = weights * preference**division.classes
            weights = weights / (weights @ probability)
        trust = division.sample_weight / division.sample_weight.mean(0) if self.options.division_weights else 1
        return weights.float()[:, None] * trust, preference

    def _risk(self) -> Tensor | None:
        """The highest chance of an anomaly that any member gives each training node, once any has learned."""
        logits = [values[: len(self.folds.fit_split)] for values in self._other_logits.values()]
        logits += [self.evaluation().logits.mean((1, 2)).double()] if self.global_step else []
        return torch.stack(logits).amax(0).sigmoid() if logits else None

    def training_step(self, batch: Batch, batch_idx: int) -> None:
        torch.manual_seed(batch.seed)
        epoch = self._epoch
        block = self.batch_block(batch, epoch.node_cache)
        rows = batch.rows.to(self.device)

        contrastive = torch.zeros((), device=self.device)
        if len(self.trainer.optimizers) > CONTRASTIVE:
            count = math.ceil(self.options.contrastive_share * len(rows))
            contrasted = block if count == len(rows) else self.batch_block(batch.first(count), epoch.node_cache)
            contrastive = contrastive_loss(*self.network.embed(contrasted), self.options.temperature)
            self._step(CONTRASTIVE, contrastive)

        logits, edge_loss = self.network.learn(block)
        label = label_loss(logits, epoch.targets[rows], epoch.weights[rows], epoch.rates[rows], epoch.preference)
        self._step(LABEL, label + edge_loss)

        self._losses.append(torch.stack([contrastive, label]).detach())
        self._update_average()

    def batch_block(self, batch: Batch, node_cache: Tensor) -> Block:
        """What a step runs on: the batch's sampled nodes, with their features."""
        return SampledBlock(batch.subgraph, self._features, node_cache, self.device, self._inputs.events)

    def _step(self, kind: int, loss: Tensor) -> None:
        self.network.zero_grad()
        if isinstance(strategy := self.trainer.strategy, DDPStrategy):
            with strategy.block_backward_sync():  # DDP would exchange all gradients, in both steps
                self.manual_backward(loss)
            self._exchanges[kind].average()
        else:
            self.manual_backward(loss)
        as_list(self.optimizers())[kind].step()

    @torch.no_grad()
    def _update_average(self) -> None:
        """The plain mean of all batches' weights so far, until there are enough for the moving average."""
        num_batches = self.global_step // len(self.trainer.optimizers)
        share = max(1 - self.options.averaging, 1 / num_batches)
        torch._foreach_lerp_(list(self.ema_network.parameters()), list(self.network.parameters()), share)

    def evaluation(self) -> EpochEvaluation:
        """The exact pass with the averaged weights, which validation, the best epoch and label division share."""
        if self._evaluated is None or self._evaluated[0] != self.global_step:
            self._mean_losses()
            evaluation = self._evaluator.evaluate(self._scoring_network(), self.current_epoch)
            # Machines may round differently, but must stop together.
            val_score, decision = self.trainer.strategy.broadcast((evaluation.val_score, evaluation.decision))
            self._evaluated = self.global_step, replace(evaluation, val_score=val_score, decision=decision)
        return self._evaluated[1]

    def _scoring_network(self) -> Network:
        """A copy of the averaged weights, as a checkpoint would hold them."""
        network = deepcopy(self.ema_network)
        network.encoder.coarsen()
        network.encoder.freeze()
        return network

    def keep_epoch(self) -> None:
        """Let the averaged weights score, with what was fitted to their out-of-fold logits."""
        evaluation = self.evaluation()
        self.ensemble.keep(self._scoring_network().state_dict(), evaluation.decision, evaluation.val_scores)

    def validation_step(self, part: Split) -> None:
        if self.trainer.state.fn != "fit":
            self.measure("val")
        elif not self.trainer.sanity_checking:
            self.log_metrics(self.evaluation().figures)

    def on_train_epoch_end(self) -> None:
        contrastive, label = self._mean_losses().tolist()
        self.log_metrics({"loss/contrastive": contrastive, "loss/label": label})
        data = self.datamodule
        true_labels = data.oracle_labels[data.known.nodes[: len(self.folds.fit_split)]] if data.noise_rate else None
        self.log_metrics(self.division.figures(true_labels))
        self._losses = []
        self.trainer.should_stop |= self.template.is_absent
        del self._epoch  # on a large graph, it would add to the peak of memory

    def _mean_losses(self) -> Tensor:
        losses = torch.stack(self._losses or [torch.zeros(2, device=self.device)]).mean(0)
        if not self.ranks.total(losses).isfinite().all():
            raise InputError(
                f"The loss is not finite in epoch {self.current_epoch}, so training stopped. Checkpoints of earlier "
                f"epochs are kept. Lower {option('model.learning_rate')}, "
                f"or use {option('trainer.precision', '32-true')}."
            )
        return losses / self.ranks.count


def _template(network: Network | str, encoder: Encoder, folds: int | None, learned_edges: bool) -> Template:
    require(isinstance(network, Network) or network == "none", "model.network", network, "a Network, or none")
    require(folds is None or folds >= 1, "model.folds", folds, "1 or more")
    template = (
        Template(network, encoder, learned_edges)
        if isinstance(network, Network)
        else Template(NoNetwork(), NoEncoder(), False)
    )
    template = template.with_folds(folds or template.network.members)
    count = template.network.members
    require(
        folds in (None, count), "model.folds", folds, f"{count}, since {type(network).__name__} has no option `members`"
    )
    return template
