"""What a state costs as it grows: in time for a day and for a restart, and in memory."""

from pathlib import Path

import numpy as np
import psutil

from nrgl_lightning.benchmark.live import Client, LiveData, serving
from nrgl_lightning.benchmark.processes import python
from nrgl_lightning.io.output import write_table

DAY_ROWS = 1000
DAYS = 3  # This many days are timed, and the median is reported.
LIVE_ROWS = 200  # This many rows are sent before each kill, so that a restart has some to replay.
LABEL_EVERY = 100  # rows
SOAK_PARTS = 5
MEGABYTE = 2**20


def daily(checkpoint: Path, events: int, folder: Path) -> dict[str, float]:
    """After a history of so many `events`: `predict --state` on DAY_ROWS, and a start of the service after a kill."""
    data = LiveData.of(events, DAYS * (DAY_ROWS + LIVE_ROWS))
    folder.mkdir()
    *options, history = data.options(checkpoint, folder)
    with serving("-m", "nrgl_lightning", "serve", *options, history) as first:
        pass
    days, starts = [], []
    for day in range(DAYS):
        rows = slice(day * DAY_ROWS, (day + 1) * DAY_ROWS)
        write_table(
            today := folder / "today.parquet", {name: cells[rows] for name, cells in data.later.columns.items()}
        )
        files = f"--data.source={today}", f"--out={folder / 'scores.csv'}"
        days.append(python("-m", "nrgl_lightning", "predict", *options, *files, threads=1))
    for day in range(DAYS + 1):
        with serving("-m", "nrgl_lightning", "serve", *options, history) as service:
            starts.append(service.seconds)
            client = Client(service.url)
            for row in data.rows[DAYS * DAY_ROWS + day * LIVE_ROWS :][:LIVE_ROWS]:
                client.post("/score", row)
    return {
        "first_start_s": first.seconds,
        "predict_s": float(np.median([job.seconds for job in days])),
        "restart_s": float(np.median(starts[1:])),
        "predict_mb": max(job.peak_mb for job in days),
        "disk_mb": _size(folder / "state"),
    }


def soak(checkpoint: Path, events: int, folder: Path) -> dict[str, dict[str, float]]:
    """The service's memory and its state's size, as so many `events` and some labels come through HTTP."""
    data = LiveData.of(DAY_ROWS, events)
    figures = {}
    with serving("-m", "nrgl_lightning", "serve", *data.options(checkpoint, folder)) as service:
        client = Client(service.url)
        for count, row in enumerate(data.rows, 1):
            client.post("/score", row)
            if count % LABEL_EVERY == 0:
                client.post("/labels", [{"id": row["id"], "label": 1, "label_time": row["time"]}])
            if count % (events // SOAK_PARTS) == 0:
                memory = psutil.Process(service.pid).memory_info().rss / MEGABYTE
                figures[f"after {count:,} events"] = {"memory_mb": memory, "disk_mb": _size(folder / "state")}
    return figures


def _size(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.iterdir()) / MEGABYTE
