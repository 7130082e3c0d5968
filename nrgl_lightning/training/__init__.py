"""Making a Trainer that suits NRGL, and adapting a Trainer that the user made."""

from nrgl_lightning.training.adapting import AdaptingModule
from nrgl_lightning.training.trainer import DEFAULTS, MAX_EPOCHS, explained, make_trainer

__all__ = ["DEFAULTS", "MAX_EPOCHS", "AdaptingModule", "explained", "make_trainer"]
