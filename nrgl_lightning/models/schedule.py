"""How a fit trained, so that a refit can repeat it."""

from dataclasses import dataclass, field

Rates = tuple[float, float]  # of false alarms and of missed anomalies


@dataclass
class Schedule:
    """The choices that took held-out labels to make.

    Args:
        epoch_rates: The flip rates of each of the network's epochs.
    """

    epoch_rates: list[Rates] = field(default_factory=list)
