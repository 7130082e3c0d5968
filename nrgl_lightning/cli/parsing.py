"""The options that the model's commands share, and their defaults from a checkpoint."""

import re
from collections.abc import Sequence
from typing import Any, NoReturn

from jsonargparse import ActionConfigFile, ArgumentParser, Namespace, lazy_instance
from lightning import Trainer

from nrgl_lightning.callbacks.thresholds import ConfidenceThreshold, PercentileThreshold
from nrgl_lightning.checkpoint import read_checkpoint
from nrgl_lightning.cli import COMMANDS
from nrgl_lightning.data.sources import absolute
from nrgl_lightning.datamodule import GraphDataModule
from nrgl_lightning.errors import InputError, nearest
from nrgl_lightning.module import NRGL
from nrgl_lightning.nn.encoder import Encoder
from nrgl_lightning.nn.network import Network
from nrgl_lightning.training import DEFAULTS


class Parser(ArgumentParser):
    """Reports a mistake in one line, without the usage text."""

    def error(self, message: str, ex: Exception | None = None) -> NoReturn:
        if not self.exit_on_error:  # jsonargparse is trying a value against a nested class
            super().error(message, ex)
        if unknown := re.search(r"Unrecognized arguments: (--[\w.]+)", message, re.IGNORECASE):
            known = [option for action in self._actions for option in action.option_strings]
            message = f"{unknown[1]} is not an option (nearest: {nearest(unknown[1], known)})"
        raise InputError(f"{message.rstrip('. ')}. See {self.prog} --help.")


def command_parser(command: str) -> Parser:
    parser = Parser(prog=f"nrgl {command}", description=COMMANDS[command])
    parser.add_argument("-c", "--config", action=ActionConfigFile, help="A YAML file of options.")
    return parser


def model_parser(command: str, out: str | None = None) -> Parser:
    """A parser of everything that a config file may hold. `out` is the help for `--out`, if there is one."""
    parser = command_parser(command)
    parser.add_argument("--ckpt_path", type=str | None, help="A run's best.ckpt, or its last.ckpt to resume.")
    if out:
        parser.add_argument("--out", type=str | None, help=out)
    parser.add_argument("--seed_everything", type=int, default=0, help="Fixes the split, the noise and the training.")
    parser.add_class_arguments(GraphDataModule, "data", skip={"source", "edges", "seed"}, instantiate=False)
    parser.add_argument("--data.source", type=str | None, help="A data set's name, a file or a folder.")
    parser.add_argument("--data.edges", type=str | None, help="The edge table, if the source is a node table.")
    parser.add_class_arguments(NRGL, "model", instantiate=False)
    for name, kind in (("percentile", PercentileThreshold), ("confidence", ConfidenceThreshold)):
        parser.add_argument(f"--{name}", type=kind, default=lazy_instance(kind), help=kind.__doc__)
    parser.add_class_arguments(Trainer, "trainer", instantiate=False, fail_untyped=False, sub_configs=True)
    parser.set_defaults({f"trainer.{name}": value for name, value in DEFAULTS.items()})
    return parser


def parse(parser: Parser, argv: Sequence[str], resuming: bool = False) -> Namespace:
    """Parse `argv`. With `--ckpt_path`, whatever it leaves unsaid is as it was in training."""
    config = parser.parse_args(argv)
    if config.ckpt_path is None:
        return config
    checkpoint = read_checkpoint(config.ckpt_path)
    stored = {**(checkpoint.get("options", {}) if resuming else {}), **stored_options(checkpoint)}
    if config.data.source and absolute(config.data.source) != stored["data"]["source"]:
        stored["data"]["edges"] = None  # they belong to the other source
    return parser.parse_args(argv, parser.parse_object(stored))


def stored_options(checkpoint: dict[str, Any]) -> dict[str, Any]:
    model = checkpoint["hyper_parameters"]
    for name, base in (("network", Network), ("encoder", Encoder)):
        base.find(model[name]["class_path"])
    data = dict(checkpoint["state_dict"]["_extra_state"]["data"])
    return {"seed_everything": data.pop("seed"), "data": data, "model": model}
