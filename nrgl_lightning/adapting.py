"""Changes that any Trainer needs to run NRGL safely.

Lightning has no public switch for these, so they set private attributes. Each has a test.
"""

import os
import signal
from types import FrameType
from typing import Any

import torch
from lightning import Trainer
from lightning.pytorch.accelerators import CPUAccelerator, MPSAccelerator
from lightning.pytorch.strategies.launchers import _MultiProcessingLauncher
from lightning.pytorch.utilities.exceptions import SIGTERMException

from nrgl_lightning.utils.ranks import RANKS

SIGTERM_STATUS = 128 + signal.SIGTERM  # what a shell reports for a terminated process


def adapt(trainer: Trainer) -> None:
    """Make all of the changes below. They must come before the Trainer picks a checkpoint or a device."""
    leave_apple_gpu(trainer)
    fail_on_sigterm(trainer)
    fail_together(trainer)
    resumes_requeued_job = trainer.state.fn == "fit" and is_requeued()
    if not resumes_requeued_job:
        ignore_hpc_checkpoints(trainer)


def is_requeued() -> bool:
    """Tell whether this process belongs to a SLURM job that has been started again."""
    return os.environ.get("SLURM_RESTART_COUNT", "0") not in ("", "0")


def leave_apple_gpu(trainer: Trainer) -> None:
    """Move a Trainer that chose Apple's GPU to the CPU, because that GPU has neither float64 nor CSR products."""
    if isinstance(trainer.accelerator, MPSAccelerator):
        strategy: Any = trainer.strategy  # always for a single device, with this accelerator
        strategy.accelerator = CPUAccelerator()
        strategy._root_device = torch.device("cpu")


def fail_on_sigterm(trainer: Trainer) -> None:
    """Make SIGTERM end the process at once, with status 143, and end the ranks that the process started.

    Lightning's own handler exits with status 0, and starts a broadcast that the other ranks may never join.
    """
    earlier_handler = signal.getsignal(signal.SIGTERM)

    def stop(number: int, frame: FrameType | None) -> None:
        if callable(earlier_handler):
            earlier_handler(number, frame)
        watched = getattr(trainer.strategy.launcher, "procs", [])
        while watched:  # Lightning kills this process if a rank that is still in the list fails
            watched.pop().kill()
        raise SIGTERMException(SIGTERM_STATUS)

    connector: Any = trainer._signal_connector
    connector._sigterm_notifier_fn = stop


def fail_together(trainer: Trainer) -> None:
    """Make an error that ends one rank end them all. Lightning leaves the others waiting for that rank."""
    strategy: Any = trainer.strategy
    if trainer.world_size == 1 or isinstance(strategy.launcher, _MultiProcessingLauncher):  # that one does it itself
        return
    RANKS.follow(trainer)

    def meet() -> None:
        type(strategy).setup_environment(strategy)
        RANKS.connect(torch.distributed.distributed_c10d._get_default_store(), trainer.global_rank, trainer.world_size)

    strategy.setup_environment = meet


def start_other_ranks(trainer: Trainer) -> None:
    """Start the ranks that `fit` would, so that they import torch while this one reads the data."""
    if trainer.strategy.launcher:
        fail_together(trainer)
        trainer.strategy.launcher.launch(fail_together, trainer)  # once more, to watch the processes that it made


def work_alone(trainer: Trainer) -> None:
    """Let a second Trainer run on one rank of several, on data that is prepared, from the model that it is given.

    Lightning would make it wait for the other ranks before it prepares the data.
    """
    connector: Any = trainer._data_connector
    connector.prepare_data = lambda: None
    ignore_hpc_checkpoints(trainer)


def ignore_hpc_checkpoints(trainer: Trainer) -> None:
    """Make a Trainer run the model that it is given, unless the caller names a checkpoint.

    Under SLURM, Lightning would load any `hpc_ckpt_*.ckpt` that lies in the current folder.
    """
    connector: Any = trainer._checkpoint_connector
    lightning_choice = type(connector)._parse_ckpt_path

    def choose(stage: str, ckpt_path: Any, model_provided: bool, model_connected: bool) -> Any:
        chosen = lightning_choice(connector, stage, ckpt_path, model_provided, model_connected)
        is_unasked = ckpt_path is None and chosen is not None and chosen == connector._hpc_resume_path
        return None if is_unasked else chosen

    connector._parse_ckpt_path = choose
