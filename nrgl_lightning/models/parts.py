"""The arguments of a model that are objects, as plain values and back."""

from collections.abc import Mapping
from typing import Any

from nrgl_lightning.features.feature import FeatureMaker
from nrgl_lightning.models.member import Member
from nrgl_lightning.nn.encoder import Encoder
from nrgl_lightning.nn.network import Network
from nrgl_lightning.utils.configured import Configured

PARTS: dict[str, type[Configured]] = {
    "network": Network,
    "encoder": Encoder,
    "features": FeatureMaker,
    "members": Member,
}


def described(part: Any) -> Any:
    """A part, or a list or dict of them, as a config file would give it."""
    if isinstance(part, Mapping):
        return {name: described(one) for name, one in part.items()}
    if isinstance(part, list | tuple):
        return list(map(described, part))
    return part.describe() if isinstance(part, Configured) else part


def built_parts(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The inverse of `described`, for those of a model's `arguments` that are PARTS."""
    return {name: _built(base, arguments[name]) for name, base in PARTS.items() if name in arguments}


def _built(base: type[Configured], stored: Any) -> Any:
    if isinstance(stored, list):
        return [_built(base, one) for one in stored]
    if not isinstance(stored, dict):
        return stored
    return base.rebuild(stored) if "class_path" in stored else {name: _built(base, one) for name, one in stored.items()}
