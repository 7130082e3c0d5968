"""Making a Trainer that suits NRGL, with few words when it cannot be made."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import torch
from lightning import Trainer
from lightning.pytorch.callbacks import ProgressBar
from lightning.pytorch.plugins import TorchCheckpointIO
from lightning.pytorch.strategies.launchers import _MultiProcessingLauncher
from lightning.pytorch.utilities.exceptions import MisconfigurationException

from nrgl_lightning.adapting import ignore_hpc_checkpoints
from nrgl_lightning.callbacks.progress import EpochBar
from nrgl_lightning.errors import InputError, option, require
from nrgl_lightning.models.checkpoint import COMPRESSED, read_checkpoint
from nrgl_lightning.utils.files import atomic
from nrgl_lightning.utils.values import as_list

MAX_EPOCHS = 200  # a backstop, since training stops by itself
DEFAULTS: dict[str, Any] = {
    "devices": 1,
    "max_epochs": MAX_EPOCHS,
    "num_sanity_val_steps": 0,
    "enable_model_summary": False,
}


class AtomicCheckpointIO(TorchCheckpointIO):
    """Lightning's own saves go through the system's temporary folder, and a kill can cut them short."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        """Write a checkpoint. One that can resume training is private, since it holds a state for each label.

        With the `storage_options` COMPRESSED, it is smaller, and slower to write.
        """
        content = BytesIO()
        torch.save(checkpoint, content)
        with atomic(Path(path), private="optimizer_states" in checkpoint) as draft:
            if storage_options != COMPRESSED:
                draft.write_bytes(content.getbuffer())
                return
            with ZipFile(content) as plain, ZipFile(draft, "w", ZIP_DEFLATED) as compressed:
                for name in plain.namelist():
                    compressed.writestr(name, plain.read(name))

    def load_checkpoint(self, path: Any, map_location: Any = None, weights_only: bool | None = None) -> dict[str, Any]:
        return read_checkpoint(path)


def make_trainer(**options: Any) -> Trainer:
    """Make a Trainer with atomic checkpoints, and without Lightning's hints, which do not apply to these loaders."""
    _silence_hints()
    if options.get("accelerator", "auto") == "auto" and not torch.cuda.is_available():
        options["accelerator"] = "cpu"  # Apple's GPUs have neither float64 nor CSR products
    if options.get("accelerator") != "cpu" and options.get("deterministic") is None:
        options["deterministic"] = "warn"  # else a GPU sums in any order, and a seed would not fix the training
    _check_options(options)
    _require_gpus(options.get("accelerator", "auto"), options.get("devices", 1))

    plugins = [AtomicCheckpointIO(), *as_list(options.pop("plugins", None))]
    callbacks = as_list(options.pop("callbacks", None))
    has_bar = any(isinstance(callback, ProgressBar) for callback in callbacks)
    if options.get("enable_progress_bar") is not False and not has_bar:
        callbacks.append(EpochBar())
    with explained(ValueError, TypeError):
        trainer = Trainer(plugins=plugins, callbacks=callbacks, **{**DEFAULTS, **options})

    if isinstance(trainer.strategy.launcher, _MultiProcessingLauncher):
        raise InputError(
            f"{option('trainer.strategy')} names a strategy that spawns or forks, whose processes do not hand back "
            f"the record of the run. Use {option('trainer.strategy', 'ddp')}.",
            fix={"trainer.strategy": "ddp"},
        )
    ignore_hpc_checkpoints(trainer)
    return trainer


@contextmanager
def explained(*others: type[Exception]) -> Iterator[None]:
    """Turn Lightning's complaints about its options into an `InputError`."""
    complaints: tuple[type[Exception], ...] = (MisconfigurationException, *others)
    try:
        yield
    except complaints as error:
        raise InputError(f"The {option('trainer')} options do not work: {error}") from error


def _silence_hints() -> None:
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    warnings.filterwarnings(
        "ignore", message=".*(logging interval|LeafSpec|in eval mode|infer the batch indices|sync_dist)"
    )


def _check_options(options: dict[str, Any]) -> None:
    for name, unused in (("gradient_clip_val", None), ("accumulate_grad_batches", 1)):
        value = options.get(name, unused)
        require(value == unused, f"trainer.{name}", value, "none: Lightning offers it only for one optimiser")
    for name in ("max_epochs", "max_steps", "limit_train_batches", "limit_test_batches", "limit_predict_batches"):
        require(options.get(name) != 0, f"trainer.{name}", 0, "more than 0")
    precision = options.get("precision")
    known = str(precision or 32).removesuffix("-mixed") in ("32", "32-true", "16", "bf16")
    require(known, "trainer.precision", precision, "32-true, bf16-mixed or 16-mixed")


def _require_gpus(accelerator: object, devices: object) -> None:
    found = torch.cuda.device_count()
    if accelerator in ("auto", "gpu", "cuda") and str(devices).isdigit() and int(str(devices)) > found:
        fewer = f"{option('trainer.devices', found)}, or " if found else ""
        raise InputError(
            f"{devices} GPUs were asked for, and there are {found}. Use {fewer}{option('trainer.accelerator', 'cpu')}."
        )
