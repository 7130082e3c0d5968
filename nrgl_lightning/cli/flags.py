"""How options are typed on the command line: writing them for messages, and reading those that hold text.

Names, label words and paths are text as typed, whatever YAML would make of them.
"""

import json
import re
import shlex

from nrgl_lightning.errors import NO_VALUE, InputError

PLAIN_WORD = re.compile(r"\w+")
QUOTED_NULL = '"null"'
LIST_ITEM = re.compile(
    r"""\s* (?: (?P<double> "(?:[^"\\]|\\.)*" ) | '(?P<single> (?:[^']|'')* )' | (?P<bare> [^,]*? ) ) \s* (?:,|\Z)""",
    re.VERBOSE,
)


def as_flag(name: str, value: object) -> str:
    """Write an option as it is typed in a shell: `--data.link_by`, or `--data.link_by '[card]'`."""
    if value is NO_VALUE:
        return f"--{name}"
    text = _as_text(name, value)
    joint = "=" if text.startswith("-") else " "  # else the value would be taken for an option
    return f"--{name}{joint}{shlex.quote(text)}"


def read_text(name: str, typed: str) -> str | None:
    """Read one name, word or path. An empty value unsets the option, and so does `null` unless it is a label."""
    if typed == "" or (typed == "null" and not _is_label(name)):
        return None
    return "null" if typed == QUOTED_NULL else typed


def read_list(typed: str) -> list[str] | None:
    """Read `[a, b]`, or a single name. An item needs quotes only if it holds a comma, or spaces at an end."""
    if typed == "null":
        return None
    if not is_list(typed):
        return [typed]
    items = []
    for item in LIST_ITEM.finditer(typed.strip()[1:-1]):
        if item["double"] is not None:
            items.append(_unquote(item["double"]))
        elif item["single"] is not None:
            items.append(item["single"].replace("''", "'"))
        elif item["bare"]:
            items.append(item["bare"])
    return items


def is_list(typed: str) -> bool:
    """Tell whether a value is typed as a list."""
    return typed.lstrip().startswith("[") and typed.rstrip().endswith("]")


def _is_label(name: str) -> bool:
    return name.endswith("_label")


def _unquote(quoted: str) -> str:
    try:
        return json.loads(quoted, strict=False)
    except json.JSONDecodeError as error:
        raise InputError(f"{quoted}: has a backslash that escapes nothing. Put it in single quotes.") from error


def _as_text(name: str, value: object) -> str:
    if value is None and _is_label(name):
        return ""
    if isinstance(value, str):
        return QUOTED_NULL if value == "null" and not _is_label(name) else value
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_as_item, value))}]"
    return json.dumps(value)


def _as_item(item: object) -> str:
    if isinstance(item, str) and PLAIN_WORD.fullmatch(item):
        return item
    return json.dumps(item, ensure_ascii=False)
