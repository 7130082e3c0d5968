"""How a SLURM job that is started again finds its own run: by a comment in the run's config.yaml."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

from nrgl_lightning.adapting import is_requeued
from nrgl_lightning.cli.run_folder import RUNS

DIGEST_LENGTH = 12  # enough to tell one job's commands apart


def job_comment(argv: Sequence[str]) -> str:
    """Return a YAML comment that names the SLURM job and this command of it, or nothing outside SLURM."""
    if "SLURM_JOB_ID" not in os.environ:
        return ""
    digest = hashlib.sha256(ascii(list(argv)).encode()).hexdigest()
    return f"{_job_prefix()} command {digest[:DIGEST_LENGTH]}.\n"


def requeued_folder(out: str | None, argv: Sequence[str]) -> Path | None:
    """Return the folder that this command wrote before its job was requeued, if there is one."""
    if not (is_requeued() and "SLURM_JOB_ID" in os.environ):
        return None
    if out is None:
        newest_first = sorted(RUNS.glob("*/config.yaml"), reverse=True)
        return _first_with(job_comment(argv).strip(), newest_first)
    return _first_with(_job_prefix(), [Path(out).expanduser() / "config.yaml"])


def _job_prefix() -> str:
    return f"# SLURM job {os.environ['SLURM_JOB_ID']},"


def _first_with(comment: str, configs: Sequence[Path]) -> Path | None:
    for config in configs:
        if config.is_file() and comment.encode() in config.read_bytes():
            return config.parent.absolute()
    return None
