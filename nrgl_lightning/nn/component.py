"""The base class of encoders and networks."""

from typing import Any

import numpy as np
from torch import nn

from nrgl_lightning.utils.configured import Configured


class Component(Configured, nn.Module):
    """A module whose constructor takes plain values and makes no layers. Those come later, in `build`."""

    def __setattr__(self, name: str, value: Any) -> None:
        """Keep a NumPy number as Python's, as it will be when a checkpoint rebuilds the component."""
        super().__setattr__(name, value.item() if isinstance(value, np.generic) else value)
