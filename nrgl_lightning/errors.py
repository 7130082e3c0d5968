"""The error that users are meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message is one line: where, what was seen, and what to do about it."""


def require(valid: bool, option: str, value: object, wanted: str) -> None:
    """Refuse an option's value unless it is `valid`."""
    if not valid:
        raise InputError(f"--{option} is {value!r}. Give {wanted}.")


def nearest(name: str, known: Iterable[str]) -> str:
    """List the known names that are most like `name`, for an error message."""
    return ", ".join(map(repr, get_close_matches(name, list(known), n=3, cutoff=0))) or "none"
