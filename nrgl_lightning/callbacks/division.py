"""Label division, once an epoch."""

from dataclasses import asdict
from typing import Any, Protocol, TypeVar, cast

from lightning import Callback, LightningModule, Trainer

from nrgl_lightning.callbacks.thresholds import ConfidenceThreshold, PercentileThreshold, Threshold
from nrgl_lightning.datamodule import GraphDataModule
from nrgl_lightning.labels.division import SET_NAMES, Division, divide
from nrgl_lightning.labels.folds import Folds
from nrgl_lightning.labels.survey import Survey

T = TypeVar("T", bound=Threshold)


class Divider(Protocol):
    """What label division needs from the module."""

    plan: Folds
    division: Division
    label_division: bool

    @property
    def datamodule(self) -> GraphDataModule: ...

    def survey(self) -> Survey: ...

    def record(self, figures: dict[str, float]) -> None: ...


class LabelDivision(Callback):
    """Turns the two views' predictions into the targets and weights of the next epoch.

    Each member of an ensemble divides the labels for itself. Another member's corrections would pass on what
    it learned from the labels that this one holds out.
    """

    def __init__(self) -> None:
        self.division: Division | None = None

    @property
    def state_key(self) -> str:
        return "label_division"

    def state_dict(self) -> dict[str, Any]:
        return asdict(self.division) if self.division else {}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.division = Division(**{name: values.cpu() for name, values in state_dict.items()})

    def on_fit_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self.division and (trainer.ckpt_path or trainer.current_epoch):
            cast(Divider, pl_module).division = self.division

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        module = cast(Divider, pl_module)
        train = module.plan.taught
        if module.label_division:
            percentile, confidence = (_value(trainer, kind) for kind in (PercentileThreshold, ConfidenceThreshold))
            survey = module.survey()
            self.division = Division.join(
                [
                    divide(views, train.labels, train.verified, percentile, confidence, survey.rates)
                    for views in survey.taught.unbind(2)
                ]
            )
            module.division = self.division
        module.record(_figures(module.division, module.datamodule))


def _value(trainer: Trainer, kind: type[T]) -> float:
    callbacks: list[Callback] = getattr(trainer, "callbacks", [])
    return next(callback for callback in callbacks if isinstance(callback, kind)).after_epoch(trainer.current_epoch)


def _figures(division: Division, data: GraphDataModule) -> dict[str, float]:
    """Each set's size and, under injected noise, the share of its targets that are right, over the members."""
    figures = {}
    for index, name in enumerate(SET_NAMES):
        inside = division.sets == index
        figures[f"size/{name}"] = float(inside.sum()) / inside.shape[1]
        if data.noise_rate:
            true = data.oracle_labels[data.known.nodes[: len(inside), None]]
            figures[f"accuracy/{name}"] = float(((division.targets > 0.5) == true)[inside].double().mean())
    return figures
