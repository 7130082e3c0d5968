"""The time to score and add one row, against XGBoost. Run it as a module, so that its threads can be limited."""

import json
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event, Thread
from typing import Any

import numpy as np

from nrgl_lightning.benchmark.live import Client, LiveData, serving, trained_checkpoint
from nrgl_lightning.benchmark.peer_service import peer
from nrgl_lightning.serving.scorer import Scorer

GROWTH = 10  # The large history has this many times the events of the small one.
MAX_TIMED_ROWS = 2000  # twenty of them lie beyond the 99th percentile
TURN_ROWS = 50  # the methods take turns, so that a busy machine slows all alike. The first turn only warms up
LATE_SECONDS = 0.05  # between two late labels

Method = tuple[Callable[[Any], object], Sequence[Any]]  # a call, and the rows to give it
Figures = dict[str, dict[str, float]]


def in_process(events: int, folder: Path) -> Figures:
    """XGBoost, and a `Scorer` after a tenth of `events` and after all."""
    count = _count(events)
    checkpoint = trained_checkpoint(events // GROWTH, folder)
    predict, frames = peer(count)
    methods: dict[str, Method] = {"XGBoost": (predict, frames)}
    for size in (events // GROWTH, events):
        data = LiveData.of(size, count)
        scorer = Scorer(checkpoint, data.history)
        methods[f"Scorer, {size:,} earlier events"] = partial(_score_and_add, scorer), data.rows
    with Scorer(checkpoint, data.history, state=folder / "state") as scorer:
        methods["the same with a state folder"] = partial(_score_and_add, scorer), data.rows
        return _timed(methods, count)


def through_http(events: int, folder: Path) -> Figures:
    """FastAPI around XGBoost's call, and `nrgl serve` after `events`: alone, and while late labels arrive."""
    count = _count(events)
    data = LiveData.of(events, 2 * count)
    options = data.options(trained_checkpoint(events // GROWTH, folder), folder)
    with ExitStack() as stack:
        other = Client(stack.enter_context(serving("-m", f"{__package__}.peer_service")).url)
        url = stack.enter_context(serving("-m", "nrgl_lightning", "serve", *options)).url
        figures: Figures = {}
        for name, rows in {"": data.rows[:count], ", with late labels": data.rows[count:]}.items():
            if name:
                stack.enter_context(_late_labels(url, data))
            calls = {"XGBoost": other, "nrgl serve": Client(url)}
            figures |= _timed(
                {f"{own}{name}": (partial(one.post, "/score"), rows) for own, one in calls.items()}, count
            )
        return figures


@contextmanager
def _late_labels(url: str, data: LiveData) -> Iterator[None]:
    client, is_over = Client(url), Event()

    def send() -> None:
        for label in data.late_labels():
            client.post("/labels", [label])
            if is_over.wait(LATE_SECONDS):
                return

    thread = Thread(target=send)
    thread.start()
    try:
        yield
    finally:
        is_over.set()
        thread.join()


def _count(events: int) -> int:
    return TURN_ROWS + min(MAX_TIMED_ROWS, events // GROWTH**2)


def _timed(methods: dict[str, Method], count: int) -> Figures:
    times: dict[str, list[float]] = {name: [] for name in methods}
    for start in range(0, count, TURN_ROWS):
        for name, (method, rows) in methods.items():
            times[name] += [_milliseconds(method, row) for row in rows[start : start + TURN_ROWS]]
    return {
        name: {"median_ms": float(np.median(each[TURN_ROWS:])), "p99_ms": float(np.percentile(each[TURN_ROWS:], 99))}
        for name, each in times.items()
    }


def _score_and_add(scorer: Scorer, row: dict[str, Any]) -> None:
    scorer.score(row)
    scorer.add(row)


def _milliseconds(method: Callable[[Any], object], row: Any) -> float:
    start = time.perf_counter()
    method(row)
    return 1000 * (time.perf_counter() - start)


if __name__ == "__main__":
    with TemporaryDirectory(dir=sys.argv[3]) as scratch:
        study = {"process": in_process, "http": through_http}[sys.argv[1]]
        print(json.dumps(study(int(sys.argv[2]), Path(scratch))))
