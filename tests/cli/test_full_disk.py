"""A disk without room gives one true message."""

import errno
import os
import tempfile
import threading
from pathlib import Path

import numpy as np
import pytest

from nrgl_lightning import InputError
from nrgl_lightning.data.dataset import Dataset
from nrgl_lightning.io.cache import cached
from nrgl_lightning.io.output import write_table
from nrgl_lightning.io.tables.workspace import workspace
from tests.helpers import random_graph, refused
from tests.stand_ins import room_for, small_log


def no_space(*arguments, **options):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def test_a_checkpoint_that_does_not_fit(source):
    with room_for(100_000):
        message = refused("fit", "--data.source", source, "--trainer.max_epochs=1", "--out=run")
    assert "last.ckpt: cannot be written (File too large)" in message
    assert not list(Path("run").glob("*ckpt"))


@pytest.mark.parametrize(
    "writer",
    [
        "lightning.fabric.loggers.csv_logs._ExperimentWriter.save",
        "tensorboard.summary.writer.record_writer.RecordWriter.write",
    ],
)
def test_a_log_that_does_not_fit(source, writer, monkeypatch):
    tracebacks = []
    monkeypatch.setattr(threading, "excepthook", tracebacks.append)
    monkeypatch.setattr(writer, no_space)
    message = refused("fit", "--data.source", source, "--trainer.max_epochs=1", "--out=run")
    assert "The run's logs or the printed output cannot be written (No space left on device)" in message
    assert not tracebacks


def test_a_table_that_does_not_fit_the_temporary_folder():
    small_log(5000).to_csv("log.csv", index=False)
    with room_for(50_000):
        message = refused("fit", "--data.source=log.csv")
    assert f"{tempfile.gettempdir()}: the temporary folder cannot be written (File too large)" in message
    assert "TMPDIR" in message


@pytest.mark.parametrize(("room", "spill"), [(50_000, "1GB"), (2**30, "1MB")])
def test_a_spill_that_does_not_fit(room, spill):
    with pytest.raises(InputError, match="TMPDIR"), room_for(room), workspace() as space:
        space.database.execute(f"SET threads = 1; SET memory_limit = '10MB'; SET max_temp_directory_size = '{spill}'")
        space.database.execute("CREATE TABLE big AS SELECT random() FROM range(5000000)")


def test_a_temporary_folder_that_cannot_be_made(monkeypatch):
    monkeypatch.setattr("nrgl_lightning.io.scratch.mkdtemp", no_space)
    with pytest.raises(InputError, match=r"No space left.*TMPDIR"):
        write_table(Path("a.parquet"), {"id": np.arange(3)})


@pytest.mark.parametrize(("name", "place"), [("a.csv", "a.csv"), ("a.parquet", "the temporary folder")])
def test_scores_that_do_not_fit(name, place):
    with pytest.raises(InputError, match=rf"{place}:? cannot be written \(File too large"), room_for(50_000):
        write_table(Path(name), {"score": np.random.default_rng(0).random(50_000)})
    assert not list(Path().iterdir())


def test_a_cache_that_does_not_fit():
    graph = random_graph(5000)
    with pytest.raises(InputError, match=r"cannot be written \(File too large"), room_for(50_000):
        cached(Path("cache"), [], (), lambda: Dataset.of(graph))
    assert not list(Path("cache").iterdir())
