"""How the command prints: any text under any encoding, errors, and warnings."""

import io
import os
import sys
import threading
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from nrgl_lightning.errors import InputError
from nrgl_lightning.utils.files import lack_of_room

PACKAGE = Path(__file__).parents[1]


def leave_ascii_locale() -> None:
    """Start again in Python's UTF-8 mode if the locale is ASCII, which cannot hold other names or paths."""
    if sys.getfilesystemencoding() == "ascii":
        os.environ["PYTHONUTF8"] = "1"  # for the ranks that this process starts
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])


def escape_unprintable_text() -> None:
    """Make stdout print an escape for a character that its encoding lacks, as stderr does."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def error_text(error: InputError) -> str:
    """Return the message as one line for a log, or with its parts under one another for a terminal."""
    parts = error.lines if sys.stderr.isatty() else [str(error)]
    lines = [" ".join(part.split()) for part in parts]
    return "nrgl: error: " + "\n  ".join(lines)


@contextmanager
def plain_warnings() -> Iterator[None]:
    """Print this package's warnings as one line, without the file and the source line."""
    python_format = warnings.formatwarning
    python_show = warnings.showwarning

    def plain_format(message: Warning | str, category: type[Warning], *place: Any, **named: Any) -> str:
        if issubclass(category, UserWarning) and _warner().is_relative_to(PACKAGE):
            return f"Warning: {str(message).removeprefix('Warning: ')}\n"
        return python_format(message, category, *place, **named)

    def show(*warning: Any, **named: Any) -> None:
        warnings.formatwarning = plain_format  # set each time, since importing Lightning replaces it
        python_show(*warning, **named)

    warnings.showwarning = show
    try:
        yield
    finally:
        warnings.formatwarning = python_format
        warnings.showwarning = python_show


@contextmanager
def plain_full_disk() -> Iterator[None]:
    """Turn a full disk into one message. TensorBoard's thread would print a traceback before it hands the error on."""
    python_hook = threading.excepthook
    threading.excepthook = lambda failure: None if lack_of_room(failure.exc_value) else python_hook(failure)
    try:
        yield
    except OSError as error:
        if not (cause := lack_of_room(error)):
            raise
        what = error.filename or "The run's logs or the printed output"
        raise InputError(f"{what} cannot be written ({cause}). Free some space, or choose another place.") from error
    finally:
        threading.excepthook = python_hook


def _warner() -> Path:
    """Return the file that is calling `warnings.warn`. The warning itself names a caller, by its `stacklevel`."""
    files = [Path(frame.filename) for frame in traceback.extract_stack()]
    return next(file for file in reversed(files) if file != Path(__file__) and not file.stem.endswith("warnings"))
