"""The key by which an entity is known: the same bytes from a table's cell and from a Python value."""

import unicodedata
from decimal import Decimal
from hashlib import sha256
from typing import Any

import numpy as np

from nrgl_lightning.data.clock import is_missing
from nrgl_lightning.io.tables.spelling import EMPTY, PADDING
from nrgl_lightning.io.tables.table import without_zero_fraction

MAX_KEY_BYTES = 64  # longer text is replaced by its SHA-256, so that one long cell cannot widen all keys


def cell_text(value: Any) -> str:
    """A Python value as the text of a table's cell. A missing value is ""."""
    if isinstance(value, str):
        return value.strip(PADDING)
    if is_missing(value):
        return ""
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, Decimal):
        return without_zero_fraction(f"{value:f}")
    return str(value).removesuffix(".0")


def entity_key(value: Any) -> bytes | None:
    """What `Graph.entity_keys` holds for a `link_by` value, or None if the value is empty.

    Example:
        >>> entity_key(12.0), entity_key(" 12"), entity_key("N/A")
        (b'12', b'12', None)
    """
    text = cell_text(value)
    if text.lower() in EMPTY:
        return None
    key = unicodedata.normalize("NFC", without_zero_fraction(text)).encode()
    return key if len(key) <= MAX_KEY_BYTES else sha256(key).hexdigest().encode()
