"""Writing files so that a failure, a kill or a second writer never leaves half of one."""

import errno
import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from nrgl_lightning.errors import InputError, option

LOCK_FILE = ".nrgl.lock"
PRIVATE = 0o600
USUAL = 0o666  # which the umask narrows
# A draft repeats this many last characters of the file's name, since writers tell a format by its extension.
NAME_END = 32
NO_ROOM = tuple(map(os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)))

_removed: dict[Path, os.stat_result] = {}  # what `remove_for_now` took away, until it is written again


@contextmanager
def atomic(path: Path, private: bool = True) -> Iterator[Path]:
    """Yield an empty draft beside `path`, and move it into place, synced to the disk, if the block succeeds.

    A file that is replaced keeps its mode, and its owner and group where the system allows. A link is followed.

    Args:
        path: The file to write.
        private: Whether only its owner may read a new file, as befits ids and rows. Otherwise the umask decides.
    """
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{secrets.token_hex(8)}.{path.name[-NAME_END:]}")
    try:
        replaced = _replaced(path) or _removed.pop(target, None)
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.touch(PRIVATE if private or replaced else USUAL, exist_ok=False)
        try:
            yield draft
            _sync(draft, os.O_WRONLY)
            if replaced:
                _inherit(draft, replaced)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise unwritable(path, error) from error
    with suppress(OSError):  # the file is in place, and not every system can sync a folder
        _sync(target.parent, os.O_RDONLY)


def write_text(path: Path, text: str, private: bool = False) -> None:
    """Replace `path` with UTF-8 text, as `atomic` does."""
    with atomic(path, private) as draft:
        draft.write_text(text, encoding="utf-8")


@contextmanager
def locked(folder: Path, holder: str = "nrgl fit or backtest", name: str = "out") -> Iterator[None]:
    """Make a folder, and take the system's lock on a file in it. The lock ends with the process, however that ends.

    A refusal names the likely `holder` of the lock, and the option `name` that gave the folder.
    """
    lock = FileLock(folder / LOCK_FILE, timeout=0, thread_local=False)
    remedy = f"choose another {option(name)}."
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout as error:
        raise InputError(f"{folder}: another {holder} is writing there. Wait for it, or {remedy}") from error
    except OSError as error:
        raise InputError(f"{folder}: cannot be written ({error.strerror}). {remedy.capitalize()}") from error
    try:
        yield
    finally:
        with suppress(OSError):  # Windows cannot remove an open file, and filelock does it there
            (folder / LOCK_FILE).unlink()
        lock.release()


def remove_for_now(path: Path) -> None:
    """Remove any file at `path`. If this process writes it again, that counts as replacing it."""
    target = Path(os.path.realpath(path))
    if status := _replaced(path):
        _removed[target] = status
        target.unlink()


def unwritable(place: object, error: OSError) -> InputError:
    """The error for a write that the system refused."""
    shortage = lack_of_room(error)
    remedy = "Free some space, or choose another place." if shortage else "Choose another place."
    return InputError(f"{place}: cannot be written ({shortage or error.strerror or error}). {remedy}")


def lack_of_room(error: BaseException | None) -> str | None:
    """The system's words for a full disk or quota, if `error` has them. Libraries pass on the words, not the code."""
    return next((words for words in NO_ROOM if words in str(error)), None)


def _replaced(path: Path) -> os.stat_result | None:
    """The status of the file at `path`, if there is one. A device or a pipe must never be replaced."""
    if not path.exists():
        return None
    if not path.is_file():
        raise InputError(f"{path}: exists, and is not a regular file. Choose another place.")
    return path.stat()


def _inherit(draft: Path, replaced: os.stat_result) -> None:
    """Give the draft the group, owner and mode of the file that it replaces. Some disks and users cannot set them."""
    if os.name == "posix":
        with suppress(OSError):
            os.chown(draft, -1, replaced.st_gid)
            os.chown(draft, replaced.st_uid, -1)
    with suppress(OSError):
        draft.chmod(stat.S_IMODE(replaced.st_mode))


def _sync(path: Path, access: int) -> None:
    descriptor = os.open(path, access)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
