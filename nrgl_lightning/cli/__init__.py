"""The `nrgl` command. Nothing heavy is imported until a subcommand runs."""

import argparse
import os
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from importlib import import_module

from nrgl_lightning import __version__
from nrgl_lightning.cli import console
from nrgl_lightning.cli.flags import as_flag
from nrgl_lightning.cli.launch import meet_torchrun_ranks
from nrgl_lightning.cli.stopping import stop_on_signals
from nrgl_lightning.errors import InputError, option_spelling
from nrgl_lightning.utils.memory import lasting_objects, reuse_freed_memory
from nrgl_lightning.utils.ranks import RANKS

COMMANDS = {
    "init": "Look at your tables, and write a config with a guess at each column's role.",
    "fit": "Train a model, test it, and write a run folder. With no arguments: the demo.",
    "validate": "Measure a checkpoint on the validation labels.",
    "test": "Measure a checkpoint on the test labels, or watch it on recent rows.",
    "backtest": "Train at each of several dates, on what was known then, and measure the period that follows.",
    "compare": "Set a checkpoint against another, or against the scores in use: better, worse or too close to call.",
    "predict": "Score every node of a graph, or list the top alerts with reasons.",
    "serve": "Score rows over HTTP, take their labels, and keep both in a state that survives restarts.",
    "audit": "List the training and validation labels, most suspect first.",
    "queue": "Draw the labels whose check would teach most, for analysts to fill in.",
    "explain": "Show which columns and neighbours moved one node's score.",
    "benchmark": "Compare methods over data sets, kinds and rates of noise, and seeds.",
    "speed": "Measure time and memory, against baselines and as graphs grow.",
}


def main(argv: Sequence[str] | None = None) -> None:
    """Run a subcommand. Bad input ends in a message on stderr and exit status 1."""
    owns_process = argv is None
    if argv is None:
        console.leave_ascii_locale()
        reuse_freed_memory()
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy's idle threads would spin against torch's
        argv = sys.argv[1:]
    console.escape_unprintable_text()
    arguments = list(argv)
    command = _command(arguments)
    sys.path.append("")  # so that classes in the current folder can be named, without hiding installed ones
    spelling = option_spelling.set(as_flag)
    try:
        with stop_on_signals(command), console.plain_warnings(), console.plain_full_disk():
            with lasting_objects() if owns_process else nullcontext():
                module = import_module(f"{__name__}.{command}")
            meet_torchrun_ranks()
            module.run(arguments[1:])
            RANKS.wait_for_all()
    except InputError as error:
        if not RANKS.are_several:
            sys.exit(console.error_text(error))
        RANKS.fail(partial(print, console.error_text(error), file=sys.stderr, flush=True))
        sys.exit(1)
    finally:
        option_spelling.reset(spelling)


def _command(arguments: list[str]) -> str:
    parser = argparse.ArgumentParser(
        prog="nrgl",
        description="Fraud and anomaly detection on graphs whose training labels are partly wrong.",
        epilog="For a command's options: nrgl COMMAND --help",
    )
    parser.add_argument("--version", action="version", version=f"nrgl {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    return parser.parse_args(arguments[:1] or ["--help"]).command
