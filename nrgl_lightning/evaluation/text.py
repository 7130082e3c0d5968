"""Figures as text."""

import json
import math
from collections.abc import Mapping
from typing import Any

SHOWN_DECIMALS = 4


def as_json(figures: Mapping[str, Any], decimals: int | None = None) -> str:
    """Strict JSON, where a figure that is not a number is null. A figure shares its line with its range.

    For a terminal, the measured figures can be rounded to so many `decimals`.
    """
    lines: list[str] = []
    for name, value in figures.items():
        value = round(value, decimals) if decimals and isinstance(value, float) and "/" in name else value
        entry = f"{json.dumps(name)}: {json.dumps(_finite(value))}"
        if name.endswith(("_low", "_high")):
            lines[-1] += f", {entry}"
        else:
            lines.append(entry)
    return "{\n  " + ",\n  ".join(lines) + "\n}"


def _finite(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: _finite(item) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(_finite, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value
