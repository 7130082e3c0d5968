"""`nrgl backtest`."""

from collections.abc import Sequence
from pathlib import Path

from lightning import seed_everything

from nrgl_lightning.backtesting.folder import REPORT, SCORES
from nrgl_lightning.backtesting.periods import backtest
from nrgl_lightning.cli import stopping
from nrgl_lightning.cli.launch import follow_launcher, is_first, is_first_on_machine
from nrgl_lightning.cli.outputs import input_files, refuse_input
from nrgl_lightning.cli.parsing import FOR_FIGURES, model_parser, parse
from nrgl_lightning.cli.run_folder import RUNS
from nrgl_lightning.cli.training_options import check_seed, trainer_options
from nrgl_lightning.datamodule import GraphDataModule
from nrgl_lightning.errors import require
from nrgl_lightning.evaluation.text import SHOWN_DECIMALS, as_json
from nrgl_lightning.labels.estimates import Estimate
from nrgl_lightning.module import NRGL

DEFAULT_OUT = RUNS / "backtest"
SHOWN = {"average_precision": "average precision", "daily_precision": "daily precision"}


def run(argv: Sequence[str]) -> None:
    parser = model_parser(
        "backtest", out=f"A folder, from which a stopped backtest resumes. Default: {DEFAULT_OUT}.", budget=FOR_FIGURES
    )
    parser.add_argument("--periods", type=int, default=4, help="How many dates to train at.")
    config = parse(parser, argv)
    require(config.data.source is not None, "data.source", None, "a table with times, or demo_log")
    check_seed(config)
    out = Path(config.out or DEFAULT_OUT).expanduser()
    refuse_input(out / SCORES, input_files(config))
    stopping.advice.set(lambda: "Finished periods are kept. To resume, run the same command again.")

    seed_everything(config.seed_everything, verbose=False)
    made = parser.instantiate(config)
    options = trainer_options(made)
    options["devices"], options["num_nodes"] = follow_launcher(options["devices"], options["num_nodes"])
    names = ("periods", "alerts_per_day", "cost_per_review", "overwrite")
    data, model = GraphDataModule(**made.data.as_dict()), NRGL(**made.model.as_dict())
    result = backtest(data, model, out=out, **{name: config[name] for name in names}, **options)
    if is_first() and is_first_on_machine():
        print(as_json({name: value for name, value in result.figures.items() if name != "periods"}, SHOWN_DECIMALS))
        for period in result.slices:
            figures = [
                f"{words} {_ranged(period.estimates[name])}"
                for name, words in SHOWN.items()
                if name in period.estimates
            ]
            print(f"From {period.name}: {period.anomalies:,} anomalies, {', '.join(figures)}")
        print(*result.outcomes.notes(), f"The backtest is in {out / REPORT}", sep="\n")


def _ranged(estimate: Estimate) -> str:
    return f"{estimate.value:.3f} ({estimate.low:.3f} to {estimate.high:.3f})"
