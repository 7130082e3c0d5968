"""A folder for temporary files, and the message for one that has no room."""

import os
import shutil
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp

from nrgl_lightning.errors import InputError
from nrgl_lightning.utils.files import lack_of_room

SPILL_LIMIT = "max_temp_directory_size"  # DuckDB names this setting when its spill would fill the disk
REMEDY = "Free some space there, or name another folder in the environment variable TMPDIR."


class LastingFolder:
    """A private temporary folder, which goes when this object or its process does. A copy only refers to it."""

    def __init__(self) -> None:
        try:
            self.path = Path(mkdtemp(prefix="nrgl-"))
        except OSError as error:
            raise InputError(f"No temporary folder can be made ({error}). {REMEDY}") from error
        self.remove = weakref.finalize(self, _remove, self.path, os.getpid())

    def __getstate__(self) -> dict[str, Path]:
        return {"path": self.path}

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Say so if the block finds no room. It must write nowhere else but through `atomic`."""
        try:
            yield
        except Exception as error:
            if isinstance(error, InputError) or not (cause := shortage(error)):
                raise
            place = self.path.parent
            raise InputError(f"{place}: the temporary folder cannot be written ({cause}). {REMEDY}") from error


def _remove(path: Path, owner: int) -> None:
    if os.getpid() == owner:  # a forked process shares the folder
        shutil.rmtree(path, ignore_errors=True)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Yield a `LastingFolder` that is `explained`, and is removed afterwards."""
    folder = LastingFolder()
    try:
        with folder.explained():
            yield folder.path
    finally:
        folder.remove()


def shortage(error: Exception) -> str | None:
    """The cause, if `error` says that a scratch folder has no room. Code that explains other errors lets these pass."""
    return "the data does not fit in it" if SPILL_LIMIT in str(error) else lack_of_room(error)
