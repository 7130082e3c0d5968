"""Generated tables, and runs of the command on them."""

import io
import json
import os
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

from nrgl_lightning import Ensemble
from tests.helpers import nrgl

COLUMNS = ["spend", "logins", "returns"]


def customers(count, share=0.2, gap=1.5, seed=0):
    """Exactly `share` of the rows are frauds, and each of their columns is higher by `gap` standard deviations."""
    rng = np.random.default_rng(seed)
    fraud = rng.permutation(count) < round(share * count)
    rows = pd.DataFrame(rng.normal(gap * fraud[:, None], size=(count, len(COLUMNS))).round(4), columns=COLUMNS)
    return rows.assign(id=[f"c{number}" for number in range(count)], label=fraud.astype(int))


def payments(count):
    """`customers` with amounts, and with times one hour apart."""
    rows = customers(count)
    return rows.assign(time=pd.date_range("2024-01-01", periods=count, freq="h"), amount=np.exp(rows.spend).round(2))


def draw(rows, rate, seed=1):
    """A mask of about `rate` of the rows."""
    return np.random.default_rng(seed).random(len(rows)) < rate


def said(*arguments):
    """All that a command prints."""
    text = io.StringIO()
    with redirect_stdout(text), redirect_stderr(text), patch.dict(os.environ):
        nrgl(*arguments)
    return text.getvalue()


@dataclass
class Run:
    folder: Path
    output: str

    @property
    def checkpoint(self):
        return self.folder / "run/best.ckpt"

    @property
    def source(self):
        return self.folder / "rows.csv"

    @property
    def ensemble(self):
        return Ensemble.load(self.checkpoint)

    @property
    def metrics(self):
        return json.loads((self.folder / "run/metrics.json").read_text())

    def predict(self, rows, *options):
        """The scores of `rows` in their order. They go through a CSV file in the current folder."""
        rows.to_csv("new.csv", index=False)
        said("predict", "--ckpt_path", self.checkpoint, "--data.source=new.csv", "--out=scores.csv", *options)
        scores = pd.read_csv("scores.csv", index_col="id")
        assert len(scores) == len(rows)
        return scores.loc[rows.id]

    def audit(self):
        said("audit", "--ckpt_path", self.checkpoint, "--out", self.folder / "audit.csv")
        return pd.read_csv(self.folder / "audit.csv", index_col="id")


def fit(rows, *options, folder=Path(), epochs=1, edges=None):
    """Run `nrgl fit` on `rows` as a CSV file. The report is left out, since it takes most of a short run's time."""
    folder = folder.absolute()
    rows.to_csv(folder / "rows.csv", index=False)
    if edges is not None:
        edges.to_csv(folder / "links.csv", index=False)
        options += ("--data.edges", folder / "links.csv")
    options += ("--data.source", folder / "rows.csv", "--out", folder / "run", "--trainer.accelerator=cpu")
    with patch("nrgl_lightning.report.pages.write_report"):
        return Run(folder, said("fit", f"--trainer.max_epochs={epochs}", *options))
