"""The paper's recipe, from Python. `configs/paper/` holds the same settings."""

from typing import Any

from nrgl_lightning.callbacks.thresholds import ConfidenceThreshold, PercentileThreshold
from nrgl_lightning.module import NRGL
from nrgl_lightning.nn.encoder import StandardEncoder
from nrgl_lightning.nn.paper import PaperNetwork

PAPER_EPOCHS = 50
PAPER_RATE = 0.01


def paper_model(module: type[NRGL] = NRGL, **changes: Any) -> NRGL:
    """NRGL, or a subclass, as published, with any `changes` to its arguments."""
    published: dict[str, Any] = {
        "network": PaperNetwork(),
        "encoder": StandardEncoder(scale=0.15),
        "learning_rate": PAPER_RATE,
        "contrastive_rate": PAPER_RATE,
        "contrastive_share": 1.0,
        "weight_decay": 0.0,
        "averaging": 0.0,
        "sampler_strength": 1.0,
        "noise_correction": False,
        "learn_from_validation": False,
        "boosted_trees": False,
        "patience": None,
    }
    return module(**{**published, **changes})


def paper_thresholds() -> tuple[PercentileThreshold, ConfidenceThreshold]:
    """Both fall from 1 to 0.5 over the paper's epochs."""
    return PercentileThreshold(PAPER_EPOCHS, 0.5), ConfidenceThreshold(PAPER_EPOCHS, 0.5)
