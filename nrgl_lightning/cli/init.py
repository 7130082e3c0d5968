"""`nrgl init`."""

import sys
import textwrap
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import yaml
from jsonargparse import Namespace

from nrgl_lightning.cli.outputs import REMEDY, input_files, refuse_input
from nrgl_lightning.cli.parsing import add_overwrite, command_parser
from nrgl_lightning.cli.text_options import StoreText, add_data_options, check_text_options
from nrgl_lightning.errors import InputError, option, require
from nrgl_lightning.inspection.proposal import Proposal, propose
from nrgl_lightning.io.options import SOURCE_COMPANIONS
from nrgl_lightning.sampling.options import DataOptions
from nrgl_lightning.utils.files import write_text
from nrgl_lightning.utils.values import plain

WIDTH = 110
UNSURE = "UNSURE:"
PATHS = ("source", *SOURCE_COMPANIONS, "root", "cache")


def run(argv: Sequence[str]) -> None:
    parser = command_parser("init")
    parser.add_argument("--out", action=StoreText, help="The YAML file to write. Default: data.yaml.")
    add_overwrite(parser)
    add_data_options(parser)
    config = parser.parse_args(argv)
    check_text_options(config.data)
    given = _given(config.data)
    if "source" not in given:
        raise InputError(f"Name your table, or the folder of your export, with {option('data.source')}.")
    out = Path(config.out or "data.yaml").expanduser()
    _check_out(out, config)

    proposal = propose(**given)
    write_text(out, _config_text(proposal))
    print(proposal.summary)
    for name, guess in proposal.guesses.items():
        print(f"  {name}: {_as_yaml(guess.value)}{'' if guess.sure else '  (unsure)'}")
    for remark in proposal.remarks:
        print(f"Warning: {remark}")
    advice = "" if all(guess.sure for guess in proposal.guesses.values()) else f" Check the lines marked {UNSURE[:-1]}."
    print(f"Wrote {out}.{advice} To train: nrgl fit {option('config', str(out))}")


def _given(data: Namespace) -> dict[str, Any]:
    """The options that the user has set. Even `demo` counts as a source."""
    defaults = {field.name: field.default for field in fields(DataOptions) if field.name != "source"}
    typed = {name: value for name, value in data.as_dict().items() if value is not None}
    return {name: value for name, value in typed.items() if plain(value) != plain(defaults.get(name))}


def _check_out(out: Path, config: Namespace) -> None:
    """Tables have other extensions, so the name alone keeps `out` from replacing one that is found later."""
    refuse_input(out, input_files(Namespace(ckpt_path=None, config=config.config, data=config.data)))
    is_yaml = out.resolve().suffix.lower() in (".yaml", ".yml") and not out.is_dir()
    require(is_yaml, "out", str(out), "a file name that ends in .yaml")
    if out.exists() and not config.overwrite:
        raise InputError(f"{out}: exists. {REMEDY}")


def _config_text(proposal: Proposal) -> str:
    """The config, with each guess under its reason. Paths are absolute, so that it runs from any folder."""
    settings = proposal.data().settings()
    lines = _comment(f"Written by nrgl init. {proposal.summary} Check the guesses, above all any that is unsure.", "")
    for remark in proposal.remarks:
        lines += _comment(f"Warning: {remark}", "")
    lines.append("data:")
    for name, value in proposal.options.items():
        if guess := proposal.guesses.get(name):
            lines += _comment(guess.reason if guess.sure else f"{UNSURE} {guess.reason}", "  ")
        lines.append(f"  {name}: {_as_yaml(settings[name] if name in PATHS else value)}")
    for name, offer in proposal.offers.items():
        lines += ["", *_comment(offer.reason, "  "), f"  # {name}: {_as_yaml(offer.value)}"]
    return "\n".join([*lines, ""])


def _as_yaml(value: object) -> str:
    """A value on one line. Text is in double quotes, where YAML escapes line breaks and guesses no type."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_as_yaml, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{name}: {_as_yaml(item)}' for name, item in value.items())}}}"
    style = '"' if isinstance(value, str) else None
    return yaml.safe_dump(value, default_style=style, allow_unicode=True, width=sys.maxsize).partition("\n")[0]


def _comment(text: str, indent: str) -> list[str]:
    """Lines of a comment. A character that could end it, or that YAML refuses, becomes a space."""
    printable = "".join(character if character.isprintable() else " " for character in text)
    mark = f"{indent}# "
    return textwrap.wrap(
        printable, WIDTH, initial_indent=mark, subsequent_indent=mark, break_long_words=False, break_on_hyphens=False
    )
