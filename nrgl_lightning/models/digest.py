"""The hash by which a state file of nrgl 0.3.0 knows its model."""

from collections.abc import Mapping
from hashlib import sha256
from typing import Any

from torch import Tensor

NO_LOG = "no log"  # in place of the digest of a model whose format had no logs, so that its states hold nothing


def state_digest(state: Mapping[str, Any]) -> str:
    """A hash of the features and the members in an ensemble's state."""
    return sha256(_content([state["pipeline"], state["members"]])).hexdigest()


def _content(value: Any) -> bytes:
    if isinstance(value, Tensor):
        return sha256(value.cpu().numpy().tobytes()).digest()
    if isinstance(value, Mapping):
        return _content(list(value.items()))
    if isinstance(value, list | tuple):
        return b"[%b]" % b",".join(map(_content, value))
    return ascii(value).encode()
