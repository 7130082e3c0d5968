"""One timed job, in a process of its own so that its peak memory is its own. It prints its figures as JSON."""

import json
import sys
import time
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import torch
from lightning import LightningModule, Trainer, seed_everything

from nrgl_lightning.baselines.folded_trees import FoldedTrees
from nrgl_lightning.baselines.trees import TunedTrees, extra
from nrgl_lightning.benchmark.whole_graph import WholeGraphNRGL
from nrgl_lightning.callbacks.run_folder import EpochLog
from nrgl_lightning.data.demo import demo_graph
from nrgl_lightning.data.events import TICKS_PER_DAY, Clock, EventLog
from nrgl_lightning.data.graph import Graph, row_ids
from nrgl_lightning.datamodule import GraphDataModule
from nrgl_lightning.features.history import HistoryFeatures
from nrgl_lightning.inspection.alerting import AlertRules
from nrgl_lightning.io.output import write_table
from nrgl_lightning.labels.folds import Folds
from nrgl_lightning.models.member import Member
from nrgl_lightning.module import NRGL
from nrgl_lightning.recipes import paper_model
from nrgl_lightning.trainer import make_trainer
from nrgl_lightning.utils.files import atomic
from nrgl_lightning.utils.memory import peak_megabytes, reuse_freed_memory

FEATURES = 32
DEGREE = 20
NOISE_RATE = 0.3
SIZES = {"card": 50, "merchant": 200}  # events per entity of the generated log
LOG_DAYS = 180
DELAY = 7 * TICKS_PER_DAY
FRAUD_RATE = 0.01
HUB_SHARE = 0.6
WARM_UP_EVENTS = 100


class TimedNRGL(NRGL):
    """Notes how long the trees take to grow."""

    trees_seconds = 0.0

    def fit_members(self, folds: Folds) -> dict[str, Member]:
        start = time.perf_counter()
        members = super().fit_members(folds)
        self.trees_seconds = time.perf_counter() - start
        return members


RECIPES: dict[str, Any] = {"default": TimedNRGL, "paper": paper_model, "whole": lambda: paper_model(WholeGraphNRGL)}


class Stopwatch(EpochLog):
    """Notes the time at the start of training, and after each batch. A batch's time includes its sampling."""

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.marks = [time.perf_counter()]

    def on_train_batch_end(self, trainer: Trainer, pl_module: LightningModule, *_: Any, **__: Any) -> None:
        if pl_module.device.type == "cuda":
            torch.cuda.synchronize()
        self.marks.append(time.perf_counter())


def generate(path: str, nodes: int, hub: bool) -> dict[str, Any]:
    """Write a demo graph as one relation. With `hub`, node 0 is linked to all."""
    graph = demo_graph(nodes, num_features=FEATURES, degree=DEGREE + 1)
    source, target = graph.all_edges().matrix().nonzero()
    once = source < target
    edges = np.stack([source[once], target[once]], 1)
    if hub:
        edges = np.concatenate([edges, np.arange(nodes, dtype=edges.dtype)[:, None] * np.array([0, 1], edges.dtype)])
    with atomic(Path(path)) as draft, draft.open("wb") as file:
        np.savez(file, node_features=graph.x, node_labels=graph.labels, edges=edges)
    return {}


def train(source: str, recipe: str, scores: str | None = None, test: bool = False, **options: Any) -> dict[str, Any]:
    """Load, train for one epoch unless `options` say otherwise, and perhaps test, or write all `scores`."""
    start = time.perf_counter()
    data = _data(source)
    model = RECIPES[recipe]()
    watch = Stopwatch()
    trainer = make_trainer(
        **{"max_epochs": 1, "logger": False, "enable_progress_bar": False, **options}, callbacks=[watch]
    )
    trainer.fit(model, datamodule=data)
    trained = time.perf_counter()
    step = median(np.diff(watch.marks)[1:])
    figures = {
        "edges": sum(edges.num_edges for edges in data.graph.relations.values()),
        "load_s": watch.marks[0] - start,
        "trees_s": getattr(model, "trees_seconds", 0.0),  # a part of load_s
        "step_ms": 1000 * step,
        "seeds_per_s": data.batch_size / step,
        "epoch_s": (trained - watch.marks[0]) / trainer.current_epoch,
    }
    if scores:
        found = AlertRules().apply(model.ensemble, data.graph, model.ensemble.scores_of(data.graph), {})
        write_table(Path(scores), found.table)
        figures["predict_s"] = time.perf_counter() - trained
    if test:
        figures["test_auroc"] = trainer.test(model, datamodule=data, verbose=False)[0]["test/auroc"]
    return {**figures, "peak_mb": peak_megabytes()} if trainer.is_global_zero else {}


def trees(source: str, library: str, seed: int) -> dict[str, Any]:
    """The peer that uses `library`, from reading the file to the scores. Imports are left out."""
    extra(library)
    start = time.perf_counter()
    {"lightgbm": FoldedTrees, "xgboost": TunedTrees}[library]().fit(_data(source, seed))
    return {"seconds": time.perf_counter() - start}


def history(events: int, hub: bool) -> dict[str, Any]:
    """The history features of a random card log with late labels. With `hub`, one merchant has most events."""
    rng = np.random.default_rng(0)
    entities = {name: rng.integers(max(events // size, 1), size=events, dtype=np.int32) for name, size in SIZES.items()}
    entities["merchant"][rng.random(events) < HUB_SHARE * hub] = 0
    ticks = np.sort(rng.integers(LOG_DAYS * TICKS_PER_DAY, size=events))
    reports = (rng.random(events) < FRAUD_RATE).astype(np.float32)
    log = EventLog(Clock(), ticks, rng.lognormal(size=events), reports, ticks + DELAY, DELAY)
    labels = np.zeros(events, np.int8)
    graph = Graph("generated", row_ids(events), np.empty((events, 0)), (), {}, labels, entities=entities, log=log)
    HistoryFeatures.of(graph).compute(graph.subgraph(np.arange(WARM_UP_EVENTS)))  # compiles the kernel
    start = time.process_time()
    HistoryFeatures.of(graph).compute(graph)
    return {"cpu_s": time.process_time() - start, "peak_mb": peak_megabytes()}


def _data(source: str, seed: int = 0) -> GraphDataModule:
    seed_everything(seed, verbose=False)
    return GraphDataModule(source, noise_rate=NOISE_RATE, verbose=False)


if __name__ == "__main__":
    reuse_freed_memory()  # as the nrgl command does
    jobs: dict[str, Any] = {"generate": generate, "train": train, "trees": trees, "history": history}
    if found := jobs[sys.argv[1]](**json.loads(sys.argv[2])):
        print(json.dumps(found))
