"""`nrgl benchmark`."""

from collections.abc import Sequence
from pathlib import Path

from nrgl_lightning.benchmark.grid import Grid, run_grid
from nrgl_lightning.benchmark.results import save, write_results
from nrgl_lightning.benchmark.studies import epochs_figure, neighbours_figure
from nrgl_lightning.cli.parsing import command_parser


def run(argv: Sequence[str]) -> None:
    parser = command_parser("benchmark")
    parser.add_argument("--out", type=str, default="runs/benchmark", help="The results' folder. Reuse it to resume.")
    parser.add_class_arguments(Grid, instantiate=False)
    options = parser.parse_args(argv).as_dict()
    out = Path(options.pop("out")).expanduser()
    del options["config"]
    grid = Grid(**options)
    records = run_grid(grid, out)
    if grid.studies:
        save(neighbours_figure(grid.data(out)), out / "neighbours.png")
        save(epochs_figure(records), out / "epochs.png")
    print(write_results(records, grid.metrics, out), f"The results are in {out}", sep="\n")
