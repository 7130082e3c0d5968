"""Settings, brought into one shape."""

import json
from dataclasses import is_dataclass
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np


def plain(value: Any) -> Any:
    """Return `value` as lists, dicts, numbers and text, which is all that a checkpoint may hold beside tensors."""
    return json.loads(json.dumps(value, default=lambda array: array.tolist()))


def without_numpy(value: Any) -> Any:
    """Return `value` with its NumPy numbers and arrays, at any depth, as Python's numbers and lists."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, dict):
        return {without_numpy(key): without_numpy(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(without_numpy, value))
    return value


def as_list(value: Any) -> list[Any]:
    """Return a new list of callbacks, plugins or optimisers, of which Lightning takes none, one or a list."""
    if value is None:
        return []
    return list(value) if isinstance(value, list) else [value]


def revived(kind: Any, stored: Any) -> Any:
    """The inverse of `dataclasses.asdict` for the type `kind`, also after JSON has made lists of its tuples."""
    if stored is None:
        return None
    arguments = get_args(kind)
    if isinstance(kind, UnionType):
        return revived(arguments[0], stored)
    if is_dataclass(kind) and isinstance(kind, type):
        types = get_type_hints(kind)
        return kind(**{name: revived(types[name], value) for name, value in stored.items()})
    if get_origin(kind) is tuple:
        return tuple(revived(arguments[0], item) for item in stored)
    if get_origin(kind) is dict:
        return {key: revived(arguments[1], value) for key, value in stored.items()}
    return stored
