"""What a run writes into its folder: its settings, checkpoints and figures."""

from functools import cached_property
from pathlib import Path
from typing import Any

import yaml
from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint

from nrgl_lightning.callbacks.learner import learner
from nrgl_lightning.models.checkpoint import COMPRESSED
from nrgl_lightning.utils.files import remove_for_now, write_text

RUN_FILES = ("best.ckpt", "last.ckpt", "metrics.json", "importance.json", "report.html")
HEADER = "# The options of this run of nrgl fit.\n"
RESUMED = ("max_epochs", "min_epochs", "max_steps", "limit_train_batches", "precision", "devices")
RESUMED_GROUPS = ("percentile", "confidence", "trainer", "alerts_per_day", "cost_per_review")


class EpochLog(Checkpoint):
    """Keeps everything that was logged, epoch by epoch. As a `Checkpoint`, it runs after the other callbacks."""

    def __init__(self) -> None:
        self.epochs: list[dict[str, float]] = []

    def state_dict(self) -> dict[str, Any]:
        return {"epochs": self.epochs}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.epochs = state_dict["epochs"]

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.epochs.append({name: float(value) for name, value in trainer.callback_metrics.items()})


class RunFolder(EpochLog):
    """Writes `config.yaml` at the start, `last.ckpt` after each epoch, and `best.ckpt` after each better one.

    After a split by time, it writes both checkpoints once more.

    Args:
        folder: The run's folder. All ranks take the first rank's.
        config: The run's options, as YAML.
        replaces: Whether to remove an earlier run's files when training starts.
    """

    def __init__(self, folder: Path, config: str, replaces: bool = False) -> None:
        super().__init__()
        self.folder = folder
        self.config = config
        self.replaces = replaces
        self.started = False
        self._best_epoch_written: int | None = None

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        self.folder = Path(trainer.strategy.broadcast(str(self.folder)))

    def on_save_checkpoint(self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]) -> None:
        """Add the schedules and limits of training, which resuming needs too."""
        checkpoint["options"] = self._resumed_options

    @cached_property
    def _resumed_options(self) -> dict[str, Any]:
        options = yaml.safe_load(self.config)
        options["trainer"] = {name: options["trainer"][name] for name in RESUMED if name in options["trainer"]}
        return {name: options[name] for name in RESUMED_GROUPS if name in options}

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if trainer.is_global_zero:
            if self.replaces:
                for name in RUN_FILES:
                    remove_for_now(self.folder / name)
            write_text(self.folder / "config.yaml", HEADER + self.config)
        self.started = True

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        super().on_train_epoch_end(trainer, pl_module)
        self._save(trainer, learner(pl_module).best_epoch)

    def on_fit_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        model = learner(pl_module)
        if not self.started:  # the run was resumed with no epoch left
            self.on_train_start(trainer, pl_module)
        if model.ensemble.backtest or model.ensemble.expectation:  # those came after the last epoch
            self._best_epoch_written = None
        if self._best_epoch_written != model.best_epoch:
            self._save(trainer, model.best_epoch, COMPRESSED)

    def _save(self, trainer: Trainer, best_epoch: int, storage: str | None = None) -> None:
        # last.ckpt comes first: a run that stops between the two can make best.ckpt from it.
        trainer.save_checkpoint(self.folder / "last.ckpt", weights_only=False)
        if best_epoch >= 0 and best_epoch != self._best_epoch_written:
            trainer.save_checkpoint(self.folder / "best.ckpt", weights_only=True, storage_options=storage)
            self._best_epoch_written = best_epoch
