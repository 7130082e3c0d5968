"""This process's place among the ranks that torchrun, srun or Lightning started."""

import os

from nrgl_lightning.errors import InputError, option
from nrgl_lightning.utils.ranks import RANKS


def is_first_on_machine() -> bool:
    """Tell whether this process is the first rank on its machine."""
    return os.environ.get("LOCAL_RANK", os.environ.get("SLURM_LOCALID", "0")) == "0"


def is_first() -> bool:
    """Tell whether this process is the first rank of all, for a command that has no Trainer to ask."""
    return os.environ.get("RANK", os.environ.get("SLURM_PROCID", "0")) == "0"


def is_launched() -> bool:
    """Tell whether torchrun or srun may have started this process as one of several."""
    return "TORCHELASTIC_RUN_ID" in os.environ or _slurm_tasks() > 1


def meet_torchrun_ranks() -> None:
    """Connect to torchrun's own store, so that an error ends all ranks even before they have a process group."""
    if os.environ.get("TORCHELASTIC_USE_AGENT_STORE") == "True":
        from torch.distributed import rendezvous

        RANKS.connect(*next(rendezvous("env://")))


def follow_launcher(devices: object, num_nodes: int) -> tuple[object, int]:
    """Return the Trainer's `devices` and `num_nodes`: the launcher's if there is one, else those given."""
    if "TORCHELASTIC_RUN_ID" in os.environ:
        ranks = int(os.environ["WORLD_SIZE"])
        machines = ranks // int(os.environ.get("LOCAL_WORLD_SIZE", ranks))
    elif _slurm_tasks() > 1 and _is_batch_script():
        del os.environ["SLURM_NTASKS"]  # else Lightning would wait for tasks that only srun starts
        return devices, num_nodes
    elif _slurm_tasks() > 1:
        ranks = _slurm_tasks()
        machines = int(os.environ.get("SLURM_NNODES", 1))
        os.environ.setdefault("SLURM_NTASKS_PER_NODE", str(ranks // machines))  # Lightning insists on it
    else:
        return devices, num_nodes

    if ranks % machines:
        raise InputError(f"{ranks} processes were started on {machines} machines. Start equally many on each.")
    per_machine = ranks // machines
    if str(devices) in ("1", "auto"):
        devices = per_machine
    is_other_count = str(devices).isdigit() and int(str(devices)) != per_machine
    if is_other_count or num_nodes not in (1, machines):
        raise InputError(
            f"{ranks} processes were started, but the options ask for {devices} on each of {num_nodes} machines. "
            f"Use {option('trainer.devices', per_machine)} {option('trainer.num_nodes', machines)}."
        )
    return devices, machines


def _slurm_tasks() -> int:
    """Return the job's number of tasks, or 1 in an interactive shell, where Lightning ignores SLURM too."""
    is_interactive = os.environ.get("SLURM_JOB_NAME") in ("bash", "interactive")
    return 1 if is_interactive else int(os.environ.get("SLURM_NTASKS", 1))


def _is_batch_script() -> bool:
    """Tell whether the script of sbatch ran this command itself, without srun."""
    return os.environ.get("ENVIRONMENT") == "BATCH" and "SLURM_STEP_ID" not in os.environ
