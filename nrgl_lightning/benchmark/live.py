"""What the studies of serving share: a model, a generated log that goes on, and a service on loopback."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from nrgl_lightning.benchmark.processes import environment, python
from nrgl_lightning.data.demo_log import LINK_BY, MIN_EVENTS, demo_log
from nrgl_lightning.errors import InputError
from nrgl_lightning.io.output import write_table
from nrgl_lightning.io.tables.frames import NamedColumns, take_rows

MAX_TRAINING_EVENTS = 40_000  # as in `demo_log`; more make no larger model
LABEL_COLUMNS = ("label", "label_time")
LATENESS = np.timedelta64(30, "D")


@dataclass(frozen=True)
class LiveData:
    """A card log, cut into its `history` and the `later` rows. Those have no labels."""

    history: NamedColumns
    later: NamedColumns

    @classmethod
    def of(cls, events: int, later: int) -> Self:
        log = NamedColumns("the generated log", demo_log(max(events + later, MIN_EVENTS), seed=1).columns)
        rest = {
            name: cells[events : events + later] for name, cells in log.columns.items() if name not in LABEL_COLUMNS
        }
        return cls(take_rows(log, np.arange(events)), NamedColumns(log.origin, rest))

    @property
    def rows(self) -> list[dict[str, Any]]:
        """The later rows, as JSON would bring them."""
        columns = {name: _plain(cells) for name, cells in self.later.columns.items()}
        return [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]

    def late_labels(self) -> list[dict[str, Any]]:
        """Chargebacks that are dated LATENESS before the end of the history, or earlier."""
        ids, times = (self.history.columns[name] for name in ("id", "time"))
        rows = np.flatnonzero(times <= times.max() - LATENESS)[::-1][:MAX_TRAINING_EVENTS]
        pairs = zip(_plain(ids[rows]), _plain(times[rows] + np.timedelta64(1, "s")), strict=True)
        return [{"id": id, "label": 1, "label_time": time} for id, time in pairs]

    def options(self, checkpoint: Path, folder: Path) -> list[str]:
        """The flags for a new state in `folder`, which starts from the history."""
        write_table(history := folder / "history.parquet", dict(self.history.columns))
        return [f"--ckpt_path={checkpoint}", f"--state={folder / 'state'}", f"--data.history={history}"]


def trained_checkpoint(events: int, folder: Path) -> Path:
    """The default model of a generated log."""
    write_table(
        source := folder / "training.parquet", demo_log(min(max(events, MIN_EVENTS), MAX_TRAINING_EVENTS)).columns
    )
    data = f"--data.source={source}", f"--data.link_by=[{', '.join(LINK_BY)}]"
    python("-m", "nrgl_lightning", "fit", *data, "--trainer.accelerator=cpu", f"--out={folder / 'run'}", threads=1)
    return folder / "run" / "best.ckpt"


class Running(NamedTuple):
    """A service, and the seconds that it took to start."""

    url: str
    pid: int
    seconds: float


@contextmanager
def serving(*arguments: str) -> Iterator[Running]:
    """Run a service on one thread and a free port, and kill it afterwards."""
    start = time.perf_counter()
    command = [sys.executable, *arguments, "--port=0"]
    with subprocess.Popen(command, env=environment(threads=1), stdout=subprocess.PIPE, text=True) as process:
        try:
            line = process.stdout.readline() if process.stdout else ""
            if not line:
                raise InputError("A measured service did not start. Install the extra serve.")
            yield Running(line.split()[-1], process.pid, time.perf_counter() - start)
        finally:
            process.kill()


class Client:
    """Keeps one connection to a service."""

    def __init__(self, url: str) -> None:
        self._connection = HTTPConnection(url.removeprefix("http://"))

    def post(self, path: str, content: Any) -> Any:
        self._connection.request("POST", path, json.dumps(content).encode())
        response = self._connection.getresponse()
        answer = json.load(response)
        if response.status != 200:
            raise InputError(f"A measured service answered {response.status}: {answer}")
        return answer


def _plain(cells: np.ndarray) -> list[Any]:
    return (np.datetime_as_string(cells) if cells.dtype.kind == "M" else cells).tolist()
