"""What a checkpoint keeps of how its trees were grown."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Plan:
    """How trees are grown, so that a refit can repeat it.

    Args:
        settings: For LightGBM, beside `growing.SETTINGS`.
        random_trees: How many of the first trees have random split points.
        rates: For each stage that was kept, the flip rates of its loss.
    """

    settings: dict[str, Any]
    random_trees: int
    rates: Sequence[tuple[float, float]] = ()
