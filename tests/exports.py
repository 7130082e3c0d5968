"""Invented logs in the layouts of well-known exports, and the tables that guesses are made on."""

from contextlib import contextmanager

import numpy as np
import pandas as pd

from nrgl_lightning.io.tables.workspace import workspace

START = pd.Timestamp("2024-01-01")
DAY = pd.Timedelta(days=1)


def payments(rows=3000, seed=0):
    """Ninety days of card payments, in the order of time, with labels that nothing predicts."""
    rng = np.random.default_rng(seed)
    time = pd.Series(START + DAY * np.sort(rng.uniform(0, 90, rows))).dt.floor("s")
    label = (rng.random(rows) < 0.06).astype(int)
    return pd.DataFrame(
        {
            "id": [f"t{number:x}" for number in rng.permutation(rows) + 4096],
            "time": time,
            "card": [f"c{number}" for number in rng.integers(300, size=rows)],
            "merchant": [f"m{number}" for number in rng.integers(250, size=rows)],
            "amount": rng.lognormal(3, 1, rows).round(2),
            "label": label,
            "label_time": (time + DAY * rng.uniform(1, 5, rows)).dt.floor("s").where(label == 1),
        }
    )


def seconds(times):
    """Dates as seconds since 1970."""
    return (times - pd.Timestamp(0)) // pd.Timedelta("1s")


@contextmanager
def tables(*sources):
    """Frames or files as tables of one database."""
    with workspace() as space:
        yield [space.load(source, "nodes") for source in sources]
