"""Making the objects that options name, without jsonargparse's wrapping of their errors."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from nrgl_lightning.errors import InputError

REFUSALS = ("ValueError", "MisconfigurationException")  # by name, since Lightning is slow to import


@contextmanager
def plain_refusals() -> Iterator[list[Any]]:
    """Give the `instantiators` for a parser's `instantiate`. If that fails, raise what the constructor raised.

    A constructor's refusal of a value becomes an `InputError`. Any other error is a bug, and keeps its traceback.
    """
    failures: list[tuple[type, Exception]] = []

    def construct(kind: type, /, *args: Any, **kwargs: Any) -> Any:
        try:
            return kind(*args, **kwargs)
        except Exception as error:
            failures.append((kind, error))
            raise

    try:
        yield [(construct, object, True)]
    except Exception:
        if not failures:
            raise
        kind, error = failures[0]
        if isinstance(error, InputError) or not any(base.__name__ in REFUSALS for base in type(error).__mro__):
            raise error from error.__cause__
        raise InputError(
            f"{kind.__name__}: {' '.join(str(error).split()).rstrip('.')}. Correct its options."
        ) from error
