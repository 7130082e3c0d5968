"""What the benchmark asks of a method."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

from torch import Tensor

from nrgl_lightning.datamodule import GraphDataModule
from nrgl_lightning.models.ensemble import Ensemble


@dataclass
class Outcome:
    """A method's answers. The benchmark alone compares them with the test labels."""

    val_scores: Tensor  # in [0, 1], for `data.parts["val"].nodes`
    scores: Tensor  # in [0, 1], for every node of `data.graph`
    threshold: float | None = None  # default: the best for macro-F1 on the given validation labels
    suspicion: Tensor | None = None  # how likely each training, then validation, label is to be wrong
    suggested: Tensor | None = None  # bool, likewise: the labels that it would change
    figures: dict[str, float] = field(default_factory=dict)  # anything else to record
    epochs: list[dict[str, float]] = field(default_factory=list)  # figures by epoch
    model: Ensemble | None = None  # an NRGL model, whose edge weights the benchmark can study


class Method(ABC):
    """Subclass this, and name the class in a benchmark config. Its constructor takes the method's settings."""

    @abstractmethod
    def fit(self, data: GraphDataModule) -> Outcome:
        """Learn from `data.parts["train"]`, select on `data.parts["val"]`, and score `data.graph`."""
