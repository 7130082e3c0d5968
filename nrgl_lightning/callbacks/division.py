"""Label division, once an epoch."""

from dataclasses import asdict
from typing import Any

from lightning import Callback, LightningModule, Trainer
from torch import Tensor

from nrgl_lightning.callbacks.learner import learner
from nrgl_lightning.callbacks.thresholds import ConfidenceThreshold, PercentileThreshold, find_callback
from nrgl_lightning.data.splits import Split
from nrgl_lightning.labels.division import Division, divide
from nrgl_lightning.labels.noise import FlipRates


class LabelDivision(Callback):
    """Turns the two views' predictions into the targets and weights of the next epoch. Override `divide`.

    Each fold's model divides the labels for itself. Another's corrections would pass on what that one learned from
    the labels that this one holds out.
    """

    division: Division | None = None  # None until the first epoch has ended

    def divide(
        self, logits: Tensor, labels: Split, percentile: float, confidence: float, rates: FlipRates | None
    ) -> Division:
        """Divide `labels` [n] by one fold's `logits` [n, 2]. `rates` is None unless the model allows for noise."""
        return divide(logits, labels, percentile, confidence, rates)

    @property
    def state_key(self) -> str:
        return "label_division"

    def state_dict(self) -> dict[str, Any]:
        return asdict(self.division) if self.division else {}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.division = Division(**{name: values.cpu() for name, values in state_dict.items()})

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if learner(pl_module).best_epoch < 0 or not trainer.global_step:
            self.division = None

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        model = learner(pl_module)
        evaluation = model.evaluation()
        labels = model.folds.fit_split
        percentile = find_callback(trainer, PercentileThreshold).after_epoch(trainer.current_epoch)
        confidence = find_callback(trainer, ConfidenceThreshold).after_epoch(trainer.current_epoch)
        rates = evaluation.noise.rates(labels) if evaluation.noise else None
        by_fold = [self.divide(views, labels, percentile, confidence, rates) for views in evaluation.logits.unbind(2)]
        self.division = Division.join(by_fold)
