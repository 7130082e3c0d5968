"""Naming classes in a checkpoint, and finding them again."""

from importlib import import_module
from typing import TypeVar

from nrgl_lightning.errors import InputError

T = TypeVar("T")


def class_path(kind: type) -> str:
    """The class's module and name."""
    return f"{kind.__module__}.{kind.__qualname__}"


def import_class(path: str, base: type[T]) -> type[T]:
    """The subclass of `base` at `path`. A checkpoint can make nothing else."""
    module, _, name = path.rpartition(".")
    try:
        found = getattr(import_module(module), name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"The checkpoint needs the class {path} ({error}). Install its module, or run from its folder."
        ) from error
    if not (isinstance(found, type) and base in found.__mro__):
        raise InputError(f"The checkpoint names {path}, which is no {base.__name__}. Train it again.")
    return found
