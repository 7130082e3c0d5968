"""The `nrgl` command. Nothing heavy is imported until a subcommand runs."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from nrgl_lightning import __version__
from nrgl_lightning.cli.flags import as_flag
from nrgl_lightning.errors import InputError, option_spelling

COMMANDS = {
    "fit": "Train a model, test it, and write a run folder. With no arguments: the demo.",
    "validate": "Measure a checkpoint on the validation labels.",
    "test": "Measure a checkpoint on the test labels.",
    "predict": "Score every node of a graph.",
    "audit": "List the training and validation labels, most suspect first.",
    "explain": "Show which columns and neighbours moved one node's score.",
    "benchmark": "Compare methods over data sets, kinds and rates of noise, and seeds.",
    "speed": "Measure time and memory, against baselines and as graphs grow.",
}


def main(argv: Sequence[str] | None = None) -> None:
    """Run a subcommand. Bad input ends in one line on stderr and exit status 1."""
    arguments = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(
        prog="nrgl",
        description="Fraud and anomaly detection on graphs whose training labels are partly wrong.",
        epilog="For a command's options: nrgl COMMAND --help",
    )
    parser.add_argument("--version", action="version", version=f"nrgl {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    command = parser.parse_args(arguments[:1] or ["--help"]).command
    sys.path.append("")  # so that classes in the current folder can be named, without hiding installed ones
    spelling = option_spelling.set(as_flag)
    try:
        import_module(f"{__name__}.{command}").run(arguments[1:])
    except InputError as error:
        speaks = os.environ.get("LOCAL_RANK", "0") == "0"  # a machine's other ranks would repeat it
        sys.exit(f"nrgl: error: {' '.join(str(error).split())}" if speaks else 1)
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        option_spelling.reset(spelling)
