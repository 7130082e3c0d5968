"""Running a grid of cells, resumably."""

import hashlib
import json
import multiprocessing
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from dataclasses import asdict, dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

import torch

from nrgl_lightning import __version__
from nrgl_lightning.benchmark.cell import Cell, data_hash, run_cell
from nrgl_lightning.datamodule import GraphDataModule
from nrgl_lightning.errors import InputError, nearest, option, require
from nrgl_lightning.utils.files import write_text

Record = dict[str, Any]


@dataclass
class Grid:
    """Methods × data sets × noise × seeds. Every method meets the same splits and the same wrong labels.

    Args:
        methods: Each method's name, and its class path or its `class_path` and `init_args`.
        datasets: Each data set's name, and its `--data` options. `$VARIABLES` in its paths are expanded.
            `generated` may hold the arguments of a `GeneratedTable` instead of a source. A table with real
            noise names its `truth_column` and `group_column`. With `in_table`, a method is not told of injected noise.
            A set may have `noise` of its own, and fewer `seeds` or `methods`.
        noise: Each kind of noise, and its rates.
        seeds: Each fixes a split, its noise and the training.
        only: Run just these methods, or these data sets, or both.
        metrics: The figures that get a table. The first is plotted.
        studies: Also draw neighbours.png, from all true labels, and epochs.png.
        workers: Cells to run at once. They share the machine's cores, or $OMP_NUM_THREADS.
    """

    methods: dict[str, Any] = field(default_factory=dict)
    datasets: dict[str, dict[str, Any]] = field(default_factory=dict)
    noise: dict[str, list[float]] = field(default_factory=lambda: {"uniform": [0.0]})
    seeds: list[int] = field(default_factory=lambda: [0, 1, 2])
    only: list[str] = field(default_factory=list)
    metrics: list[str] = field(default_factory=lambda: ["test/auroc", "test/average_precision", "test/macro_f1"])
    studies: bool = False
    workers: int = 1

    def __post_init__(self) -> None:
        for name in ("methods", "datasets", "noise", "seeds", "metrics"):
            require(bool(getattr(self, name)), name, getattr(self, name), "at least one, as in configs/benchmark")
        require(self.workers >= 1, "workers", self.workers, "1 or more")
        for name in self.only:
            known = [*self.methods, *self.datasets]
            require(name in known, "only", name, f"a method or data set of the grid (nearest: {nearest(name, known)})")

    def cells(self) -> Iterator[Cell]:
        for seed, dataset in product(self.seeds, self._chosen(self.datasets)):
            settings = {"source": dataset, **self.datasets[dataset]}
            settings = _expanded(settings)
            noise = [(kind, float(rate)) for kind, rates in settings.pop("noise", self.noise).items() for rate in rates]
            allowed = settings.pop("methods", self.methods)
            methods = [method for method in self._chosen(self.methods) if method in allowed]
            if seed in settings.pop("seeds", self.seeds):
                for (kind, rate), method in product(noise, methods):
                    yield Cell(method, dataset, kind, rate, seed, self.methods[method], settings)

    def data(self, out: Path) -> dict[str, GraphDataModule]:
        """Each chosen data set, whatever the seed and the noise."""
        return {cell.dataset: cell.make_data(str(out / "cache")) for cell in self.cells()}

    def _chosen(self, names: dict[str, Any]) -> list[str]:
        return [name for name in names if name in self.only] or list(names)


def _expanded(value: Any) -> Any:
    """The value with the `$VARIABLES` in all of its text expanded."""
    if isinstance(value, dict):
        return {name: _expanded(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return list(map(_expanded, value))
    return os.path.expandvars(value) if isinstance(value, str) else value


def run_grid(grid: Grid, out: Path) -> list[Record]:
    """Run the cells that `out` does not hold yet for this data and version, and return all of them."""
    cells = list(grid.cells())
    cache = str(out / "cache")
    for cell in {cell.method: cell for cell in cells}.values():  # a mistake should not wait hours to show
        cell.make_method()
    hashes = {name: data_hash(data) for name, data in grid.data(out).items()}
    paths = [_path(out, cell, hashes[cell.dataset]) for cell in cells]
    missing = [(cell, path) for cell, path in zip(cells, paths, strict=True) if not path.exists()]
    print(f"{len(cells) - len(missing)} of {len(cells)} cells are done.", flush=True)
    _run(missing, cache, grid.workers)
    return [json.loads(path.read_text(encoding="utf-8")) for path in paths]


def _path(out: Path, cell: Cell, data: str) -> Path:
    identity = json.dumps([asdict(cell), data, __version__], sort_keys=True)
    return out / "cells" / f"{hashlib.sha256(identity.encode()).hexdigest()[:16]}.json"


def _run(missing: Sequence[tuple[Cell, Path]], cache: str, workers: int) -> None:
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["nrgl_lightning.benchmark.cell", "nrgl_lightning.baselines.nrgl", "torch._dynamo"])
    threads = max(torch.get_num_threads() // workers, 1)
    pool = ProcessPoolExecutor(workers, context, max_tasks_per_child=1)
    try:
        futures = [pool.submit(_run_and_store, cell, path, cache, threads) for cell, path in missing]
        for done, future in enumerate(as_completed(futures), 1):
            print(f"[{done}/{len(futures)}] {future.result()}", flush=True)
    except BrokenProcessPool as error:
        raise InputError(
            "A cell's process was killed, perhaps for want of memory. Finished cells are kept: run the same command "
            f"again, with fewer {option('workers')}."
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)


def _run_and_store(cell: Cell, path: Path, cache: str, threads: int) -> str:
    record = run_cell(cell, cache, threads)
    write_text(path, json.dumps(record))
    seconds = record["figures"]["seconds"]
    return f"{cell.method}, {cell.dataset}, {cell.noise_kind} {cell.noise_rate:g}, seed {cell.seed}: {seconds:.0f} s"
