"""Which files a command may replace. Every check runs before the work that fills the file."""

import json
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path

from jsonargparse import Namespace

from nrgl_lightning.errors import InputError, require
from nrgl_lightning.io.locations import source_files, source_places
from nrgl_lightning.io.options import SOURCE_COMPANIONS
from nrgl_lightning.io.output import check_table_path, table_columns
from nrgl_lightning.io.read.reviews import has_answers
from nrgl_lightning.io.related.entries import entries_of, sources_of
from nrgl_lightning.io.tables.formats import is_table
from nrgl_lightning.io.tables.patterns import covers, is_pattern
from nrgl_lightning.utils.values import as_list

MAX_NAMES_SHOWN = 3  # enough to recognise a file by
REMEDY = "Choose another --out, or add --overwrite."


def input_files(config: Namespace) -> list[Path]:
    """Return what a command reads: its data, checkpoint and config files, and the folders and patterns of parts."""
    data = config.data
    files = [Path(name).expanduser() for name in (config.ckpt_path, *as_list(config.config)) if name]
    places = []
    sources = [one for name in ("source", *SOURCE_COMPANIONS) if name != "related" for one in as_list(data.get(name))]
    for source in (*sources, *sources_of(entries_of(data.get("related")))):
        with suppress(InputError):  # the reader names the cause
            files += source_files(source, data.root)
            places += source_places(source)
    return [*filter(Path.exists, files), *places]


def refuse_input(path: Path, inputs: Sequence[Path]) -> None:
    """Refuse to write to one of the inputs, by whatever name or link, or to add a part to one."""
    if path.exists() and any(file.exists() and path.samefile(file) for file in inputs):
        raise InputError(f"{path}: is the input. Choose another --out.")
    for place in inputs if is_table(path) else ():
        if (place.is_dir() or is_pattern(place)) and covers(place, path):
            raise InputError(f"{path}: would be read as a part of {place} next time. Choose an --out outside it.")


def check_table_out(path: Path, columns: Collection[str], inputs: Sequence[Path], overwrite: bool) -> None:
    """Refuse to replace a table that has more than the `columns` that the command can write."""
    check_table_path(path)
    if has_answers(path):
        raise InputError(f"{path}: is a queue with answers in it, and is never replaced. Choose another --out.")
    _check_replaceable(path, table_columns, columns, inputs, overwrite)


def check_json_out(path: Path, keys: Collection[str], inputs: Sequence[Path], overwrite: bool) -> None:
    """Refuse to replace a JSON file that has more than the `keys` that the command can write."""
    require(path.suffix.lower() == ".json" and not path.is_dir(), "out", str(path), "a file name that ends in .json")
    _check_replaceable(path, _json_keys, keys, inputs, overwrite)


def _check_replaceable(
    path: Path,
    read_names: Callable[[Path], list[str] | None],
    own_names: Collection[str],
    inputs: Sequence[Path],
    overwrite: bool,
) -> None:
    refuse_input(path, inputs)
    if overwrite or not path.exists():
        return
    if path.is_file() and path.stat().st_size == 0:
        return
    names = read_names(path) if path.is_file() else None
    if names is None:
        raise InputError(f"{path}: exists, and is not as this command writes it. {REMEDY}")
    others = [name for name in names if name not in own_names or names.count(name) > 1]
    if others:
        shown = ", ".join(map(repr, others[:MAX_NAMES_SHOWN]))
        raise InputError(f"{path}: exists and holds {shown}, which this command does not write. {REMEDY}")


def _json_keys(path: Path) -> list[str] | None:
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None
    return list(content) if isinstance(content, dict) else None
