"""The error that users are meant to read, and how it names options."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from difflib import get_close_matches

NO_VALUE = object()  # for `option`, since None is a value


def as_keyword(name: str, value: object) -> str:
    """An option as a Python caller writes it: `noise_rate`, or `noise_rate=0.2`."""
    keyword = name.rpartition(".")[2]
    return keyword if value is NO_VALUE else f"{keyword}={value!r}"


# The command line puts its own way of writing options here.
option_spelling: ContextVar[Callable[[str, object], str]] = ContextVar("option_spelling", default=as_keyword)


def option(name: str, value: object = NO_VALUE) -> str:
    """An option such as `data.noise_rate`, with any value, as the reader of a message would write it."""
    return option_spelling.get()(name, value)


class InputError(ValueError):
    """Bad input. The message is one line: where, what was seen, and what to do about it.

    Example:
        >>> from nrgl_lightning import GraphDataModule
        >>> GraphDataModule(noise_rate=2)
        Traceback (most recent call last):
        nrgl_lightning.errors.InputError: noise_rate is 2. Give a rate from 0 to below 0.5.

    Args:
        message: That line.
        fix: Options that get past the problem, such as `{"data.drop_columns": ["note"]}`.
    """

    def __init__(self, message: str, fix: Mapping[str, object] | None = None) -> None:
        super().__init__(message)
        self.fix = dict(fix or {})
        self.lines = [message]  # the message in parts, for a terminal
        self.problems: list[InputError] = []  # the single errors, if `Problems` gathered this one


class Problems:
    """Gathers what is wrong with an input, so that one message can report all of it.

    Args:
        given: The options that the user has already set. A suggested list replaces theirs, so it includes it.
    """

    def __init__(self, given: Mapping[str, object] | None = None) -> None:
        self.given = given or {}
        self.errors: list[InputError] = []

    def add(self, error: InputError) -> None:
        """Note an error, or each of those that it was gathered from. A repeat is noted once."""
        for problem in error.problems or [error]:
            if str(problem) not in map(str, self.errors):
                self.errors.append(problem)

    @contextmanager
    def collect(self) -> Iterator[None]:
        """Note an `InputError` that the block raises, and go on after the block."""
        try:
            yield
        except InputError as error:
            self.add(error)

    def stop(self) -> None:
        """Raise one error for all that was noted, if anything was. It ends in the options that get past it."""
        if not self.errors:
            return
        lines = [str(error) for error in self.errors]
        if len(lines) > 1:
            lines = [f"{len(lines)} problems.", *(f"({number}) {line}" for number, line in enumerate(lines, 1))]
        fix = self._fix()
        if fix:
            options = " ".join(option(name, value) for name, value in fix.items())
            by_hand = [f"({number})" for number, error in enumerate(self.errors, 1) if not error.fix]
            opening = f"To go on, correct {', '.join(by_hand)} and use" if by_hand else "To go on, use"
            lines.append(f"{opening}: {options}")
        error = InputError(" ".join(lines), fix)
        error.lines = lines
        error.problems = list(self.errors)
        raise error

    def _fix(self) -> dict[str, object]:
        """The options of all errors together. Lists are joined."""
        joined: dict[str, object] = {}
        for error in self.errors:
            for name, value in error.fix.items():
                earlier = joined.get(name, self.given.get(name, ()))
                if isinstance(earlier, list | tuple) and isinstance(value, list):
                    joined[name] = list(dict.fromkeys([*earlier, *value]))
                else:
                    joined.setdefault(name, value)
        return joined


def require(valid: bool, name: str, value: object, wanted: str) -> None:
    """Refuse the value of the option `name` unless it is `valid`."""
    if not valid:
        raise InputError(f"{option(name)} is {value!r}. Give {wanted}.")


def require_argument(valid: bool, owner: object, name: str, wanted: str) -> None:
    """As `require`, for an attribute of an object that stands in a list or a mapping, and so has no flag."""
    if not valid:
        raise InputError(f"{type(owner).__name__}: {name} is {getattr(owner, name)!r}. Give {wanted}.")


def warn(lines: Iterable[str]) -> None:
    """Issue each line as a Python warning."""
    for line in lines:
        warnings.warn(f"Warning: {line}", stacklevel=3)


def nearest(name: str, known: Iterable[str]) -> str:
    """List the known names that are most like `name`, for an error message."""
    return ", ".join(map(repr, get_close_matches(name, list(known), n=3, cutoff=0))) or "none"
