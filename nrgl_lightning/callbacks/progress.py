"""How training shows its progress."""

import sys
from typing import Any

from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import TQDMProgressBar
from lightning.pytorch.callbacks.progress.tqdm_progress import Tqdm

COUNT = "val/anomalies"


class EpochBar(TQDMProgressBar):
    """A bar for training on a terminal, and a line per epoch in a log. Exact scoring is one step, with no bar."""

    def init_train_tqdm(self) -> Tqdm:
        return super().init_train_tqdm() if sys.stdout.isatty() else Tqdm(disable=True)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        super().on_train_epoch_end(trainer, pl_module)
        if self.is_enabled and not sys.stdout.isatty():
            metrics = self.get_metrics(trainer, pl_module)
            figures = [f"{name}={value:.{0 if name == COUNT else 3}f}" for name, value in metrics.items()]
            print(f"Epoch {trainer.current_epoch}:", *figures, flush=True)

    def get_metrics(self, trainer: Trainer, pl_module: LightningModule) -> dict[str, Any]:
        return {name: value for name, value in super().get_metrics(trainer, pl_module).items() if name != "v_num"}

    def init_validation_tqdm(self) -> Tqdm:
        return Tqdm(disable=True)

    init_test_tqdm = init_predict_tqdm = init_sanity_tqdm = init_validation_tqdm
