"""The file in which a `Scorer` keeps its state."""

from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor

from nrgl_lightning.errors import InputError
from nrgl_lightning.models.ensemble import Ensemble
from nrgl_lightning.utils.files import atomic

FORMAT_VERSION = 1


def write_state(path: Path, model: str, arrays: Mapping[str, Any]) -> None:
    """Write `arrays` with the `model_digest` of their model. Whatever happens, `path` holds a whole state."""
    with atomic(path) as draft, draft.open("wb") as file:
        np.savez(file, nrgl_scorer=FORMAT_VERSION, model=model, **arrays)


def read_state(path: Path, model: str) -> dict[str, np.ndarray]:
    """The inverse of `write_state`. Nothing is unpickled, and each array's checksum is checked."""
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            arrays = dict(archive)
        version = int(arrays["nrgl_scorer"])
        saved_with = str(arrays["model"])
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Give a file that Scorer.save wrote.") from error
    except Exception as error:  # a damaged file fails in many ways
        raise damaged(path) from error
    if version != FORMAT_VERSION:
        raise InputError(f"{path}: was saved by another version of nrgl. Start from the history instead.")
    if saved_with != model:
        raise InputError(f"{path}: was saved with another model. Give that checkpoint, or start from the history.")
    return arrays


def damaged(path: Path) -> InputError:
    """The error for a file that does not hold a whole state."""
    return InputError(f"{path}: is damaged, or is not a Scorer's state. Copy it again, or start from the history.")


def model_digest(ensemble: Ensemble) -> str:
    """A hash of the features and the members. A new threshold leaves it as it is."""
    state = ensemble.state()
    return sha256(_content([state["pipeline"], state["members"]])).hexdigest()


def _content(value: Any) -> bytes:
    if isinstance(value, Tensor):
        return sha256(value.cpu().numpy().tobytes()).digest()
    if isinstance(value, Mapping):
        # A model that was saved before columns had a `zone` keeps its digest.
        return _content([(name, each) for name, each in value.items() if name != "zone" or each is not None])
    if isinstance(value, list | tuple):
        return b"[%b]" % b",".join(map(_content, value))
    return ascii(value).encode()
