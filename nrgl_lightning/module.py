"""NRGL's training: a contrastive step and a label step in turn, and a choice of the best epoch."""

from typing import Any, Literal

import torch
from lightning import Callback
from torch import Tensor
from torch.optim import AdamW, Optimizer

from nrgl_lightning.callbacks.division import LabelDivision
from nrgl_lightning.callbacks.thresholds import ConfidenceThreshold, PercentileThreshold
from nrgl_lightning.data.schema import Schema
from nrgl_lightning.detector import Detector, Selection
from nrgl_lightning.errors import InputError, require
from nrgl_lightning.labels.calibration import Calibration, calibrate
from nrgl_lightning.labels.division import Division
from nrgl_lightning.labels.parts import Part
from nrgl_lightning.metrics import best_threshold, detection_metrics
from nrgl_lightning.nn.component import plain
from nrgl_lightning.nn.encoder import Encoder, StandardEncoder
from nrgl_lightning.nn.losses import contrastive_loss, label_loss
from nrgl_lightning.nn.network import Network
from nrgl_lightning.nn.paper import PaperNetwork
from nrgl_lightning.sampling.block import SampledBlock
from nrgl_lightning.sampling.loaders import Batch, sampling_device
from nrgl_lightning.sampling.seeds import seed_probability


class NRGL(Detector):
    """Anomaly detection on a graph with noisy labels."""

    def __init__(
        self,
        network: Network | None = None,
        encoder: Encoder | None = None,
        *,
        learning_rate: float = 0.01,
        contrastive_rate: float = 0.01,
        weight_decay: float = 0.0,
        temperature: float = 0.5,
        averaging: float = 0.0,
        structure_augmentation: bool = True,
        label_division: bool = True,
        noise_correction: bool = False,
        patience: int | None = None,
        threshold: float | None = None,
    ) -> None:
        network, encoder = network or PaperNetwork(), encoder or StandardEncoder()
        super().__init__(network, encoder, noise_correction, threshold)
        require(threshold is None or 0 <= threshold <= 1, "model.threshold", threshold, "a score from 0 to 1")
        self.save_hyperparameters(ignore=["network", "encoder"], logger=False)
        self.hparams.update(
            plain({**self.hparams, "network": network.describe(), "encoder": encoder.describe()})
        )
        self.automatic_optimization = False
        self.learning_rate, self.weight_decay, self.averaging = learning_rate, weight_decay, averaging
        self.contrastive_rate = contrastive_rate if structure_augmentation else 0.0
        self.temperature, self.label_division, self.patience = temperature, label_division, patience
        self.structure_augmentation = structure_augmentation
        self._losses: list[Tensor] = []
        self._held_out: tuple[int, Tensor] | None = None

    def build(self, schema: Schema, statistics: Any) -> None:
        super().build(schema, statistics)
        for network in (self.network, self.average, self.selected):
            network.learned_edges = self.structure_augmentation

    def setup(self, stage: str) -> None:
        if stage != "fit":
            return
        data, train = self.datamodule, self.datamodule.parts["train"]
        if self.schema is None:
            schema = Schema.of(train.graph)
            self.build(
                schema, self.blueprint[1].measure(schema.conform(train.graph), train.nodes, train.labels)
            )
        if self.fingerprint != data.fingerprint:
            self.selection, self.fingerprint, self.data_settings = (
                Selection(),
                data.fingerprint,
                data.settings(),
            )
        self.division = Division.all_clean(train.labels)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_load_checkpoint(checkpoint)
        if self._trainer and self.trainer.state.fn == "fit":
            if "optimizer_states" not in checkpoint:
                raise InputError("This checkpoint holds only the model. Resume from the run's last.ckpt.")
            if checkpoint["state_dict"]["_extra_state"]["fingerprint"] != self.fingerprint:
                raise InputError(
                    "The data, split or labels are not the checkpoint's. Restore them, or start a new run."
                )

    def configure_callbacks(self) -> list[Callback]:
        """The built-in callbacks, except those of which the Trainer already has a subclass."""
        present: list[Callback] = getattr(self.trainer, "callbacks", [])
        kinds = (PercentileThreshold, ConfidenceThreshold, LabelDivision)
        return [kind() for kind in kinds if not any(isinstance(callback, kind) for callback in present)]

    def configure_optimizers(self) -> list[Optimizer]:
        groups = [(self.network.parameters(), self.learning_rate)]
        if self.contrastive_rate:
            groups.append((self.network.contrastive_parameters(), self.contrastive_rate))
        return [
            AdamW(list(weights), rate, weight_decay=self.weight_decay, fused=True) for weights, rate in groups
        ]

    @property
    def hops(self) -> int:
        return self.network.hops

    def seed_probability(self) -> Tensor:
        train = self.datamodule.parts["train"]
        degree = torch.from_numpy(self.inputs(train.graph)[0].degree)[train.nodes]
        return seed_probability(degree, self.division.targets, self.division.trust)

    def on_train_start(self) -> None:
        features = self.inputs(self.datamodule.parts["train"].graph)[1]
        self._features = features.to(sampling_device(self.device, features.nbytes))
        self.network.train()

    def training_step(self, batch: Batch, batch_idx: int) -> None:
        torch.manual_seed(batch.seed)
        if batch_idx == 0 or not self._losses:
            self._targets, self._trust = (
                self.division.targets.to(self.device),
                self.division.trust.to(self.device),
            )
        block, rows = SampledBlock(batch.tree, self._features, self.device), batch.rows.to(self.device)
        contrastive = torch.zeros((), device=self.device)
        if self.contrastive_rate:
            contrastive = self._step(1, contrastive_loss(*self.network.embed(block), self.temperature))
        label = self._step(0, label_loss(self.network(block)[..., 0], self._targets[rows], self._trust[rows]))
        self._losses.append(torch.stack([contrastive, label]))
        with torch.no_grad():
            torch._foreach_lerp_(
                list(self.average.parameters()), list(self.network.parameters()), 1 - self.averaging
            )

    def _step(self, index: int, loss: Tensor) -> Tensor:
        optimizer = self.trainer.strategy._lightning_optimizers[index]
        self.network.zero_grad()
        if self.trainer.world_size > 1:  # DDP waits for a gradient of every parameter, in every backward pass
            loss = loss + 0 * sum(weight.flatten()[:1].sum() for weight in self.network.parameters())
        self.manual_backward(loss)
        optimizer.step()
        return loss.detach()

    def _check_losses(self) -> Tensor:
        losses = self.ranks.total(torch.stack(self._losses).mean(0)) / self.ranks.count
        if not losses.isfinite().all():
            raise InputError(
                f"The loss is not finite in epoch {self.current_epoch}, so training stopped. Checkpoints of earlier "
                "epochs are kept. Lower --model.learning_rate, or use --trainer.precision 32-true."
            )
        return losses

    def held_out_logits(self) -> Tensor:
        if self._held_out is None or self._held_out[0] != self.global_step:
            train = self.datamodule.parts["train"]
            self._held_out = (
                self.global_step,
                self.exact(self.average, train.graph, train.nodes, self.ranks).mean(2),
            )
        return self._held_out[1]

    def validation_step(self, part: Part) -> None:
        if self.trainer.state.fn != "fit":
            self.evaluate(part, "val")
        elif not self.trainer.sanity_checking:
            self._check_losses()
            self._select(part)

    def _select(self, part: Part) -> None:
        views = self.exact(self.average, part.graph, part.nodes, self.ranks).mean(2)
        logits = self.average.decide(views)
        calibration = calibrate(logits, part.labels)
        scores = Calibration().anomaly(logits)
        threshold = best_threshold(scores, part.labels)
        metrics = detection_metrics(scores, part.labels, threshold)
        self.record({f"val/{name}": value for name, value in metrics.items()})
        if metrics["auroc"] > self.selection.merit:
            prevalence = float(calibration.anomaly(logits).mean())
            self.selection = Selection(
                self.current_epoch, metrics["auroc"], threshold, prevalence, calibration
            )
            self.selected.load_state_dict(self.average.state_dict())

    def on_train_epoch_end(self) -> None:
        contrastive, label = self._check_losses().tolist()
        self.record({"loss/contrastive": contrastive, "loss/label": label})
        self._losses.clear()
