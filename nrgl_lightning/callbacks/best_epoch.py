"""Keeping the best epoch, and stopping."""

import math
from typing import Any

from lightning import Callback, LightningModule, Trainer

from nrgl_lightning.callbacks.learner import learner

MIN_PATIENCE_EPOCHS = 3


class BestEpoch(Callback):
    """Keeps the last epoch whose `val/score` is within the tolerance of the best, and stops when none improves.

    If the Trainer has an `EarlyStopping`, that alone decides when to stop.

    Args:
        patience: Stop after this many batches, and at least three epochs, without a better epoch. None never stops.
    """

    def __init__(self, patience: int | None = 40) -> None:
        self.patience = patience
        self.peak_epoch = -1
        self.val_score = -math.inf

    @property
    def state_key(self) -> str:
        return "best_epoch"

    def state_dict(self) -> dict[str, Any]:
        return {"peak_epoch": self.peak_epoch, "val_score": self.val_score}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.peak_epoch = state_dict["peak_epoch"]
        self.val_score = state_dict["val_score"]

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if learner(pl_module).best_epoch < 0 or not trainer.global_step:
            self.peak_epoch = -1
            self.val_score = -math.inf
        self._stop_if_converged(trainer, trainer.current_epoch - 1)  # a run that had converged resumes to no epochs

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if trainer.state.fn == "fit" and not trainer.sanity_checking:
            self._keep_if_best(trainer, pl_module)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._keep_if_best(trainer, pl_module)
        self._stop_if_converged(trainer, trainer.current_epoch)

    def _keep_if_best(self, trainer: Trainer, pl_module: LightningModule) -> None:
        model = learner(pl_module)
        evaluation = model.evaluation()
        if evaluation.val_score > self.val_score - evaluation.tolerance:
            model.keep_epoch()
        if evaluation.val_score > self.val_score:
            self.peak_epoch = trainer.current_epoch
            self.val_score = evaluation.val_score

    def _stop_if_converged(self, trainer: Trainer, epoch: int) -> None:
        if self.patience is None or trainer.early_stopping_callbacks:
            return
        stale = epoch - self.peak_epoch
        if stale >= MIN_PATIENCE_EPOCHS and stale * trainer.num_training_batches >= self.patience:
            trainer.should_stop = True
