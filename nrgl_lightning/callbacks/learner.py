"""What the callbacks may ask of the module."""

from typing import Protocol, runtime_checkable

from lightning import LightningModule

from nrgl_lightning.errors import InputError
from nrgl_lightning.evaluation.budget import Budget
from nrgl_lightning.labels.folds import Folds
from nrgl_lightning.labels.labelled_graph import LabelledGraph
from nrgl_lightning.models.ensemble import Ensemble
from nrgl_lightning.models.evaluation import EpochEvaluation
from nrgl_lightning.utils.process_group import ProcessGroup


@runtime_checkable
class Learner(Protocol):
    """`NRGL`, as a callback sees it. Callbacks keep their own state, which the module reads from them."""

    folds: Folds
    budget: Budget

    @property
    def datamodule(self) -> LabelledGraph:
        """The Trainer's data."""

    @property
    def ranks(self) -> ProcessGroup:
        """The Trainer's processes."""

    @property
    def ensemble(self) -> Ensemble:
        """The model that scores."""

    @property
    def best_epoch(self) -> int:
        """The epoch whose weights score, or −1 before any."""

    def evaluation(self) -> EpochEvaluation:
        """The exact pass over the labelled nodes with the current weights. It runs once per epoch."""

    def keep_epoch(self) -> None:
        """Let the current weights score."""


def learner(module: LightningModule) -> Learner:
    """The module, if it can be trained with these callbacks."""
    if not isinstance(module, Learner):
        raise InputError(f"This callback needs an NRGL, not a {type(module).__name__}. Leave it out.")
    return module
