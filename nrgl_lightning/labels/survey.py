"""What an epoch's end finds, for selection and label division to use."""

from dataclasses import dataclass

from torch import Tensor

from nrgl_lightning.labels.noise import FlipRates
from nrgl_lightning.labels.selection import Selection


@dataclass
class Survey:
    """What the averaged network makes of the training and validation labels."""

    step: int
    taught: Tensor  # [n, 2, members] logits for the labels that training draws on
    memory: Tensor  # [N, width] what the network recalls of each node of the training graph
    rates: FlipRates | None  # to train with, if the model allows for noise
    selection: Selection
    figures: dict[str, float]
