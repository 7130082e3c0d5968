"""The time that one row takes, in a process of its own. It prints its figures as JSON."""

import json
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from lightning import seed_everything

from nrgl_lightning.data.demo_log import LINK_BY, MIN_EVENTS, demo_log
from nrgl_lightning.datamodule import GraphDataModule
from nrgl_lightning.errors import InputError, require
from nrgl_lightning.module import NRGL
from nrgl_lightning.serving.scorer import Scorer
from nrgl_lightning.trainer import make_trainer

GROWTH = 10  # of the history
MAX_TRAINING_EVENTS = 40_000  # as in `demo_log`; more make no larger model
MAX_TIMED_ROWS = 2000  # twenty of them lie beyond the 99th percentile
TURN_ROWS = 50  # the methods take turns, so that a busy machine slows all alike. The first turn only warms up
PEER_TREES = 300
PEER_COLUMNS = 60
PEER_ROWS = 5000

Method = tuple[Callable[[Any], object], Sequence[Any]]  # a call, and the rows to give it


def latency(events: int) -> dict[str, dict[str, float]]:
    """The median and the 99th percentile of XGBoost, and of a `Scorer` after a tenth of `events` and after all."""
    require(events >= GROWTH * MIN_EVENTS, "nodes", events, f"{GROWTH * MIN_EVENTS} or more")
    try:
        import pandas as pd
        from xgboost import XGBClassifier
    except ImportError as error:
        raise InputError(f"The latency study needs {error.name}. Install it.") from error
    sizes = (events // GROWTH, events)
    count = TURN_ROWS + min(MAX_TIMED_ROWS, sizes[0] // GROWTH)

    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(PEER_ROWS, PEER_COLUMNS))).add_prefix("x")
    peer = XGBClassifier(n_estimators=PEER_TREES, n_jobs=1).fit(table, table.x0 > rng.normal(size=PEER_ROWS))
    methods: dict[str, Method] = {"XGBoost": (peer.predict_proba, [table.iloc[[row]] for row in range(count)])}

    model = _trained(pd.DataFrame(demo_log(min(sizes[0], MAX_TRAINING_EVENTS)).columns))
    for size in sizes:
        log = pd.DataFrame(demo_log(size + count, seed=1).columns)
        call = partial(_score_and_add, Scorer(model, log[:size]))
        methods[f"Scorer, {size:,} earlier events"] = (call, log[size:].to_dict("records"))

    times: dict[str, list[float]] = {name: [] for name in methods}
    for start in range(0, count, TURN_ROWS):
        for name, (method, rows) in methods.items():
            times[name] += [_milliseconds(method, row) for row in rows[start : start + TURN_ROWS]]
    return {
        name: {"median_ms": float(np.median(each[TURN_ROWS:])), "p99_ms": float(np.percentile(each[TURN_ROWS:], 99))}
        for name, each in times.items()
    }


def _trained(log: Any) -> NRGL:
    seed_everything(0, verbose=False)
    model = NRGL()
    trainer = make_trainer(accelerator="cpu", logger=False, enable_progress_bar=False, enable_checkpointing=False)
    trainer.fit(model, datamodule=GraphDataModule(log, link_by=LINK_BY, verbose=False))
    return model


def _score_and_add(scorer: Scorer, row: dict[str, Any]) -> None:
    scorer.score(row)
    scorer.add(row)


def _milliseconds(method: Callable[[Any], object], row: Any) -> float:
    start = time.perf_counter()
    method(row)
    return 1000 * (time.perf_counter() - start)


if __name__ == "__main__":
    print(json.dumps(latency(int(sys.argv[1]))))
