"""The options that the model's commands share, and their defaults from a checkpoint."""

import re
from argparse import SUPPRESS
from collections.abc import Sequence
from contextlib import chdir
from pathlib import Path
from typing import Any, NoReturn

import yaml
from jsonargparse import ActionConfigFile, ArgumentParser, Namespace, set_dumper, set_loader

from nrgl_lightning.cli import COMMANDS
from nrgl_lightning.cli.launch import is_launched
from nrgl_lightning.cli.mistakes import plain_mistake
from nrgl_lightning.cli.text_options import StoreText, add_data_options, check_text_options, load_yaml
from nrgl_lightning.errors import InputError, nearest, option
from nrgl_lightning.evaluation.budget import Budget
from nrgl_lightning.io.locations import absolute
from nrgl_lightning.io.options import NOT_INHERITED
from nrgl_lightning.models.checkpoint import ensemble_state, read_checkpoint
from nrgl_lightning.models.parts import built_parts
from nrgl_lightning.utils.instantiation import plain_refusals

DEFAULT_COMPONENTS = ("model.network", "model.encoder")
# The options of the commands that use a trained model, which need no Lightning.
SCORING_FLAG = re.compile(
    r"--(data\.\w+\+?|model\.threshold|ckpt_path|out|overwrite|seed_everything|top|reasons|size|id|format"
    r"|alerts_per_day|cost_per_review|rank_by|columns|against|state)"
)
FOR_FIGURES = ("Take the daily figures at so many alerts.", "Give the savings at this cost of checking an alert.")
YAML_MODE = "nrgl_yaml"

set_loader(YAML_MODE, load_yaml, exceptions=(yaml.YAMLError,))
set_dumper(YAML_MODE, lambda options: yaml.safe_dump(options, allow_unicode=True, sort_keys=False))


class Parser(ArgumentParser):
    """Reports a mistake in one line, without the usage text, and reads config files as UTF-8."""

    def error(self, message: str, ex: Exception | None = None) -> NoReturn:
        hints = {action.dest: action._typehint for action in self._actions if hasattr(action, "_typehint")}
        if not self.exit_on_error:  # jsonargparse is trying a value against a nested class
            super().error(plain_mistake(message, hints, str) or message, ex)
        message = plain_mistake(message, hints, option) or message
        unknown = re.search(r"Unrecognized arguments: (--[\w.]+)", message, re.IGNORECASE)
        if unknown:
            message = f"{unknown[1]} is not an option (nearest: {nearest(unknown[1], self._option_string_actions)})"
        raise InputError(f"{message.rstrip('. ')}. See {self.prog} --help.")

    def instantiate(self, *args: Any, **kwargs: Any) -> Namespace:
        """Make the objects that the options name. A class that refuses its options says so in one line."""
        if not self.exit_on_error:  # a nested class, for which the outer call's instantiators hold
            return super().instantiate(*args, **kwargs)
        with plain_refusals() as instantiators:
            return super().instantiate(*args, **kwargs, instantiators=instantiators)

    def get_defaults(self, *args: Any, **kwargs: Any) -> Namespace:
        """Leave the default components unset. Else another class would take over their values, such as `width`."""
        defaults = super().get_defaults(*args, **kwargs)
        for name in DEFAULT_COMPONENTS:
            if name in defaults:
                defaults[name] = None
        return defaults

    def parse_path(self, path: Any, *args: Any, **kwargs: Any) -> Namespace:
        file = Path(path).expanduser()
        if not file.is_file():  # such as standard input
            return super().parse_path(path, *args, **kwargs)
        try:
            content = file.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError as error:
            raise InputError(f"{path}: is not UTF-8 text. Save it as UTF-8.") from error
        with chdir(file.parent):  # the file may name other config files beside it
            return self.parse_string(content, file.name, *args, **kwargs)


def command_parser(command: str) -> Parser:
    """Make the parser that every command starts from."""
    parser = Parser(prog=f"nrgl {command}", description=COMMANDS[command], parser_mode=YAML_MODE)
    parser.add_argument("-c", "--config", action=ActionConfigFile, help="A YAML file of options.")
    return parser


def add_overwrite(parser: Parser) -> None:
    """Add the flag of the commands that write files."""
    parser.add_argument("--overwrite", action="store_true", help="Replace whatever is at --out, unless it is an input.")


def needs_training_options(argv: Sequence[str]) -> bool:
    """Tell whether a command on a trained model needs Lightning: for a config file, its help or several devices."""
    flags = [word.partition("=")[0] for word in argv if re.match(r"--?[a-zA-Z]", word)]
    return is_launched() or not all(SCORING_FLAG.fullmatch(flag) for flag in flags)


def model_parser(
    command: str, out: str | None = None, training_options: bool = True, budget: Sequence[str] = (SUPPRESS, SUPPRESS)
) -> Parser:
    """Make a parser of everything that a config file may hold.

    `out` is the help for `--out`, if there is one. `budget` has those of the budget, if the command reads it.
    """
    parser = command_parser(command)
    parser.add_argument("--ckpt_path", action=StoreText, help="A run's best.ckpt, or its last.ckpt to resume.")
    if out:
        parser.add_argument("--out", action=StoreText, help=out)
        add_overwrite(parser)
    parser.add_argument("--seed_everything", type=int, default=0, help="Fixes the split, the noise and the training.")
    for name, text in zip(("--alerts_per_day", "--cost_per_review"), budget, strict=True):
        parser.add_argument(name, type=float | None, help=text)
    add_data_options(parser)
    if training_options:
        from nrgl_lightning.cli.training_options import add_training_options

        add_training_options(parser)
    else:
        parser.add_argument("--model.threshold", type=float | None)
    return parser


def budget_of(config: Namespace) -> Budget:
    """Return the alerts a day and the cost of a review."""
    return Budget(config.alerts_per_day, config.cost_per_review)


def parse(parser: Parser, argv: Sequence[str], resuming: bool = False) -> Namespace:
    """Parse `argv`. With `--ckpt_path`, whatever it leaves unsaid is as it was in training."""
    config = parser.parse_args(argv)
    check_text_options(config.data)
    if config.ckpt_path is None:
        return config
    checkpoint = read_checkpoint(config.ckpt_path)
    stored = stored_options(checkpoint)
    if "trainer" not in config:
        stored["model"] = {"threshold": stored["model"]["threshold"]}
    if resuming:
        stored = {**checkpoint.get("options", {}), **stored}
    if config.data.source and absolute(config.data.source) != stored["data"]["source"]:
        for name in NOT_INHERITED:
            stored["data"].pop(name, None)
    return parser.parse_args(argv, parser.parse_object(stored))


def stored_options(checkpoint: dict[str, Any]) -> dict[str, Any]:
    """Return the seed and the options of the data and the model that a checkpoint was trained with."""
    model = checkpoint["hyper_parameters"]
    built_parts(model)  # for its message, if a class cannot be imported
    data = dict(ensemble_state(checkpoint)["record"]["settings"])
    return {"seed_everything": data.pop("seed"), "data": data, "model": model}
