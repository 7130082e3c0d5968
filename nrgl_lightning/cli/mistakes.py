"""One plain line for a value that jsonargparse has refused."""

import inspect
import re
from collections.abc import Callable, Iterable, Mapping
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from nrgl_lightning.errors import nearest

PLAIN_TYPES = {bool: ("true or false", "true"), int: ("a whole number", "1"), float: ("a number", "0.5")}
PLAIN_TYPES |= {str: ("text", "a")}  # each in words, and with an example


def plain_mistake(message: str, hints: Mapping[str, Any], spell: Callable[[str], str]) -> str | None:
    """Reword a parser's `message`, or return None if it is not about an option's name or value.

    Args:
        message: What jsonargparse says. What it quotes of a nested class's parser has been reworded already.
        hints: The type of each of the parser's options.
        spell: How to write an option's name.
    """
    key = re.match(r'Parser key "(.+?)"', message)
    if not key or key[1] not in hints:
        unknown = re.match(r"Option '(.+?)' is not accepted", message)
        return unknown and f"{unknown[1]!r} is not an option (nearest: {nearest(unknown[1], hints)})"
    name, hint = spell(key[1]), hints[key[1]]
    if found := re.search(r"Problem with given class_path '(.+?)':\s*(.+)", message):
        path, problem = found.groups()
        if re.match(r"No module named|module .* has no attribute", problem):
            return f"{name}: cannot import {path} ({problem}). Check the name, and run from its module's folder"
        return f"{name}, in {path.rpartition('.')[2]}: {problem}"
    if found := re.search(r"Expected a dot import path string: (.+)", message):
        return (
            f"{name}: no class is called {found[1]!r} (nearest: {nearest(found[1], _names(hint))}). "
            "Give a class of your own with its module, as in mine.MyClass"
        )
    if found := re.search(r"Import path (\S+) does not correspond to a subclass of (\w+)", message):
        return f"{name}: {found[1]} is no {found[2]}. Give {_wanted(hint)}"
    if re.search(r"Expected an instantiatable class, but \S+ is abstract", message):
        return (
            f"{name}: names no class that can be made. Give a class with options as {{class_path: …, init_args: {{…}}}}"
        )
    given = re.findall(r"(?:Given|Got) value: (.+)", message)
    if given and re.search(r"Expected a (<class|typing\.)|Not a valid subclass", message):
        return f"{name} is {given[-1]}. Give {_wanted(hint)}"
    return None


def _choices(hint: Any) -> list[Any]:
    """The members of a union, without None."""
    members = get_args(hint) if get_origin(hint) in (Union, UnionType) else [hint]
    return [member for member in members if member is not NoneType]


def _wanted(hint: Any) -> str:
    """A type in words.

    Example:
        >>> _wanted(list[int] | Literal["all"] | None)
        'a list such as [1] or all'
    """
    words: list[str] = []
    for choice in _choices(hint):
        if get_origin(choice) is Literal:
            words += map(str, get_args(choice))
        elif choice in PLAIN_TYPES:
            words.append(PLAIN_TYPES[choice][0])
        else:
            example = _example(choice)
            words.append(f"a {({'[': 'list', '{': 'mapping'}).get(example[0], 'class')} such as {example}")
    *others, last = dict.fromkeys(words)
    return f"{', '.join(others)} or {last}" if others else last


def _example(hint: Any) -> str:
    hint = _choices(hint)[0]
    kind, inner = get_origin(hint) or hint, [one for one in get_args(hint) if one is not ...]
    if kind in PLAIN_TYPES:
        return PLAIN_TYPES[kind][1]
    if inspect.isclass(kind) and issubclass(kind, Mapping):
        return f"{{name: {_example(inner[-1] if inner else Any)}}}"
    if inspect.isclass(kind) and issubclass(kind, Iterable):
        return f"[{', '.join(map(_example, inner))}]"
    return next(iter(_names(hint)), "…")


def _names(hint: Any) -> list[str]:
    """The words and the short names of classes that may stand anywhere in a value of this type."""
    if get_origin(hint) is Literal:
        return list(map(str, get_args(hint)))
    if get_args(hint):
        return list(dict.fromkeys(name for inner in get_args(hint) for name in _names(inner)))
    if not inspect.isclass(hint) or hint.__module__ in ("builtins", "typing"):
        return []
    kinds = [hint]
    for kind in kinds:
        kinds += _subclasses(kind)
    kinds.sort(key=lambda kind: (_needs_arguments(kind), bool(_subclasses(kind))))  # the best example comes first
    return [kind.__name__ for kind in kinds if not inspect.isabstract(kind)]


def _needs_arguments(kind: Any) -> bool:
    try:
        inspect.signature(kind.__init__).bind(None)
    except TypeError:
        return True
    return False


def _subclasses(kind: Any) -> list[type]:
    """Without private ones, and those that jsonargparse makes for lazy defaults."""
    return [one for one in kind.__subclasses__() if "_" not in one.__name__]
