"""Choosing the folder of `nrgl fit`, and holding it against other runs."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from shutil import rmtree

from nrgl_lightning.callbacks.run_folder import HEADER, RUN_FILES, RunFolder
from nrgl_lightning.cli.outputs import REMEDY, refuse_input
from nrgl_lightning.errors import InputError, option
from nrgl_lightning.utils.files import locked

RUNS = Path("runs")
CHECKPOINTS = ("best.ckpt", "last.ckpt")
CSV_LOGS = "logs"
TENSORBOARD_LOGS = "tensorboard"


def choose_folder(out: str | None, resume: str | None) -> Path:
    """Return `out`, else the folder of the run that is resumed, else a new one under runs/."""
    if out is not None:
        return Path(out).expanduser().absolute()
    if resume is not None:
        return Path(resume).absolute().parent
    to_milliseconds = f"{datetime.now():%Y%m%d-%H%M%S-%f}"[:-3]
    return (RUNS / to_milliseconds).absolute()


def resumes_in(folder: Path, resume: str | None) -> bool:
    """Tell whether the checkpoint that is resumed lies in `folder`."""
    return resume is not None and Path(resume).parent.resolve() == folder.resolve()


def check_folder(folder: Path, resume: str | None, inputs: Sequence[Path], overwrite: bool) -> None:
    """Refuse a folder in which a run would replace another run, or the user's own files."""
    refuse_input(folder / CSV_LOGS / "version_0" / "metrics.csv", inputs)
    config = folder / "config.yaml"
    has_own_config = config.is_file() and config.read_bytes().startswith(HEADER.strip().encode())
    own_files = {"config.yaml"} if has_own_config else set()
    if resumes_in(folder, resume):
        own_files.update(RUN_FILES if has_own_config else CHECKPOINTS)

    for name in (*RUN_FILES, "config.yaml"):
        path = folder / name
        if name in own_files or not path.exists():
            continue
        if path.is_dir():
            raise InputError(f"{path}: is a folder, where a run writes a file. Choose another --out.")
        if overwrite:
            refuse_input(path, inputs)
        elif (folder / "last.ckpt").exists() and not resumes_in(folder, resume):
            raise InputError(
                f"{folder}: already holds a run. Choose another --out, add --overwrite, "
                f"or resume with {option('ckpt_path', str(folder / 'last.ckpt'))}."
            )
        else:
            raise InputError(f"{folder}: holds a {name} that is not this run's, and would be replaced. {REMEDY}")
    for name in (CSV_LOGS, TENSORBOARD_LOGS):
        if (folder / name).is_file():
            raise InputError(f"{folder / name}: is a file, where a run keeps a folder. Choose another --out.")


@contextmanager
def hold_folder(writer: RunFolder) -> Iterator[None]:
    """Make and lock the run's folder. If training never starts, remove whatever was made for it."""
    folder = writer.folder
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    if not (existing.is_dir() and os.access(existing, os.W_OK)):
        raise InputError(f"{existing}: is not a folder that can be written to. Choose another --out.")
    paths = (folder / CSV_LOGS, folder / TENSORBOARD_LOGS, folder, *folder.parents)
    new_folders = [path for path in paths if not path.exists()]

    with _removed_unless_started(writer, new_folders), locked(folder):
        earlier_logs = _logs(folder)
        try:
            yield
        finally:
            for log in () if writer.started else _logs(folder) - earlier_logs:
                rmtree(log, ignore_errors=True)


@contextmanager
def _removed_unless_started(writer: RunFolder, folders: Sequence[Path]) -> Iterator[None]:
    try:
        yield
    finally:
        for path in () if writer.started else folders:
            with suppress(OSError):
                path.rmdir()


def _logs(folder: Path) -> set[Path]:
    return {*folder.glob(f"{CSV_LOGS}/version_*"), *folder.glob(f"{TENSORBOARD_LOGS}/version_*")}
