"""The way to LightGBM, which is slow to import, is not needed to score, and needs care on macOS."""

import sys
from typing import Any

import torch

from nrgl_lightning.errors import InputError, option


def load_lightgbm() -> Any:
    """Import LightGBM. Its wheels do not bring the OpenMP library that it needs."""
    try:
        import lightgbm
    except (ImportError, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"LightGBM cannot be loaded ({cause}). It needs the lightgbm package and OpenMP: on macOS run "
            "`brew install libomp`, and on Linux install libgomp. "
            f"Or train without trees, with {option('model.boosted_trees', False)}."
        ) from error
    return lightgbm


def lightgbm_threads() -> int:
    """The `num_threads` of every call. On macOS, torch brings a second OpenMP, beside which several threads crash."""
    return 1 if sys.platform == "darwin" else torch.get_num_threads()


def can_split(dataset: Any) -> bool:
    """Whether any column of a `Dataset` has two bins. Without one, LightGBM fails under an objective of our own."""
    dataset.construct()
    return any(dataset.feature_num_bin(column) > 1 for column in range(dataset.num_feature()))
