"""`nrgl benchmark`."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from nrgl_lightning.benchmark.grid import Grid, run_grid
from nrgl_lightning.benchmark.results import KEYS, save, write_results
from nrgl_lightning.benchmark.studies import epochs_figure, neighbours_figure
from nrgl_lightning.cli.outputs import REMEDY, check_table_out
from nrgl_lightning.cli.parsing import add_overwrite, command_parser
from nrgl_lightning.cli.text_options import StoreText
from nrgl_lightning.errors import InputError

DEFAULT_OUT = "runs/benchmark"
RESULT_FILES = ("results.md", "results.png")
STUDY_FILES = ("neighbours.png", "epochs.png")


def run(argv: Sequence[str]) -> None:
    parser = command_parser("benchmark")
    parser.add_argument("--out", action=StoreText, default=DEFAULT_OUT, help="The results' folder. Reuse it to resume.")
    add_overwrite(parser)
    parser.add_class_arguments(Grid, instantiate=False)
    options = parser.parse_args(argv).as_dict()
    out = Path(options.pop("out") or DEFAULT_OUT).expanduser()
    overwrite = options.pop("overwrite")
    del options["config"]
    grid = Grid(**options)
    _check_folder(out, grid, overwrite)
    records = run_grid(grid, out)
    if grid.studies:
        save(neighbours_figure(grid.data(out)), out / "neighbours.png")
        save(epochs_figure(records), out / "epochs.png")
    print(write_results(records, grid.metrics, out), f"The results are in {out}", sep="\n")


def _check_folder(out: Path, grid: Grid, overwrite: bool) -> None:
    """Refuse a folder whose files have the names of the results, unless an earlier benchmark wrote them."""
    cells = list(out.glob("cells/*.json"))
    columns = {*KEYS, "method_settings", "data_settings"}
    for cell in cells:
        columns.update(json.loads(cell.read_bytes())["figures"])
    check_table_out(out / "results.csv", columns, _input_files(grid), overwrite)
    if overwrite or cells:
        return
    for name in RESULT_FILES + (STUDY_FILES if grid.studies else ()):
        path = out / name
        if path.exists() and path.stat().st_size:
            raise InputError(f"{path}: exists, and is not a benchmark's. {REMEDY}")


def _input_files(grid: Grid) -> list[Path]:
    files = []
    for settings in grid.datasets.values():
        for name in filter(None, (settings.get("source"), settings.get("edges"))):
            files.append(Path(os.path.expandvars(name)).expanduser())
    return [file for file in files if file.exists()]
