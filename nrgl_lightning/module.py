"""NRGL's training: a contrastive step and a label step in turn, and a verdict on each epoch."""

import math
from dataclasses import dataclass
from typing import Any

import torch
from lightning import Callback
from lightning.pytorch.strategies import DDPStrategy
from torch import Tensor
from torch.optim import AdamW, Optimizer

from nrgl_lightning.adapting import AdaptingModule
from nrgl_lightning.callbacks.division import LabelDivision
from nrgl_lightning.callbacks.thresholds import ConfidenceThreshold, PercentileThreshold, lacking
from nrgl_lightning.data.splits import Split
from nrgl_lightning.detector import Detector
from nrgl_lightning.errors import InputError, option, require
from nrgl_lightning.labels.division import CONFIDENT, Division
from nrgl_lightning.labels.noise import FlipRates
from nrgl_lightning.labels.survey import Survey
from nrgl_lightning.nn.binned import BinnedEncoder
from nrgl_lightning.nn.block import Block
from nrgl_lightning.nn.encoder import Encoder
from nrgl_lightning.nn.gated import GatedNetwork
from nrgl_lightning.nn.losses import contrastive_loss, label_loss
from nrgl_lightning.nn.network import Network
from nrgl_lightning.sampling.block import SampledBlock
from nrgl_lightning.sampling.loaders import Batch, sampling_device
from nrgl_lightning.sampling.seeds import seed_probability
from nrgl_lightning.survey import take_survey
from nrgl_lightning.utils.values import as_list, plain, without_numpy

MIN_PATIENCE_EPOCHS = 3


@dataclass
class Lesson:
    """What the label loss needs for each training node, and what the network recalls of every node."""

    targets: Tensor  # [n, members]
    weights: Tensor  # [n, members]
    flips: Tensor  # [n, members, 2]
    memory: Tensor  # [N, width]


class NRGL(Detector, AdaptingModule):
    """Anomaly detection on a graph with noisy labels. The defaults are the default recipe.

    Args:
        network: The two views. Default: GatedNetwork. The paper's is PaperNetwork.
        encoder: How columns become vectors. Default: BinnedEncoder. The paper's is StandardEncoder.
        learning_rate: Of the label step.
        contrastive_rate: The learning rate of the contrastive step. 0 leaves the step out.
        contrastive_share: The share of each batch's seeds that are contrasted.
        temperature: Of the contrastive loss.
        weight_decay: Of AdamW.
        averaging: The decay per batch of the moving average of the weights, which scores. 0 turns it off.
        sampler_strength: How far seeds favour the rare class and high degrees. The paper has 1.
        structure_augmentation: Learn edge weights. Without, each is 1, and there is no contrastive step.
        label_division: Divide the labels each epoch. Without, all count as clean.
        noise_correction: Allow for the estimated noise in the loss, division, selection, scores and threshold.
        learn_from_validation: Let an ensemble learn from validation labels too. Each is held out by one member.
        patience: Stop after this many batches, and at least three epochs, without a better epoch.
        threshold: Flag scores from this value up, instead of from the one chosen in training.
    """

    def __init__(
        self,
        network: Network | None = None,
        encoder: Encoder | None = None,
        *,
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
        learn_from_validation: bool = True,
        patience: int | None = 70,
        threshold: float | None = None,
    ) -> None:
        network, encoder = network or GatedNetwork(), encoder or BinnedEncoder()
        super().__init__(network, encoder, structure_augmentation)
        require(learning_rate > 0, "model.learning_rate", learning_rate, "more than 0")
        require(temperature >= 0.02, "model.temperature", temperature, "0.02 or more")
        for name, value in (("contrastive_rate", contrastive_rate), ("weight_decay", weight_decay)):
            require(value >= 0, f"model.{name}", value, "0 or more")
        require(0 < contrastive_share <= 1, "model.contrastive_share", contrastive_share, "more than 0, up to 1")
        require(0 <= averaging < 1, "model.averaging", averaging, "0 to below 1")
        require(threshold is None or 0 <= threshold <= 1, "model.threshold", threshold, "a score from 0 to 1")
        self.save_hyperparameters(ignore=["network", "encoder"], logger=False)
        self.hparams.update(plain({**self.hparams, "network": network.describe(), "encoder": encoder.describe()}))
        self.automatic_optimization = False
        self.learning_rate = float(learning_rate)
        self.weight_decay = float(weight_decay)
        self.averaging = float(averaging)
        self.contrastive_rate = float(contrastive_rate) if structure_augmentation else 0.0
        self.contrastive_share, self.temperature = contrastive_share, temperature
        self.sampler_strength, self.label_division, self.patience = sampler_strength, label_division, patience
        self.noise_correction, self.learn_from_validation = noise_correction, learn_from_validation
        self.fixed_threshold = plain(threshold)
        self._losses: list[Tensor] = []
        self._survey: Survey | None = None
        self._current: Lesson | None = None

    def setup(self, stage: str) -> None:
        if stage == "fit":
            self.plan = self.curriculum(self.datamodule)
            self.meet(self.datamodule, self.plan.taught)
            self.division = Division.all_clean(self.plan.taught.labels)
            self._losses, self._survey, self._current = [], None, None

    def configure_callbacks(self) -> list[Callback]:
        """The built-in callbacks, except those of which the Trainer already has a subclass."""
        kinds = (PercentileThreshold, ConfidenceThreshold, LabelDivision)
        return lacking(getattr(self.trainer, "callbacks", []), {kind: kind() for kind in kinds})

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_save_checkpoint(checkpoint)
        checkpoint.update(without_numpy(checkpoint))  # the safe loader refuses NumPy's types

    def configure_optimizers(self) -> list[Optimizer]:
        groups = [(self.network.parameters(), self.learning_rate)]
        if self.contrastive_rate:
            groups.append((self.network.contrastive_parameters(), self.contrastive_rate))
        return [AdamW(list(weights), rate, weight_decay=self.weight_decay, fused=True) for weights, rate in groups]

    def training_step(self, batch: Batch, batch_idx: int) -> None:
        torch.manual_seed(batch.seed)
        lesson = self._lesson()
        block, rows = self.batch_block(batch, lesson.memory), batch.rows.to(self.device)
        label_optimizer, *others = as_list(self.optimizers())

        contrastive = torch.zeros((), device=self.device)
        for optimizer in others:
            low, high = (view[: math.ceil(self.contrastive_share * len(rows))] for view in self.network.embed(block))
            contrastive = self._step(optimizer, contrastive_loss(low, high, self.temperature))

        logits, edge_loss = self.network.learn(block)
        label = label_loss(logits, lesson.targets[rows], lesson.weights[rows], lesson.flips[rows])
        self._step(label_optimizer, label + edge_loss)

        self._losses.append(torch.stack([contrastive, label.detach()]))
        with torch.no_grad():
            share = max(1 - self.averaging, 1 / self._batches_done)
            torch._foreach_lerp_(list(self.average.parameters()), list(self.network.parameters()), share)

    def batch_block(self, batch: Batch, memory: Tensor) -> Block:
        """What both steps run on: one sample and one gather of features serve the two."""
        return SampledBlock(batch.tree, self._features, memory, self.device)

    def _step(self, optimizer: Optimizer, loss: Tensor) -> Tensor:
        self.network.zero_grad()
        if isinstance(self.trainer.strategy, DDPStrategy):  # it waits for every gradient, in every backward pass
            loss = loss + 0 * sum(weight.flatten()[:1].sum() for weight in self.network.parameters())
        self.manual_backward(loss)
        optimizer.step()
        return loss.detach()

    @property
    def _batches_done(self) -> int:
        return self.global_step // len(self.trainer.optimizers)

    def on_train_start(self) -> None:
        features = self.inputs(self.plan.taught.graph)[1]
        self._features = features.to(sampling_device(self.device, features.nbytes))
        self.network.train()
        rates = (self.learning_rate, self.contrastive_rate)
        for optimizer, rate in zip(self.trainer.optimizers, rates, strict=False):  # a resumed run may change them
            optimizer.param_groups[0].update(lr=rate, weight_decay=self.weight_decay)
        self._stop_if_converged(self.current_epoch - 1)  # a run that had converged resumes to no more epochs

    @property
    def hops(self) -> int:
        return self.network.hops

    def seed_probability(self) -> Tensor:
        taught = self.plan.taught
        degree = torch.from_numpy(self.inputs(taught.graph)[0].degree)[taught.nodes]
        classes = (self.division.targets.mean(1) > 0.5).long()
        return seed_probability(degree, classes, self.division.trust.mean(1), self.sampler_strength)

    def _lesson(self) -> Lesson:
        """What this epoch teaches, from the latest division and survey."""
        if self._current is None:
            train, weights = self.plan.taught, self.division.trust
            memory, rates = torch.zeros(train.graph.num_nodes, self.network.memory_width), None
            if self.global_step:
                memory, rates = self.survey().memory, self.survey().rates
            if self.noise_correction:  # undo the sampler's bias, which the loss would mistake for noise
                weights = (1 / (len(train) * self.seed_probability())).float()[:, None]
            flips = (rates or FlipRates()).per_node(train.verified[:, None] | (self.division.sets == CONFIDENT))
            weights = weights * self.plan.learners
            targets, weights, flips = (values.to(self.device) for values in (self.division.targets, weights, flips))
            self._current = Lesson(targets, weights, flips, memory.to(self._features.device))
        return self._current

    def survey(self) -> Survey:
        """The exact pass that validation, selection and label division share."""
        if self._survey is None or self._survey.step != self.global_step:
            self._mean_losses()
            self._survey = take_survey(self, self.plan)
        return self._survey

    def _mean_losses(self) -> Tensor:
        losses = torch.stack(self._losses or [torch.zeros(2, device=self.device)]).mean(0)
        if not self.ranks.total(losses).isfinite().all():
            raise InputError(
                f"The loss is not finite in epoch {self.current_epoch}, so training stopped. Checkpoints of earlier "
                f"epochs are kept. Lower {option('model.learning_rate')}, "
                f"or use {option('trainer.precision', '32-true')}."
            )
        return losses / self.ranks.count

    def validation_step(self, part: Split) -> None:
        if self.trainer.state.fn != "fit":
            self.evaluate("val")
        elif not self.trainer.sanity_checking:
            self.record(self.survey().figures)
            self._keep_if_best()

    def _keep_if_best(self) -> None:
        if successor := self.selection.successor(self.survey().selection):
            self.selection = successor
            self.selected.load_state_dict(self.average.state_dict())

    def on_train_epoch_end(self) -> None:
        self._keep_if_best()
        contrastive, label = self._mean_losses().tolist()
        self.record({"loss/contrastive": contrastive, "loss/label": label})
        self._losses, self._current = [], None
        self._stop_if_converged(self.current_epoch)

    def _stop_if_converged(self, epoch: int) -> None:
        stale = epoch - self.selection.peak_epoch
        if self.patience is not None and stale >= MIN_PATIENCE_EPOCHS:
            self.trainer.should_stop |= stale * self.trainer.num_training_batches >= self.patience
