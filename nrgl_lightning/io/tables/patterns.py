"""Paths with wildcards, such as `daily/*.csv`."""

import glob
import os
import re
from collections.abc import Sequence
from fnmatch import fnmatch
from pathlib import Path


def is_pattern(path: Path) -> bool:
    """Whether a path has wildcards. In the name of a file or folder that exists, they are plain characters."""
    return bool(re.search(r"[*?\[]", str(split_pattern(path)[1])))


def split_pattern(path: Path) -> tuple[Path, Path]:
    """The longest start of a path that exists, and the rest of it."""
    start = next((place for place in (path, *path.parents) if os.path.lexists(place)), Path(path.anchor))
    return start, path.relative_to(start)


def matches(pattern: Path) -> list[Path]:
    """The files and folders that a pattern matches."""
    start, rest = split_pattern(pattern)
    return [start / name for name in glob.glob(str(rest), root_dir=start, recursive=True)]  # noqa: PTH207


def covers(place: Path, path: Path) -> bool:
    """Whether `path`, which need not exist, lies in the folder `place`, or is or lies in a match of that pattern."""
    start, rest = split_pattern(place)
    start, path = start.resolve(), path.resolve()
    return path.is_relative_to(start) and _starts_with(path.relative_to(start).parts, rest.parts)


def _starts_with(names: Sequence[str], pattern: Sequence[str]) -> bool:
    if not pattern:
        return True
    if pattern[0] == "**":
        return any(_starts_with(names[depth:], pattern[1:]) for depth in range(len(names) + 1))
    return bool(names) and fnmatch(names[0], pattern[0]) and _starts_with(names[1:], pattern[1:])
