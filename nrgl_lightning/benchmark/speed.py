"""Studies of time and memory. Each gives a table whose ratios come from one run on one machine."""

import json
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

import torch

from nrgl_lightning.benchmark import lasting
from nrgl_lightning.benchmark.daily_files import CHARGEBACKS, daily_options
from nrgl_lightning.benchmark.live import trained_checkpoint
from nrgl_lightning.benchmark.markdown import markdown_table
from nrgl_lightning.benchmark.processes import python

PACKAGE = "nrgl_lightning"

Study = Literal[
    "step",
    "process",
    "growth",
    "large",
    "ranks",
    "precision",
    "latency",
    "service",
    "daily",
    "soak",
    "history",
    "backtest",
    "stream",
]
Rows = dict[str, dict[str, float]]


@dataclass
class Speed:
    """What to measure on.

    Args:
        source: A graph with labels, for the studies that use real data.
        nodes: The size of the generated graph. `growth` compares it with a tenth, and `large` has ten times.
        batches: How many batches a step's time is the median of.
        out: A folder for the generated graphs and their scores.
        log: The config of a log, for `backtest`. Default: the generated card log.
        seed: Of the split and the flips, for `process` and `ranks`.
    """

    source: str = "yelp"
    nodes: int = 1_000_000
    batches: int = 30
    out: str = "runs/speed"
    log: str | None = None
    seed: int = 3

    def step(self) -> Rows:
        """A paper-recipe step on the CPU with sampled neighbours, against one on the whole graph."""
        rows: Rows = {}
        for name, source in ((Path(self.source).name, self.source), (f"{self.nodes:,} nodes", self._graph(self.nodes))):
            sampled = _probe(
                "train", source=source, recipe="paper", accelerator="cpu", limit_train_batches=self.batches
            )
            whole = _probe("train", source=source, recipe="whole", accelerator="cpu", limit_train_batches=3)
            rows |= _compared({f"{name}, sampled": sampled, f"{name}, whole graph": whole}, "step_ms", "peak_mb")
        return rows

    def process(self) -> Rows:
        """Whole commands at 30% flips, on one thread: `fit` against trees, and `predict` against `import torch`."""
        with TemporaryDirectory() as run:
            fit = self._fit("--data.noise_rate=0.3", out=run)
            predict = _seconds(
                "-m", PACKAGE, "predict", f"--ckpt_path={run}/best.ckpt", f"--out={run}/a.csv", threads=1
            )
        ours = {"nrgl fit": fit, "nrgl fit, no network": self._fit("--data.noise_rate=0.3", "--model.network=none")}
        groups = (
            {"like-for-like trees": self._trees("lightgbm"), **ours},
            {"tuned trees": self._trees("xgboost"), "nrgl fit, against those": fit},
            {"import torch": _seconds("-c", "import torch", threads=1), "nrgl predict": predict},
        )
        return {name: row for group in groups for name, row in _times(group).items()}

    def growth(self) -> Rows:
        """The default recipe on ten times the nodes at equal degree, and with a hub linked to all of them."""
        sizes = ((self.nodes // 10, False), (self.nodes, False), (self.nodes, True))
        rows = {f"{nodes:,} nodes{', hub' * hub}": self._train_and_score(nodes, hub) for nodes, hub in sizes}
        return _compared(rows, "load_s", "trees_s", "step_ms", "epoch_s", "predict_s", "peak_mb")

    def large(self) -> Rows:
        """The default recipe on a large graph: a limited epoch, then every node scored and written."""
        return {f"{10 * self.nodes:,} nodes": self._train_and_score(10 * self.nodes, limit_train_batches=self.batches)}

    def ranks(self) -> Rows:
        """A whole `fit` on one thread, on two threads, and on two CPU ranks of one thread each."""
        return _times(
            {
                "one thread": self._fit(),
                "two threads": self._fit(threads=2),
                "two ranks": self._fit("--trainer.devices=2"),
            }
        )

    def precision(self) -> Rows:
        """Five epochs of the default recipe in each precision, on the GPU if there is one."""
        device = torch.cuda.get_device_name() if torch.cuda.is_available() else "CPU"
        job: dict[str, Any] = {"source": self.source, "recipe": "default", "max_epochs": 5, "test": True}
        kinds = ("32-true", "bf16-mixed", "16-mixed")
        rows = {f"{device}, {kind}": _probe("train", precision=kind, **job) for kind in kinds}
        return _compared(rows, "step_ms", "seeds_per_s", "test_auroc")

    def history(self) -> Rows:
        """The history features of a generated log, on ten times the events, and with most of those at one merchant."""
        sizes = ((self.nodes, False), (10 * self.nodes, False), (10 * self.nodes, True))
        rows = {f"{count:,} events{', hub' * hub}": _probe("history", events=count, hub=hub) for count, hub in sizes}
        return _compared(rows, "cpu_s", "peak_mb")

    def latency(self) -> Rows:
        """A `Scorer` scores and adds one row of a generated log, against XGBoost on one row, on one thread."""
        return self._latency("process")

    def service(self) -> Rows:
        """The same through HTTP: `nrgl serve`, against its framework around XGBoost's call."""
        return self._latency("http")

    def daily(self) -> Rows:
        """`predict --state` on a day's rows and a restart of the service, after a tenth of the events and after all."""
        with TemporaryDirectory(dir=self._folder()) as scratch:
            checkpoint = trained_checkpoint(self.nodes // 10, Path(scratch))
            sizes = self.nodes // 10, self.nodes
            rows = {
                f"{size:,} earlier events": lasting.daily(checkpoint, size, Path(scratch, str(size))) for size in sizes
            }
        return _compared(rows, *next(iter(rows.values())))

    def soak(self) -> Rows:
        """The service's memory, as events keep coming."""
        with TemporaryDirectory(dir=self._folder()) as scratch:
            rows = lasting.soak(trained_checkpoint(self.nodes, Path(scratch)), self.nodes, Path(scratch))
        return _compared(rows, "memory_mb", "disk_mb")

    def backtest(self) -> Rows:
        """Whole commands on a log, on one thread: a backtest of four periods against one `fit`."""
        data = f"--config={self.log}" if self.log else "--data.source=demo_log"
        rows = {}
        for command in ("fit", "backtest"):
            with TemporaryDirectory() as run:
                rows[f"nrgl {command}"] = {"seconds": _seconds("-m", PACKAGE, command, data, "--out", run, threads=1)}
        return _compared(rows, "seconds")

    def stream(self) -> Rows:
        """Whole commands on a generated log in daily files, and on ten times its events: `fit`, then `predict`."""
        rows = {}
        for events in (self.nodes, 10 * self.nodes):
            with TemporaryDirectory() as run:
                data = daily_options(self._log(events))
                fit = python("-m", PACKAGE, "fit", *data, "--data.link_by=[card, merchant]", f"--out={run}", threads=1)
                model = f"--ckpt_path={run}/best.ckpt"
                predict = python("-m", PACKAGE, "predict", model, f"--out={run}/scores.parquet", threads=1)
            rows[f"{events:,} events"] = {
                "fit_cpu_s": fit.cpu_s,
                "predict_cpu_s": predict.cpu_s,
                "seconds": fit.seconds + predict.seconds,
                "peak_mb": max(fit.peak_mb, predict.peak_mb),
            }
        return _compared(rows, "fit_cpu_s", "predict_cpu_s", "seconds", "peak_mb")

    def _fit(self, *options: str, out: str | None = None, threads: int = 1) -> float:
        common = f"--data.source={self.source}", "--trainer.accelerator=cpu", f"--seed_everything={self.seed}"
        with TemporaryDirectory() as run:
            return _seconds("-m", PACKAGE, "fit", *common, *options, f"--out={out or run}", threads=threads)

    def _trees(self, library: str) -> float:
        """The time of a script that imports `library`, reads the data, fits the peer and scores."""
        job = _probe("trees", threads=1, source=self.source, library=library, seed=self.seed)
        return job["seconds"] + _seconds("-c", f"import {library}", threads=1)

    def _latency(self, way: str) -> Rows:
        job = python("-m", f"{__package__}.latency", way, self.nodes, self._folder(), threads=1)
        return _compared(json.loads(job.output), "median_ms", "p99_ms")

    def _folder(self) -> Path:
        """`out`, where a state is on a real disk. A temporary folder may be in memory."""
        Path(self.out).mkdir(parents=True, exist_ok=True)
        return Path(self.out)

    def _log(self, events: int) -> Path:
        folder = Path(self.out, f"log{events}")
        if not (folder / CHARGEBACKS).exists():
            python("-m", f"{__package__}.daily_files", folder, events)
        return folder

    def _train_and_score(self, nodes: int, hub: bool = False, **options: Any) -> dict[str, float]:
        scores = str(Path(self.out, "scores.csv"))
        return _probe("train", source=self._graph(nodes, hub), recipe="default", scores=scores, **options)

    def _graph(self, nodes: int, hub: bool = False) -> str:
        path = Path(self.out, f"{nodes}{'-hub' * hub}.npz")
        if not path.exists():
            _probe("generate", path=str(path), nodes=nodes, hub=hub)
        return str(path)


def table(rows: Rows) -> str:
    """The rows as Markdown."""
    lines = [["", *next(iter(rows.values()))]]
    for row, figures in rows.items():
        lines.append([row, *(f"{value:,.0f}" if value >= 100 else f"{value:.3g}" for value in figures.values())])
    return markdown_table(*lines)


def _compared(rows: Rows, *names: str) -> Rows:
    """The named figures, each followed by its ratio to the first row's."""
    first = next(iter(rows.values()))
    return {
        row: {
            key: value
            for name in names
            for key, value in ((name, found[name]), (f"{name} ×", found[name] / first[name]))
        }
        for row, found in rows.items()
    }


def _times(seconds: dict[str, float]) -> Rows:
    return _compared({name: {"seconds": value} for name, value in seconds.items()}, "seconds")


def _probe(job: str, threads: int | None = None, **arguments: Any) -> dict[str, float]:
    return json.loads(python("-m", f"{__package__}.probe", job, json.dumps(arguments), threads=threads).output or "{}")


def _seconds(*arguments: str, threads: int | None = None) -> float:
    return python(*arguments, threads=threads).seconds
