"""A run's folder: its settings, checkpoints and figures."""

import json
import math
import os
from datetime import datetime
from pathlib import Path
from typing import Any, cast

import yaml
from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint

from nrgl_lightning.detector import Detector
from nrgl_lightning.errors import InputError
from nrgl_lightning.files import write_text

RUN_FILES = ("best.ckpt", "last.ckpt", "metrics.json", "report.html")
HEADER = "# The options of this run of nrgl fit.\n"
RESUMED = ("max_epochs", "min_epochs", "max_steps", "limit_train_batches", "precision", "devices")


def choose_folder(out: str | None, resume: str | None) -> Path:
    """`out`, else the folder of the run being resumed, else a new one under runs/. Never another run's."""
    resumed = Path(resume).absolute().parent if resume else None
    if out is None:
        return resumed or Path("runs", f"{datetime.now():%Y%m%d-%H%M%S-%f}"[:-3]).absolute()
    folder = Path(out).expanduser().absolute()
    if not (resumed and folder.resolve() == resumed.resolve()) and any((folder / n).exists() for n in RUN_FILES):
        raise InputError(
            f"{out}: already holds a run. Choose another --out, or resume with --ckpt_path {out}/last.ckpt."
        )
    config = folder / "config.yaml"
    if config.is_file() and not config.read_bytes().startswith(HEADER.encode().strip()):
        raise InputError(
            f"{out}: holds a config.yaml that is not a run's, and would be replaced. Choose another --out."
        )
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    if not (existing.is_dir() and os.access(existing, os.W_OK)):
        raise InputError(f"{existing}: is not a folder that can be written to. Choose another --out.")
    return folder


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
    """Writes `config.yaml` at the start, `last.ckpt` after each epoch, and `best.ckpt` after each better one."""

    def __init__(self, folder: Path, config: str) -> None:
        super().__init__()
        self.folder, self.config = folder, config
        self._written: int | None = None

    def on_save_checkpoint(self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]) -> None:
        """Resuming needs the schedules and limits of training too."""
        options = yaml.safe_load(self.config)
        options["trainer"] = {name: options["trainer"][name] for name in RESUMED if name in options["trainer"]}
        checkpoint["options"] = {name: options[name] for name in ("percentile", "confidence", "trainer")}

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if trainer.is_global_zero:
            write_text(self.folder / "config.yaml", HEADER + self.config)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        super().on_train_epoch_end(trainer, pl_module)
        self._save(trainer, cast(Detector, pl_module))

    def on_fit_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self._written is None:  # resumed with no epoch left to run
            self.on_train_start(trainer, pl_module)
        if self._written != cast(Detector, pl_module).selection.epoch:
            self._save(trainer, cast(Detector, pl_module))

    def _save(self, trainer: Trainer, model: Detector) -> None:
        if model.selection.epoch >= 0 and model.selection.epoch != self._written:
            trainer.save_checkpoint(self.folder / "best.ckpt", weights_only=True)
            self._written = model.selection.epoch
        trainer.save_checkpoint(self.folder / "last.ckpt", weights_only=False)


def as_json(figures: dict[str, float]) -> str:
    """Strict JSON, where a figure that is not a number is null."""
    return json.dumps({name: value if math.isfinite(value) else None for name, value in figures.items()}, indent=2)
