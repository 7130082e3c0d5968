"""Reading and writing checkpoints safely."""

from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import torch
from lightning.pytorch.plugins import TorchCheckpointIO

from nrgl_lightning.errors import InputError
from nrgl_lightning.utils.files import atomic

FORMAT_VERSION = 1


def read_checkpoint(path: Any) -> dict[str, Any]:
    """Load a checkpoint onto the CPU. Only tensors and plain values are unpickled."""
    try:
        with ZipFile(path) as archive:
            if archive.testzip() is not None:  # torch does not check the checksums
                raise BadZipFile
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Give a run's best.ckpt or last.ckpt.") from error
    except Exception as error:  # a damaged file fails in many ways
        raise InputError(f"{path}: is damaged, or is not a checkpoint. Copy it again, or train again.") from error
    check_version(checkpoint, str(path))
    return checkpoint


def check_version(checkpoint: object, origin: str) -> None:
    """Refuse a checkpoint that another program or a newer nrgl wrote."""
    version = checkpoint.get("nrgl_format") if isinstance(checkpoint, dict) else None
    if not isinstance(version, int):
        raise InputError(f"{origin}: was not written by nrgl. Give a run's best.ckpt or last.ckpt.")
    if version > FORMAT_VERSION:
        raise InputError(f"{origin}: has format {version}, and this nrgl reads up to {FORMAT_VERSION}. Upgrade nrgl.")


def write_tensors(content: object, path: Path) -> None:
    """Save with `torch.save`, through a temporary name in the same folder."""
    with atomic(path) as draft, draft.open("wb") as file:
        try:
            torch.save(content, file)
        except RuntimeError as error:  # how torch reports a full disk
            raise OSError(str(error).splitlines()[0]) from error


class AtomicCheckpointIO(TorchCheckpointIO):
    """Lightning's own saves go through the system's temporary folder, and a kill can cut them short."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        write_tensors(checkpoint, Path(path))

    def load_checkpoint(self, path: Any, map_location: Any = None, weights_only: bool | None = None) -> dict[str, Any]:
        return read_checkpoint(path)
