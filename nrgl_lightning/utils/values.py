"""Settings, brought into one shape."""

import json
from typing import Any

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
