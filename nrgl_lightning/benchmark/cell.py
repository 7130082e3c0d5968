"""One method, on one data set, with one kind and rate of noise and one seed."""

import math
import time
from copy import deepcopy
from dataclasses import asdict, dataclass
from typing import Any

import torch
from jsonargparse import ArgumentError, ArgumentParser
from lightning import seed_everything

from nrgl_lightning import __version__
from nrgl_lightning.baselines.method import Method
from nrgl_lightning.benchmark.generated import GeneratedTable
from nrgl_lightning.benchmark.given_labels import UNEVEN, GivenLabels, Untold
from nrgl_lightning.benchmark.measures import measure
from nrgl_lightning.data.fingerprint import digest
from nrgl_lightning.datamodule import GraphDataModule
from nrgl_lightning.errors import InputError, option
from nrgl_lightning.utils.instantiation import plain_refusals
from nrgl_lightning.utils.memory import peak_megabytes, reuse_freed_memory


@dataclass(frozen=True)
class Cell:
    """Everything that fixes a result, beside the data itself."""

    method: str
    dataset: str
    noise_kind: str
    noise_rate: float
    seed: int
    method_settings: Any  # a class path, or a dict of class_path and init_args
    data_settings: dict[str, Any]

    def make_data(self, cache: str) -> GraphDataModule:
        noise: dict[str, Any] = {"noise_kind": self.noise_kind, "noise_rate": self.noise_rate}
        settings = {"cache": cache, **self.data_settings}
        try:
            if "generated" in settings:
                settings["source"] = GeneratedTable(**settings.pop("generated")).graph(self.seed)
            if "truth_column" in settings:
                return GivenLabels.from_table(**settings, seed=self.seed, verbose=False)
            is_untold = settings.pop("in_table", False) or self.noise_kind == UNEVEN
            make = Untold if is_untold else GraphDataModule
            return make(**settings, **noise, seed=self.seed, verbose=False)
        except TypeError as error:
            raise InputError(f"Data set {self.dataset!r}: {error}. Give it only {option('data')} options.") from error

    def make_method(self) -> Method:
        parser = ArgumentParser(exit_on_error=False)
        parser.add_argument("--method", type=Method)
        settings = deepcopy(self.method_settings)  # parsing rewrites any list in place
        try:
            with plain_refusals() as instantiators:
                return parser.instantiate(parser.parse_object({"method": settings}), instantiators=instantiators).method
        except ArgumentError as error:
            raise InputError(f"Method {self.method!r}: {error}. Name a Method subclass and its arguments.") from error


def data_hash(data: GraphDataModule) -> str:
    """A hash of the graph, all its labels, and what its split may follow, whatever the seed and the noise."""
    others = (values for values in (data.graph.split, data.graph.time, data.graph.verified) if values is not None)
    return f"{data.graph_fingerprint}-{digest(data.oracle_labels.numpy(), *others)}"


def run_cell(cell: Cell, cache: str, threads: int) -> dict[str, Any]:
    """Fit and measure. Peak memory is the process's, so give each cell a process of its own."""
    torch.set_num_threads(threads)
    reuse_freed_memory()
    seed_everything(cell.seed, verbose=False)
    data = cell.make_data(cache)
    method = cell.make_method()
    for stage in ("fit", "test"):
        data.setup(stage)
    wall = time.perf_counter()
    cpu = time.process_time()
    outcome = method.fit(data)
    cost = {
        "seconds": time.perf_counter() - wall,
        "cpu_seconds": time.process_time() - cpu,
        "peak_mb": peak_megabytes(),
        "gpu_peak_mb": torch.cuda.max_memory_allocated() / 2**20,
    }
    figures = {**outcome.figures, **measure(outcome, data), **cost}
    return {
        **asdict(cell),
        "data_hash": data_hash(data),
        "version": __version__,
        "figures": _numbers(figures),
        "epochs": [_numbers(epoch) for epoch in outcome.epochs],
    }


def _numbers(figures: dict[str, float]) -> dict[str, float]:
    return {name: float(value) for name, value in figures.items() if math.isfinite(value)}
