"""The two thresholds of label division, as schedules."""

from collections.abc import Mapping, Sequence
from typing import ClassVar, TypeVar

from lightning import Callback, LightningModule, Trainer

from nrgl_lightning.errors import InputError, require

T = TypeVar("T", bound=Callback)


class Threshold(Callback):
    """A value that moves with training. To change how, override `schedule`."""

    name: ClassVar[str]

    def __init__(self, horizon: int = 20, final: float = 0.5) -> None:
        """
        Args:
            horizon: The epoch at which the schedule ends. It does not depend on when training stops.
            final: The value from then on.
        """
        require(horizon >= 1, f"{self.name}.horizon", horizon, "1 or more epochs")
        self.horizon = horizon
        self.final = final

    def schedule(self, progress: float) -> float:
        """The value, in [0, 1], at `progress` in [0, 1] towards the horizon. It falls evenly from 1."""
        return 1 - (1 - self.final) * progress

    def after_epoch(self, epoch: int) -> float:
        """The value for the division that follows `epoch`, counted from 0."""
        value = self.schedule(min((epoch + 1) / self.horizon, 1.0))
        if value is None or not 0 <= value <= 1:
            raise InputError(f"{type(self).__name__}.schedule gave {value}. Make it return a number from 0 to 1.")
        return float(value)

    @property
    def state_key(self) -> str:
        return self.name

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        value = self.after_epoch(trainer.current_epoch)
        pl_module.log(f"threshold/{self.name}", value, sync_dist=True, rank_zero_only=True)  # equal on all ranks


class PercentileThreshold(Threshold):
    """The quantile of the mutual loss up to which a label is clean.

    Example:
        >>> PercentileThreshold(horizon=10, final=0.5).after_epoch(4)
        0.75
    """

    name = "percentile"


class ConfidenceThreshold(Threshold):
    """The confidence that the two views must exceed to overrule a label.

    Example:
        >>> ConfidenceThreshold().after_epoch(100)
        0.9
    """

    name = "confidence"

    def __init__(self, horizon: int = 20, final: float = 0.9) -> None:
        super().__init__(horizon, final)


def find_callback(trainer: Trainer, kind: type[T]) -> T:
    """The Trainer's callback of this `kind`. `NRGL` adds any that it lacks."""
    return next(callback for callback in getattr(trainer, "callbacks", []) if isinstance(callback, kind))


def lacking(present: Sequence[Callback], defaults: Mapping[type, Callback]) -> list[Callback]:
    """The `defaults` of each kind that `present` has no instance of, so that a subclass replaces the built-in."""
    return [default for kind, default in defaults.items() if not any(isinstance(one, kind) for one in present)]
