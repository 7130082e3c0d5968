"""How a fit trained, so that a refit can repeat it."""

from dataclasses import dataclass, field
from typing import Any

Rates = tuple[float, float]  # of false alarms and of missed anomalies


@dataclass
class Schedule:
    """The choices that took held-out labels to make.

    Args:
        tree_settings: LightGBM's settings.
        tree_rates: The flip rates of each stage of trees that was kept.
        epoch_rates: The flip rates of each of the network's epochs.
    """

    tree_settings: dict[str, Any] = field(default_factory=dict)
    tree_rates: list[Rates] = field(default_factory=list)
    epoch_rates: list[Rates] = field(default_factory=list)
