"""Settings, brought into one shape."""

import json
from typing import Any


def plain(value: Any) -> Any:
    """`value` as lists, dicts, numbers and text, which is all that a checkpoint may hold beside tensors."""
    return json.loads(json.dumps(value, default=lambda array: array.tolist()))


def as_list(value: Any) -> list[Any]:
    """Lightning takes and gives none, one or a list of callbacks, plugins and optimisers."""
    return [] if value is None else list(value) if isinstance(value, list) else [value]
