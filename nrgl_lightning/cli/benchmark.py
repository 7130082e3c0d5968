"""`nrgl benchmark`."""

from collections.abc import Sequence
from pathlib import Path

from nrgl_lightning.benchmark.grid import Grid, run_grid
from nrgl_lightning.benchmark.results import write_results
from nrgl_lightning.cli.parsing import command_parser


def run(argv: Sequence[str]) -> None:
    parser = command_parser("benchmark")
    parser.add_argument("--out", type=str, default="runs/benchmark", help="The results' folder. Reuse it to resume.")
    parser.add_class_arguments(Grid, instantiate=False)
    options = parser.parse_args(argv).as_dict()
    out = Path(options.pop("out")).expanduser()
    del options["config"]
    grid = Grid(**options)
    print(write_results(run_grid(grid, out), grid.metrics, out), f"The results are in {out}", sep="\n")
