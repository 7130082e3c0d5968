"""Reading checkpoints safely."""

from typing import Any
from zipfile import BadZipFile, ZipFile

import torch

from nrgl_lightning.errors import InputError
from nrgl_lightning.models.migration import from_format_1, from_format_2

FORMAT_VERSION = 3
MIGRATIONS = {1: from_format_1, 2: from_format_2}  # each leads straight to the current format
COMPRESSED = "compressed"  # as the `storage_options` of a Trainer's `save_checkpoint`
ENSEMBLE_KEY = "_extra_state"  # where torch keeps a module's state that is not a weight


def read_checkpoint(path: Any) -> dict[str, Any]:
    """Load a checkpoint onto the CPU, in the current format. Only tensors and plain values are unpickled."""
    try:
        with ZipFile(path) as archive:
            if archive.testzip() is not None:  # torch does not check the checksums
                raise BadZipFile
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Give a run's best.ckpt or last.ckpt.") from error
    except Exception as error:  # a damaged file fails in many ways
        raise InputError(f"{path}: is damaged, or is not a checkpoint. Copy it again, or train again.") from error
    return upgraded(checkpoint, str(path))


def upgraded(checkpoint: Any, origin: str) -> dict[str, Any]:
    """The checkpoint in the current format. One that another program or a newer nrgl wrote is refused."""
    version = checkpoint.get("nrgl_format") if isinstance(checkpoint, dict) else None
    if not isinstance(version, int) or version < min(MIGRATIONS):
        raise InputError(f"{origin}: was not written by nrgl. Give a run's best.ckpt or last.ckpt.")
    if version > FORMAT_VERSION:
        raise InputError(f"{origin}: has format {version}, and this nrgl reads up to {FORMAT_VERSION}. Upgrade nrgl.")
    if version == FORMAT_VERSION:
        return checkpoint
    return {**MIGRATIONS[version](checkpoint), "nrgl_format": FORMAT_VERSION}


def ensemble_state(checkpoint: dict[str, Any]) -> dict[str, Any]:
    """The part of a checkpoint that `Ensemble.from_state` reads."""
    return checkpoint["state_dict"][ENSEMBLE_KEY]
