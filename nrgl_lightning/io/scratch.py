"""A folder for temporary files, and the message for one that has no room."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from nrgl_lightning.errors import InputError
from nrgl_lightning.utils.files import lack_of_room

SPILL_LIMIT = "max_temp_directory_size"  # DuckDB names this setting when its spill would fill the disk
REMEDY = "Free some space there, or name another folder in the environment variable TMPDIR."


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Yield a private folder that is removed afterwards. The block must write nowhere else but through `atomic`."""
    try:
        folder = TemporaryDirectory(prefix="nrgl-")
    except OSError as error:
        raise InputError(f"No temporary folder can be made ({error}). {REMEDY}") from error
    with folder:
        try:
            yield Path(folder.name)
        except Exception as error:
            if isinstance(error, InputError) or not (cause := shortage(error)):
                raise
            place = Path(folder.name).parent
            raise InputError(f"{place}: the temporary folder cannot be written ({cause}). {REMEDY}") from error


def shortage(error: Exception) -> str | None:
    """The cause, if `error` says that a scratch folder has no room. Code that explains other errors lets these pass."""
    return "the data does not fit in it" if SPILL_LIMIT in str(error) else lack_of_room(error)
