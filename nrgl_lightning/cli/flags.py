"""How messages spell options on the command line."""

import json
import re
import shlex

from nrgl_lightning.errors import NO_VALUE

PLAIN_WORD = re.compile(r"\w+")


def as_flag(name: str, value: object) -> str:
    """An option as it is typed in a shell: `--data.link_by`, or `--data.link_by '[card]'`."""
    if value is NO_VALUE:
        return f"--{name}"
    return f"--{name} {shlex.quote(_as_text(value))}"


def _as_text(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_as_item, value))}]"
    return json.dumps(value)


def _as_item(item: object) -> str:
    if isinstance(item, str) and PLAIN_WORD.fullmatch(item):
        return item
    return json.dumps(item, ensure_ascii=False)
