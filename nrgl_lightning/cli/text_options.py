"""The options that hold names, label words or paths, and how they are kept from YAML's guesses."""

import argparse
import re
from collections.abc import Sequence
from typing import Any, get_type_hints

import yaml
from jsonargparse import ArgumentParser, Namespace, get_loader

from nrgl_lightning.cli.flags import is_list, read_list, read_text
from nrgl_lightning.errors import InputError, option, require
from nrgl_lightning.io.related.entries import EXAMPLE, OPTION, entries_of
from nrgl_lightning.io.table_options import LABEL_OPTIONS
from nrgl_lightning.sampling.options import DataOptions
from nrgl_lightning.utils.docstrings import documented_arguments

DATA_TYPES = get_type_hints(DataOptions)
ONE_OR_MORE = str | Sequence[str] | None
TEXT_OPTIONS = [name for name, kind in DATA_TYPES.items() if kind in (str, str | None, Any, ONE_OR_MORE)]
LIST_OPTIONS = [name for name, kind in DATA_TYPES.items() if kind in (Sequence[str], Sequence[str] | None)]
TEXT_OR_LIST_OPTIONS = ["source", "history", "labels", "reviews", "time_column", *LABEL_OPTIONS]
RELATED = "related"  # its entries are mappings, with text at any depth
TEXT_KEYS = {*TEXT_OPTIONS, *LIST_OPTIONS, "out", "ckpt_path", "columns", "against", "state", "host", "max_gap"}

# Where a YAML file holds these options: at its top, under `data`, or under a benchmark's data set.
TEXT_SECTION = re.compile(r"|data|datasets\..+")
NULL_TAG = "tag:yaml.org,2002:null"
TEXT_TAG = "tag:yaml.org,2002:str"
HASH_NAME = re.compile(r"[ \t]+(#[^\s#][^\r\n]*)")  # a comment has a space after its mark


class StoreText(argparse.Action):
    """Stores a value as typed. An option with a type would pass through YAML first."""

    def __call__(self, parser: Any, namespace: Any, typed: Any, option_string: str | None = None) -> None:
        name = self.dest.removeprefix("data.")
        if name == RELATED and typed.lstrip().startswith(("[", "{")):
            namespace[self.dest] = _read_entries(typed)
        elif name in TEXT_OR_LIST_OPTIONS and is_list(typed):
            namespace[self.dest] = read_list(typed)
        else:
            namespace[self.dest] = read_text(name, typed)


class StoreList(argparse.Action):
    """Stores a list of names as typed."""

    def __call__(self, parser: Any, namespace: Any, typed: Any, option_string: str | None = None) -> None:
        namespace[self.dest] = read_list(typed) or []


def add_data_options(parser: ArgumentParser) -> None:
    """Add the DataModule's arguments as `--data.*`."""
    helps = {name: text.replace("%", "%%") for name, text in documented_arguments(DataOptions).items()}
    helps["source"] = "A data set's name, a file, a folder, a pattern such as 'daily/*.csv', or a list of these."
    parser.add_class_arguments(DataOptions, "data", skip={*TEXT_OPTIONS, "seed"}, instantiate=False)
    for action in parser._actions:
        name = action.dest.removeprefix("data.")
        if name != action.dest:
            action.help = helps[name]
        if name in LIST_OPTIONS:
            action.type = read_list
    assert parser.groups is not None
    for name in TEXT_OPTIONS:
        parser.groups["data"].add_argument(f"--data.{name}", action=StoreText, metavar="TEXT", help=helps[name])


def check_text_options(data: Namespace) -> None:
    """Refuse a list or a mapping where a config file should give one name."""
    entries_of(data[RELATED])
    for name in TEXT_OPTIONS:
        value = None if name == RELATED else data[name]
        items = value if name in TEXT_OR_LIST_OPTIONS and isinstance(value, list) else [value]
        is_text = not any(isinstance(item, list | dict | Namespace) for item in items)
        require(is_text, f"data.{name}", value, "one name, in quotes if it has brackets")


def load_yaml(source: str) -> Any:
    """Load YAML as jsonargparse does, but with the values of text options as they are written."""
    root = yaml.compose(source, yaml.SafeLoader) if ":" in source else None
    if root is not None and _quote_options(root, "", source, seen=set()):
        source = yaml.serialize(root)
    return get_loader("yaml")(source)


def _quote_options(node: yaml.Node, section: str, source: str, seen: set[int]) -> bool:
    """Put the text options under `node` in quotes, and tell whether there were any."""
    if not isinstance(node, yaml.MappingNode) or id(node) in seen:
        return False
    found = False
    for index, (key, value) in enumerate(node.value):
        path = f"{section}.{key.value}".removeprefix(".")
        parent, _, name = path.rpartition(".")
        if name.removesuffix("+") in TEXT_KEYS and TEXT_SECTION.fullmatch(parent):
            node.value[index] = (
                key,
                _quoted_entries(value, set()) if name == RELATED else _quoted_value(value, source),
            )
            found = True
        else:
            found |= _quote_options(value, path, source, seen | {id(node)})
    return found


def _read_entries(typed: str) -> Any:
    try:
        root = yaml.compose(typed, yaml.SafeLoader)
        return root and yaml.safe_load(yaml.serialize(_quoted_entries(root, set())))
    except yaml.YAMLError as error:
        raise InputError(
            f"{option(OPTION)} cannot be read ({getattr(error, 'problem', 'it is no YAML')}). Give a list such as "
            f"{EXAMPLE}, with a name or a path in double quotes if it holds a comma or a bracket, or starts with *."
        ) from error


def _quoted_entries(node: yaml.Node, seen: set[int]) -> yaml.Node:
    """Make text of every value under `node` but null."""
    if isinstance(node, yaml.ScalarNode):
        return node if node.tag == NULL_TAG else yaml.ScalarNode(TEXT_TAG, node.value, style='"')
    if id(node) not in seen:
        seen.add(id(node))
        if isinstance(node, yaml.MappingNode):
            node.value = [(key, _quoted_entries(value, seen)) for key, value in node.value]
        else:
            node.value = [_quoted_entries(item, seen) for item in node.value]
    return node


def _quoted_value(node: yaml.Node, source: str) -> yaml.Node:
    if isinstance(node, yaml.SequenceNode):
        return yaml.SequenceNode(node.tag, [_quoted_text(item, source) for item in node.value])
    if node.tag == NULL_TAG and not _hash_name(node, source):
        return node
    return _quoted_text(node, source)


def _quoted_text(node: yaml.Node, source: str) -> yaml.ScalarNode:
    if isinstance(node, yaml.ScalarNode):
        text = _hash_name(node, source) or node.value
    else:  # such as `a: b`, which YAML takes for a mapping
        written = source[node.start_mark.index : node.end_mark.index]
        text = written.strip().partition("\n")[0].rstrip()
    return yaml.ScalarNode(TEXT_TAG, text, style='"')


def _hash_name(node: yaml.Node, source: str) -> str | None:
    """Return a name such as `#day` that stands in place of a value. YAML takes it for a comment."""
    if node.tag != NULL_TAG or node.value != "":
        return None
    match = HASH_NAME.match(source, node.end_mark.index)
    return match[1].rstrip() if match else None
